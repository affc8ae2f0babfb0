"""Starting the upstream that the settings name."""

import os
from collections.abc import Callable, Mapping, Sequence

from broker.platform.child import Child
from broker.transport.upstream import Upstream
from herkos.settings.check import is_isolated
from herkos.settings.schema import Settings

# What the SDKs' own clients pass on, and the locale.
_BASIC_VARIABLES = ("HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER")


def launch(settings: Settings, record_event: Callable[[Mapping[str, object]], None]) -> Upstream:
    if settings.url:
        from herkos.serving.remote import connect_remote

        return connect_remote(settings, os.environ)
    if is_isolated(settings):
        from herkos.serving.sandbox import spawn_isolated

        return spawn_isolated(settings, server_environment(settings), record_event)
    return spawn_plain(settings)


def spawn_plain(settings: Settings) -> Child:
    return Child.spawn(settings.command, server_environment(settings))


def server_environment(settings: Settings, env: Mapping[str, str] = os.environ) -> dict[str, str]:
    if not settings.clear_env:
        return dict(env)
    return {name: env[name] for name in (*_BASIC_VARIABLES, *settings.pass_env) if name in env}


def command_words(command: Sequence[str], cwd: str = "") -> tuple[str, ...]:
    """Some clients take a whole command line as `command`. A path with a space stays whole."""
    if not command or " " not in command[0] or os.path.exists(os.path.join(cwd, command[0])):
        return tuple(command)
    import shlex

    try:
        return (*(shlex.split(command[0]) or command[:1]), *command[1:])
    except ValueError:
        return tuple(command)
