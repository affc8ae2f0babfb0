"""Starting servers side by side to see their tools."""

import os
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import IO, NamedTuple

from broker.errors import BrokerError
from broker.platform.child import Child
from broker.transport.discovery import Discovery, discover
from broker.transport.simple_client import DiscoveryError
from broker.transport.upstream import Upstream
from herkos.clients.configs.launch import Target, settings_in_force, target_of
from herkos.clients.configs.server import Server
from herkos.errors import HerkosError
from herkos.interpreter import launcher_despite
from herkos.settings.argv import command_words, format_serve_argv
from herkos.settings.check import is_isolated
from herkos.settings.managed.status import managed_problem
from herkos.settings.schema import Settings
from herkos.text import advise, first_few
from herkos.wraps.entries import label
from herkos.wraps.inventory import Inventory
from herkos.wraps.paths import own_launcher
from scanner.detect.secrets import is_secret_name, mask_secrets

MAX_AT_ONCE = 16
_PROGRESS_SECONDS = 10
_STDERR_BYTES = 4000
_STDERR_LINES = 15


class ProbeFailure(NamedTuple):
    """Both texts come from the server, with secrets masked."""

    reason: str
    stderr: str = ""
    needs_oauth: bool = False

    @property
    def stderr_lines(self) -> list[str]:
        return [f"| {line}" for line in self.stderr.splitlines()[-_STDERR_LINES:]]


Outcome = Discovery | ProbeFailure


def list_tools(wraps: Sequence[Inventory], timeout: float) -> dict[Inventory, Outcome]:
    """Ask the servers behind these wraps for their tools. Each inventory learns the answer."""
    outcomes: dict[Inventory, Outcome] = {}
    for wrap in wraps:
        if wrap.server.disabled:
            outcomes[wrap] = ProbeFailure("it is disabled, so it was not started")
        elif problem := managed_problem(wrap.launched):
            outcomes[wrap] = ProbeFailure(problem)
    started = [wrap for wrap in wraps if wrap not in outcomes]
    targets = [(label(w.server), confined_target_of(w.server, w.settings)) for w in started]
    for wrap, found in zip(started, probe_all(targets, timeout), strict=True):
        outcomes[wrap] = found
        if isinstance(found, Discovery):
            wrap.learn([*found.tools, *found.variants])
    return {wrap: outcomes[wrap] for wrap in wraps}


def probe_all(
    targets: Sequence[tuple[str, Target]], timeout: float = 60, as_every_client: bool = True
) -> list[Outcome]:
    """Probe each target. One that is named in several configs, and started alike, starts once."""
    if not targets:
        return []
    keys = [(name, _process_of(target)) for name, target in targets]
    distinct = {key: target for key, (_, target) in zip(keys, targets, strict=True)}
    advise(f"starting {first_few([name for name, _ in distinct])} (up to {timeout:g} s)")
    pool = ThreadPoolExecutor(MAX_AT_ONCE)
    probes = {key: pool.submit(probe, distinct[key], timeout, as_every_client) for key in distinct}
    try:
        while late := wait(probes.values(), _PROGRESS_SECONDS).not_done:
            names = [name for (name, _), each in probes.items() if each in late]
            advise(f"waiting for {first_few(names)}")
    except KeyboardInterrupt:
        # Leaving normally would wait for every probe. The watchdogs end the servers.
        sys.stdout.flush()
        os._exit(130)
    pool.shutdown()
    return [probes[key].result() for key in keys]


def _process_of(target: Target) -> object:
    asked = target.settings
    remote = asked.url, asked.transport, asked.header_env, asked.bearer_env, asked.bearer_file
    return (
        asked.command or (remote, asked.account, asked.allow_plain_http),
        frozenset(target.env.items()),
        target.cwd,
    )


def probe(target: Target, timeout: float, as_every_client: bool = True) -> Outcome:
    with tempfile.TemporaryFile() as stderr:
        try:
            return discover(lambda: _connect(target, stderr), timeout, as_every_client)
        except (BrokerError, HerkosError) as error:
            stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - _STDERR_BYTES))
            printed = stderr.read(_STDERR_BYTES).decode(errors="replace").strip()
            known = [v for name, v in target.env.items() if len(v) > 3 and is_secret_name(name)]
            needs_oauth = isinstance(error, DiscoveryError) and error.data == {"herkos": "oauth"}
            reason = mask_secrets(str(error), known)
            return ProbeFailure(reason, mask_secrets(printed, known), needs_oauth)


def _connect(target: Target, stderr: IO[bytes]) -> Upstream:
    if not target.settings.command:
        from herkos.serve.remote import connect_remote

        return connect_remote(target.settings, target.env)
    if target.cwd and not os.path.isdir(target.cwd):
        raise HerkosError(f"its working folder {target.cwd} does not exist")
    stderr.truncate(stderr.seek(0))
    words = command_words(target.settings.command, target.cwd)
    return Child.spawn(words, target.env, cwd=target.cwd or None, stderr=stderr.fileno())


def confined_target_of(server: Server, in_force: Settings | None = None) -> Target:
    """The real server, behind a wrap that keeps only the sandbox and environment flags, if any."""
    target = target_of(server, in_force or settings_in_force(server))
    flags = target.settings
    if not (is_isolated(flags) or flags.clear_env):
        return target
    # With no log, the sandbox is not told of this wrap's own key and log folder.
    own = filter(None, (flags.key, flags.receipts)) if is_isolated(flags) else ()
    confining = Settings(
        allow_glob=("*",),
        max_message=flags.max_message,
        no_receipts=True,
        isolate=flags.isolate,
        allow_host=flags.allow_host,
        allow_write=flags.allow_write,
        hide=(*flags.hide, *own),
        clear_env=flags.clear_env,
        pass_env=flags.pass_env,
        command=flags.command,
    )
    launcher = launcher_despite(target.env, target.cwd) or own_launcher()
    command = (*launcher, "serve", *format_serve_argv(confining))
    return target._replace(settings=Settings(command=command))
