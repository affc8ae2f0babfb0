"""A server in Linux namespaces of its own, with a logging proxy as its only way out.

`spawn`, `proxy` and `environment` run in the broker. `launcher` is a separate process, because a
process with threads cannot enter a user namespace; it builds the sandbox with `mounts`.
"""

NEEDS_LINUX = "the sandbox needs Linux and its namespaces; --clear-env works on any platform"
