"""What the broker and the launcher tell each other."""

from typing import NamedTuple

# Above the range that the kernel hands out, and only inside the sandbox's own network.
PROXY_ADDRESS = ("127.0.0.1", 61080)
PRIVATE_TEMP = "/dev/shm"

# The launcher's one answer is a marshalled pair: one of these, and its detail.
STARTED = "started"
CANNOT_START = "cannot start"  # with the errno
CANNOT_ISOLATE = "cannot isolate"  # with the step that the kernel refused
BAD_PATH = "bad path"  # with the cause and the remedy


class FileRules(NamedTuple):
    """How the file system looks from inside. All paths are absolute."""

    # If there are any, everything else is read-only.
    writable: tuple[str, ...] = ()
    # Gone, except for a writable folder further down.
    hidden: tuple[str, ...] = ()
    # Gone without exception.
    secret: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()
    # Where these would be read-only, they take writes that end with the sandbox.
    caches: tuple[str, ...] = ()


class LaunchPlan(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    cwd: str
    files: FileRules
    wants_proxy: bool
    # Pieces of the server's stderr, and the advice to add if it fails after writing one.
    advice: dict[bytes, str]
