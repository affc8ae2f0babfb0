"""What `doctor` finds, as data: do the hooks run, and does each wrap show what it allows?"""

import os
import stat
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse

from broker.sandbox.support import describe_support
from herkos.clients.configs.launch import client_target_of, path_in
from herkos.clients.configs.server import Server
from herkos.errors import HerkosError
from herkos.hooks.entries import hook_words
from herkos.hooks.rules import rules_path
from herkos.rules.policy import REVIEW_NOTICE
from herkos.settings.managed.status import managed_problem
from herkos.setup.hooks.clients import HookedClient, present_clients
from herkos.setup.hooks.install import renew_hooks
from herkos.setup.status import Facts, client_facts, identity
from herkos.state.folders import default_key
from herkos.text import herkos_command, shell_command
from herkos.wraps.edit.rewrap import renew_launcher
from herkos.wraps.edit.saving import tried
from herkos.wraps.entries import label, not_understood, open_configs, where
from herkos.wraps.inventory import AWAITING_REVIEW, Inventory
from herkos.wraps.login_status import login_command, login_of
from herkos.wraps.paths import PROGRAM, launcher_fault
from herkos.wraps.probe import ProbeFailure, list_tools, probe_all
from herkos.wraps.register.cautions import bom_caution, path_caution
from receipts.errors import ReceiptsError
from receipts.format import keys
from receipts.platform import is_private, make_private, privacy_command
from scanner.errors import ScanError


def diagnose(paths: tuple[str, ...], timeout: float, fix: bool) -> Facts:
    clients = [] if paths else present_clients()
    fixed = list(_repair(open_configs(paths).servers, clients)) if fix else []
    configs, unreadable = found = open_configs(paths)
    wraps = [each for each in found.servers if each.starts_herkos and not each.disabled]
    problems = [_problem("config", error, "correct the file") for error in unreadable.values()]
    problems += _check_keys(wraps)
    warnings = [*filter(None, map(bom_caution, configs))]
    warnings += [f"{where(each)}: {text}" for each in wraps if (text := path_caution(each))]
    warnings += [
        f"{other.name} in {config.path} was not checked: {other.reason}"
        for config in configs
        for other in not_understood(config)
    ]
    hooks: list[Facts] = []
    for client in clients:
        facts = client_facts(client)
        if facts["hooked"] or os.path.exists(rules_path(client.name)):
            problem = (
                _problem(**facts["problem"]) if facts["problem"] else _try_hook(client, timeout)
            )
            state = {"ok": not problem, "problems": [problem] if problem else []}
            hooks.append({"name": client.name, "file": client.path, **state})
        elif not facts["declined"]:
            warnings.append(f"{client.name} has no hooks; `herkos init` adds them")
    servers = list(_check_servers(wraps, timeout))
    return {
        "ok": not problems and all(each["ok"] for each in (*hooks, *servers)),
        "sandbox": describe_support()._asdict(),
        "problems": problems,  # Those of no one client or server.
        "clients": hooks,
        "servers": servers,
        "fixed": fixed,
        "warnings": warnings,
    }


def _problem(kind: str, detail: str, fix: str, stderr: str = "") -> Facts:
    return {"kind": kind, "detail": detail, "fix": fix, "stderr": stderr}


def _repair(servers: Sequence[Server], clients: Sequence[HookedClient]) -> Iterator[str]:
    """Make the repairs that need no judgement, with a line for each. None lets more through.

    What it cannot mend, the checks report afterwards.
    """
    for path in filterfalse(is_private, _key_paths(servers)):
        make_private(path)
        yield f"made the key {path} private"
    for client in clients:
        if tried(f"could not fix the hooks of {client.name}", renew_hooks, client):
            yield f"the hooks of {client.name} now start this herkos; restart {client.title}"
    for server in servers:
        if not server.brokered or server.problem or not launcher_fault(server):
            continue
        if tried(f"could not fix {where(server)}", renew_launcher, server):
            yield f"{where(server)} now starts this herkos; restart its client"


def _try_hook(client: HookedClient, timeout: float) -> Facts | None:
    """Run the hook on an event that is only for this check."""
    event = '{"hook_event_name": "herkos-check"}'
    try:
        done = subprocess.run(
            hook_words(client.name), input=event.encode(), capture_output=True, timeout=timeout
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        said = str(error)
    else:
        if not done.returncode and not done.stdout:
            return None
        said = (done.stderr + done.stdout).decode(errors="replace")
    fix = f"mend that, or take the hooks out with `herkos unregister --all --server {client.name}`"
    return _problem("hook", "its hook failed when it was tried", fix, said)


def _key_paths(servers: Iterable[Server]) -> list[str]:
    own = (
        path_in(each, each.settings.key) for each in servers if each.settings and each.settings.key
    )
    return list(filter(os.path.exists, dict.fromkeys([default_key(), *own])))


def _check_keys(servers: Iterable[Server]) -> Iterator[Facts]:
    for path in _key_paths(servers):
        if not is_private(path):
            mode = f" ({stat.S_IMODE(os.stat(path).st_mode):04o})" * (os.name == "posix")
            detail = f"the key {path} has loose permissions{mode}, so others can sign logs"
            yield _problem("key", detail, shell_command(privacy_command(path)))
        try:
            keys.load(path)
        except (ReceiptsError, OSError):
            fix = "restore it, or move it aside and run `herkos keygen`"
            yield _problem("key", f"the key {path} cannot be read as one", fix)


def _check_servers(servers: Sequence[Server], timeout: float) -> Iterator[Facts]:
    """Start each wrap as its client would. `tools` is what that is shown, if the wrap started."""
    prepared = {server: _prepare(server) for server in servers}
    wraps = [each for each in prepared.values() if isinstance(each, Inventory)]
    problems = {s: [] if isinstance(each, Inventory) else [each] for s, each in prepared.items()}
    shown: dict[Server, list[str]] = {}
    targets = [(label(wrap.server), client_target_of(wrap.server)) for wrap in wraps]
    for wrap, found in zip(wraps, probe_all(targets, timeout, as_every_client=False), strict=True):
        if isinstance(found, ProbeFailure):
            problems[wrap.server].append(_failed_handshake(wrap.server, found))
        else:
            names = (tool["name"] for tool in found.tools)
            shown[wrap.server] = [name for name in names if name != REVIEW_NOTICE["name"]]
    # Only the server itself can tell a tool that is hidden from one that is gone.
    doubtful = [wrap for wrap in wraps if _may_hide_by_mistake(wrap, shown.get(wrap.server))]
    for wrap, found in list_tools(doubtful, timeout).items():
        if isinstance(found, ProbeFailure):
            problems[wrap.server].append(_failed_handshake(wrap.server, found))
        else:
            problems[wrap.server] += _hidden_by_mistake(wrap, shown[wrap.server])
    for server, its_own in problems.items():
        tools = shown.get(server)
        # A server may list its tools to anyone, and want a login or a wider scope for calls.
        if tools and (login := login_of(server)) and login.problem:
            detail = f"it needs an OAuth login: {login.problem}"
            its_own.append(_problem("login", detail, login_command(server)))
        if tools == [] and not its_own:
            fix = f"see why with `{herkos_command('status', server.name)}`"
            its_own.append(_problem("no-tools", "its client sees no tools", fix))
        yield identity(server) | {"ok": not its_own, "tools": tools, "problems": its_own}


def _prepare(server: Server) -> Inventory | Facts:
    """Its inventory, or the problem that would keep it from starting. Nothing is started."""
    if server.problem:
        return _problem("entry", server.problem, f"correct line {server.line} of {server.file}")
    if fault := launcher_fault(server):
        is_shared = server.scope == "project" and server.argv[0] == PROGRAM and "missing" in fault
        fix = f"install {PROGRAM} on PATH" if is_shared else server.register_command()
        return _problem("launcher", fault, fix)
    try:
        wrap = Inventory(server)
    except (HerkosError, ScanError) as error:
        return _problem("rules", str(error), _way_to_mend_rules(server))
    refusal = managed_problem(wrap.launched)
    return _problem("managed", refusal, "ask your administrator") if refusal else wrap


def _way_to_mend_rules(server: Server) -> str:
    assert server.settings
    named = {"rules": server.settings.rules, "baseline": server.settings.baseline}
    gone = [
        kind for kind, path in named.items() if path and not os.path.exists(path_in(server, path))
    ]
    if not gone:
        return "restore or correct that file"
    protect = ["--protect"] * ("rules" in gone)
    anew = server.register_command("--unset", "allow-tool", *protect)
    return f"restore that file, or approve and allow all that the server has now with `{anew}`"


def _failed_handshake(server: Server, failure: ProbeFailure) -> Facts:
    if failure.needs_oauth:
        return _problem("handshake", "it needs an OAuth login", login_command(server))
    subject = "URL and headers" if server.transport == "remote" else "command, env and flags"
    fix = f"check its {subject} at line {server.line} of {server.file}"
    return _problem("handshake", f"the handshake failed: {failure.reason}", fix, failure.stderr)


def _may_hide_by_mistake(wrap: Inventory, shown: list[str] | None) -> bool:
    """Whether an allowed tool is missing, or this start or an earlier one noted a change."""
    if shown is None:
        return False
    is_missing_one = not {*wrap.settings.allow_tool} <= {*shown}
    return is_missing_one or bool(wrap.seen_by_sessions or Inventory(wrap.server).seen_by_sessions)


def _hidden_by_mistake(wrap: Inventory, shown: Sequence[str]) -> Iterator[Facts]:
    """A tool that a rule of the wrap denies is absent on purpose."""
    server, hidden = wrap.server, wrap.hidden()
    allowed = [name for name in wrap.settings.allow_tool if hidden.get(name) != "deny-tool"]
    review = herkos_command("review", server.name)
    awaiting = [name for name, rule in hidden.items() if rule in AWAITING_REVIEW]
    if lacking := [name for name in allowed if name not in wrap.offered and name not in shown]:
        kept = [f"--allow-tool={name}" for name in wrap.settings.allow_tool if name not in lacking]
        fix = server.register_command(*(kept or ["--unset", "allow-tool"]))
        detail = f"it allows {', '.join(lacking)}, which the server lacks"
        yield _problem("allowlist", detail, review if awaiting else fix)
    if awaiting:
        detail = f"hidden for differing from the baseline: {', '.join(awaiting)}"
        yield _problem("drift", detail, f"look at them with `{review}`")
