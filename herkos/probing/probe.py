"""Starting servers side by side to see their tools, for `register`, `scan --probe` and `doctor`."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import IO, NamedTuple

from broker.errors import BrokerError
from broker.platform.child import Child, StartError
from broker.transport.discovery import Discovery, DiscoveryError, discover
from broker.transport.upstream import Upstream
from herkos.errors import HerkosError
from herkos.serving.launch import command_words
from herkos.settings.schema import Settings
from herkos.text import advise, counted
from scanner.secrets import is_secret_name, mask_secrets

MAX_AT_ONCE = 16
_STDERR_BYTES = 4000


class Target(NamedTuple):
    """`settings.command` is run as it is; without one, `settings.url` is asked."""

    settings: Settings
    env: Mapping[str, str]
    cwd: str | None = None


class ProbeFailure(NamedTuple):
    """Both texts come from the server, with secrets masked."""

    reason: str
    stderr: str = ""
    needs_oauth: bool = False


def probe_all(
    targets: Sequence[tuple[str, Target]], timeout: float = 60
) -> list[Discovery | ProbeFailure]:
    if not targets:
        return []
    advise(f"starting {', '.join(name for name, _ in targets)} (up to {timeout:g} s)")
    pool = ThreadPoolExecutor(MAX_AT_ONCE)
    names = {pool.submit(probe, target, timeout): name for name, target in targets}
    try:
        for count, future in enumerate(as_completed(names), 1):
            found = future.result()
            outcome = (
                counted(len(found.tools), "tool") if isinstance(found, Discovery) else "failed"
            )
            advise(f"[{count}/{len(names)}] {names[future]}: {outcome}")
    except KeyboardInterrupt:
        # Leaving normally would wait for every probe. The watchdogs end the servers.
        sys.stdout.flush()
        os._exit(130)
    pool.shutdown()
    return [future.result() for future in names]


def probe(target: Target, timeout: float) -> Discovery | ProbeFailure:
    with tempfile.TemporaryFile() as stderr:
        try:
            return discover(lambda: _connect(target, stderr), timeout)
        except (BrokerError, HerkosError) as error:
            stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - _STDERR_BYTES))
            printed = stderr.read(_STDERR_BYTES).decode(errors="replace").strip()
            known = [v for name, v in target.env.items() if len(v) > 3 and is_secret_name(name)]
            needs_oauth = isinstance(error, DiscoveryError) and error.data == {"herkos": "oauth"}
            reason = mask_secrets(str(error), known)
            return ProbeFailure(reason, mask_secrets(printed, known), needs_oauth)


def _connect(target: Target, stderr: IO[bytes]) -> Upstream:
    if not target.settings.command:
        from herkos.serving.remote import connect_remote

        return connect_remote(target.settings, target.env)
    if target.cwd and not os.path.isdir(target.cwd):
        raise HerkosError(f"its working folder {target.cwd} does not exist")
    stderr.truncate(stderr.seek(0))
    words = command_words(target.settings.command, target.cwd or "")
    try:
        # Not Child.spawn: posix_spawn can neither change folder nor search another PATH.
        process = subprocess.Popen(
            words,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            cwd=target.cwd,
            env=target.env,
            start_new_session=True,
        )
    except OSError as error:
        raise StartError(words[0], error) from None
    except ValueError as error:
        raise HerkosError(f"its launch line cannot be run: {error}") from None
    assert process.stdin and process.stdout
    with process.stdin, process.stdout:
        process.returncode = 0  # From here the Child reaps it, and Popen must not.
        return Child(process.pid, os.dup(process.stdout.fileno()), os.dup(process.stdin.fileno()))
