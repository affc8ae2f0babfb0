"""From the settings of `serve` to a sandbox that keeps Herkos's own files out of reach."""

import os
import pwd
from collections.abc import Callable, Mapping
from contextlib import suppress

from broker.sandbox import proxy
from broker.sandbox.environment import cache_folders
from broker.sandbox.hosts import AllowedHosts, Destination
from broker.sandbox.paths import is_within
from broker.sandbox.plan import Files
from broker.sandbox.spawn import spawn
from broker.transport.upstream import Upstream
from herkos import default_paths
from herkos.errors import HerkosError
from herkos.serving.service import notify
from herkos.settings.schema import Settings

RecordEvent = Callable[[Mapping[str, object]], None]

_MAX_ADVISED = 20
_REMEDIES = {
    proxy.NOT_LISTED: "to open it, add --allow-host {}",
    proxy.PRIVATE: "to open it, also list the address itself with --allow-host",
}


def spawn_isolated(
    settings: Settings, env: Mapping[str, str], record_event: RecordEvent
) -> Upstream:
    allowed = AllowedHosts(settings.allow_host)
    files = Files(
        writable=tuple(map(_writable, settings.allow_write)),
        hidden=tuple(map(_hidden, settings.hide)),
        secret=_secrets(settings),
        read_only=_rules_in_force(settings),
        caches=cache_folders(env),
    )
    cwd = _working_folder()
    _warn_if_out_of_reach([cwd, *files.writable], files.secret)
    return spawn(settings.command, env, cwd, files, allowed, _recorder(record_event))


def _writable(given: str) -> str:
    path = _absolute(given)
    if not os.path.exists(path):
        raise HerkosError(f"--allow-write {given} does not exist; create it first")
    return path


def _hidden(given: str) -> str:
    path = _absolute(given)
    if not os.path.exists(path):
        notify(f"--hide {given} does not exist, and is not hidden if it appears later")
    return path


def _secrets(settings: Settings) -> tuple[str, ...]:
    """The default folders go whole, and are made now: a key or log may appear in them later."""
    for folder in _own_folders(os.environ):
        with suppress(OSError):
            os.makedirs(folder, 0o700, exist_ok=True)
    # Other sessions may run without the HOME and XDG variables that were set for this server.
    environments: list[Mapping[str, str]] = [os.environ, {}]
    with suppress(KeyError):
        environments.append({"HOME": pwd.getpwuid(os.geteuid()).pw_dir})
    defaults = [
        path
        for env in environments
        for path in (
            *_own_folders(env),
            default_paths.default_key(env),
            default_paths.default_receipts(env),
        )
    ]
    named = (settings.key, settings.receipts, settings.token_file, settings.bearer_file)
    paths = list(map(_absolute, [*defaults, *filter(None, named)]))
    # Resolved here as well, since /dev/fd/N means another file to the launcher.
    return tuple({*paths, *map(os.path.realpath, paths)})


def _own_folders(env: Mapping[str, str]) -> tuple[str, str]:
    return os.path.dirname(default_paths.default_key(env)), default_paths.state_folder(env)


def _rules_in_force(settings: Settings) -> tuple[str, ...]:
    paths = list(map(_absolute, filter(None, (settings.policy, settings.baseline, settings.index))))
    # A folder that is ours goes whole: a journal left beside the index would be applied to it.
    folders = [os.path.dirname(path) for path in paths]
    return (*paths, *(folder for folder in folders if os.path.basename(folder) == ".herkos"))


def _warn_if_out_of_reach(wanted: list[str], secrets: tuple[str, ...]) -> None:
    for path in wanted:
        if any(is_within(os.path.realpath(path), os.path.realpath(top)) for top in secrets):
            notify(f"the server cannot use {path}, since the key or the logs are there")


def _recorder(record_event: RecordEvent) -> Callable[[proxy.Attempt], None]:
    advised: set[Destination] = set()

    def record(attempt: proxy.Attempt) -> None:
        record_event({"event": "connection", **attempt._asdict()})
        where = Destination(attempt.host, attempt.port)
        if attempt.reason in _REMEDIES and where not in advised and len(advised) < _MAX_ADVISED:
            advised.add(where)
            remedy = _REMEDIES[attempt.reason].format(where)
            notify(f"refused a connection to {where} ({attempt.reason}); {remedy}")

    return record


def _absolute(path: str) -> str:
    """Not normalised: `link/..` is not the folder that holds `link`."""
    return path if os.path.isabs(path) else os.path.join(os.getcwd(), path)


def _working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return "/"
