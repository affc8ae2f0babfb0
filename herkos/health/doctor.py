"""The checks of `doctor`: does each wrapped entry start, and does it show what it allows?"""

import os
import shlex
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from broker.transport.discovery import Discovery
from herkos.configs import Server
from herkos.configs.launch import client_target_of, path_in, settings_in_force
from herkos.default_paths import default_key
from herkos.probing.probe import ProbeFailure, probe_all
from herkos.registration import remote
from herkos.registration.confinement import confined_target_of
from herkos.registration.selection import label
from herkos.serving.launch import command_words
from receipts.errors import ReceiptsError
from receipts.format import keys
from scanner.baseline import load_baseline


class Problem(NamedTuple):
    kind: str
    detail: str
    fix: str
    stderr: str = ""


class Checkup(NamedTuple):
    server: Server
    problems: list[Problem]
    # What the client would be shown; None if the entry did not start.
    tools: list[str] | None = None


def check_keys(servers: Iterable[Server]) -> Iterator[Problem]:
    own = (
        path_in(each, each.settings.key) for each in servers if each.settings and each.settings.key
    )
    for path in filter(os.path.exists, dict.fromkeys([default_key(), *own])):
        mode = stat.S_IMODE(os.stat(path).st_mode)
        if mode & 0o077 and os.name == "posix":
            detail = f"the key {path} has loose permissions ({mode:04o}), so others can sign logs"
            yield Problem("key", detail, shlex.join(["chmod", "600", path]))
        try:
            keys.load(path)
        except (ReceiptsError, OSError):
            fix = "restore it, or move it aside and run `herkos keygen`"
            yield Problem("key", f"the key {path} cannot be read as one", fix)


def check_servers(servers: Sequence[Server], timeout: float) -> list[Checkup]:
    checkups = {server: Checkup(server, list(_before_start(server))) for server in servers}
    startable = [server for server in servers if not checkups[server].problems]
    targets = [(label(server), client_target_of(server)) for server in startable]
    for server, found in zip(startable, probe_all(targets, timeout), strict=True):
        if isinstance(found, Discovery):
            checkups[server] = Checkup(server, [], [tool["name"] for tool in found.tools])
        else:
            checkups[server].problems.append(_failed_handshake(server, found))
    # A wrap does not say why it shows no such tool, so ask the server itself.
    short = [checkup for checkup in checkups.values() if _not_shown(checkup)]
    targets = [
        (f"{label(each.server)} unfiltered", confined_target_of(each.server)) for each in short
    ]
    for checkup, found in zip(short, probe_all(targets, timeout), strict=True):
        checkup.problems.extend(_explain_absence(checkup, found))
    return list(checkups.values())


def _before_start(server: Server) -> Iterator[Problem]:
    if server.problem:
        yield Problem("entry", server.problem, f"correct line {server.line} of {server.file}")
        return
    target = client_target_of(server)
    launcher = command_words(target.settings.command, target.cwd or "")[0]
    where = os.path.join(target.cwd or "", launcher) if os.sep in launcher else launcher
    if not shutil.which(where, path=target.env.get("PATH")):
        is_shared = server.scope == "project" and os.sep not in launcher
        fix = f"install {launcher} on PATH" if is_shared else _register(server)
        yield Problem("launcher", f"the launcher {launcher} is missing", fix)


def _failed_handshake(server: Server, failure: ProbeFailure) -> Problem:
    if failure.needs_oauth:
        fix = shlex.join(["herkos", "unregister", "--config", server.file, "--server", server.name])
        return Problem("handshake", remote.OAUTH, fix)
    subject = "URL and headers" if server.transport == "remote" else "command, env and flags"
    fix = f"check its {subject} at line {server.line} of {server.file}"
    return Problem("handshake", f"the handshake failed: {failure.reason}", fix, failure.stderr)


def _not_shown(checkup: Checkup) -> list[str]:
    if checkup.tools is None:
        return []
    allowed = settings_in_force(checkup.server).allow_tool
    return [name for name in allowed if name not in checkup.tools]


def _explain_absence(checkup: Checkup, found: Discovery | ProbeFailure) -> Iterator[Problem]:
    """A tool that another flag of the wrap denies is absent on purpose."""
    server, settings = checkup.server, settings_in_force(checkup.server)
    if isinstance(found, ProbeFailure):
        yield _failed_handshake(server, found)
        return
    real = {tool["name"]: tool for tool in found.tools}
    if lacking := [name for name in _not_shown(checkup) if name not in real]:
        kept = [f"--allow-tool={name}" for name in settings.allow_tool if name not in lacking]
        fix = _register(server, *(kept or ["--unset", "allow-tool"]))
        yield Problem("allowlist", f"it allows {', '.join(lacking)}, which the server lacks", fix)
    if settings.baseline:
        path = path_in(server, settings.baseline)
        pins = load_baseline(path).pins(server.serve_name)
        hidden = (real[name] for name in _not_shown(checkup) if name in real)
        if changed := [tool["name"] for tool in hidden if pins.tool_drift(tool)]:
            review = shlex.join(["herkos", "scan", server.file, "--probe", "--baseline", path])
            detail = f"hidden for differing from the baseline: {', '.join(changed)}"
            yield Problem("drift", detail, f"review with `{review}`, then add --update-baseline")


def _register(server: Server, *flags: str) -> str:
    words = ["herkos", "register", "--config", server.file, "--server", server.name]
    if server.section[:1] == ("projects",):
        words += ["--project", server.scope]
    return shlex.join([*words, *flags])
