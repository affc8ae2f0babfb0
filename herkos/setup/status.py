"""What `status` says, as data. Nothing is launched."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from broker.guard.memory.store import memory_problem
from broker.policy.rules.names import matches_loosely
from herkos import __version__
from herkos.clients.audit_input import scanned_server
from herkos.clients.configs.launch import path_in
from herkos.clients.configs.server import Server
from herkos.clients.settings.files import ClientSettings
from herkos.errors import HerkosError, expected_failures
from herkos.hooks.rules import client_settings, last_run, rules_path
from herkos.rules.identity import logged_policy
from herkos.settings.check import check_settings
from herkos.settings.managed.status import managed_overview, managed_problem
from herkos.settings.presets import client_tools, describe_effects
from herkos.settings.schema import Settings
from herkos.setup.hooks.activity import Obstacle, find_obstacle, has_run_without_hooks
from herkos.setup.hooks.clients import HookedClient
from herkos.setup.hooks.sandbox import CONFINED, confines_hooks, is_sandboxed
from herkos.state.agents import folders_in_use
from herkos.state.approvals.answering import waiting_questions
from herkos.state.failed_reloads import failed_reloads
from herkos.wraps.entries import OpenedConfigs, not_understood
from herkos.wraps.inventory import AWAITING_REVIEW, Inventory
from herkos.wraps.login_status import login_command, login_of
from herkos.wraps.obstacles import obstacle_to_wrapping, provenance
from herkos.wraps.paths import launcher_fault
from herkos.wraps.register.cautions import bom_caution
from herkos.wraps.register.protection import is_protected
from herkos.wraps.tools.client_rules import client_hiding_rule
from receipts.errors import ReceiptsError
from receipts.format import keys
from scanner.errors import ScanError
from scanner.redaction import redacted_launch

Facts = dict[str, Any]


def overview(
    key: str,
    receipts: str,
    found: OpenedConfigs,
    clients: Sequence[HookedClient],
    only: list[Server] | None = None,
) -> Facts:
    """With `only`, it has those entries and `clients` alone, each with its rules and tools."""
    in_detail = only is not None
    servers = found.servers if only is None else only
    whole_configs = [] if in_detail else found.configs
    facts: Facts = {
        "name": "herkos",
        "version": __version__,
        "status": "ok",
        "key": _key(key),
        "receipts": receipts,
        "managed": managed_overview(),
        "clients": [client_facts(client, in_detail) for client in clients],
        "servers": [_server(server, in_detail) for server in servers],
        "not_understood": [
            {"name": other.name, "file": config.path, "line": other.line, "reason": other.reason}
            for config in whole_configs
            for other in not_understood(config)
        ],
        "unreadable": [{"file": file, "error": error} for file, error in found.unreadable.items()],
        "warnings": list(filter(None, map(bom_caution, whole_configs))),
        "questions_waiting": len(waiting_questions()),
        "memory_problems": sorted(set(filter(None, map(memory_problem, folders_in_use())))),
        "failed_reloads": [{"name": name, "error": error} for name, error in failed_reloads()],
    }
    step = next(_steps(facts), None)
    return facts | {"status": "attention" if step else "ok", "next_step": step}


def identity(server: Server) -> Facts:
    return {"name": server.name, "scope": server.scope, "file": server.file}


def _steps(facts: Facts) -> Iterator[str]:
    """What the user should do, the most pressing first. With nothing to do, all is well."""
    if facts["key"]["problem"]:
        yield "restore the key, or move it aside and run `herkos keygen`"
    if facts["managed"] and facts["managed"]["problem"]:
        yield "ask your administrator to correct the managed policy"
    for each in (*facts["unreadable"], *facts["not_understood"]):
        yield f"correct {each['file']}"
    for each in facts["failed_reloads"]:
        yield f"correct the rules of {each['name']}"
    if facts["questions_waiting"]:
        yield "run `herkos approve`"
    for client in facts["clients"]:
        if client["problem"] and not client["declined"]:
            yield client["problem"]["fix"]
        elif client["ran_without_hooks"]:
            yield f"restart {client['client']}, and see that its /hooks lists those of herkos"
    yield from _steps_for_servers(facts)
    if facts["memory_problems"]:
        yield "start a new chat, or restart that client"


def _steps_for_servers(facts: Facts) -> Iterator[str]:
    """A server that cannot be wrapped is no fault where hooks see its calls."""
    enabled = [each for each in facts["servers"] if not each["disabled"]]
    if any(each["problem"] for each in enabled):
        yield "run `herkos doctor`"
    hooked = {client["client"] for client in facts["clients"] if client["active"]}
    for each in enabled:
        if each["cannot_wrap"] and each["client"] not in hooked:
            yield f"wrap {each['name']} by hand, or turn it off"
        elif each["wrap_with"]:
            yield f"run `{each['wrap_with']}` to wrap {each['name']}"
    if any(each["awaiting_review"] or each["launch_changed"] for each in enabled):
        yield "run `herkos review`"


def _key(path: str) -> Facts:
    facts = {"path": path, "exists": os.path.exists(path), "public": None, "problem": None}
    try:
        return facts | {"public": keys.load(path).public_hex} if facts["exists"] else facts
    except (ReceiptsError, OSError) as error:
        return facts | {"problem": str(error)}


def client_facts(client: HookedClient, in_detail: bool = False) -> Facts:
    settings = ClientSettings(client.name)
    obstacle = find_obstacle(client, settings)
    is_missing = obstacle is not None and obstacle.kind == "missing"
    # The user chose to leave it without hooks, or chose a sandbox that rules them out.
    declined = None
    if is_missing and confines_hooks(client.name, settings):
        declined = CONFINED
    elif is_missing and client.is_declined:
        declined = "no hooks, as you chose"
    facts: Facts = {
        "name": client.name,
        "client": client.title,
        "file": client.path,
        "hooked": not is_missing,
        "active": obstacle is None,
        "declined": declined,
        "last_run": last_run(client.name),
        "ran_without_hooks": obstacle is None and has_run_without_hooks(client),
        "sandbox": is_sandboxed(client.name, settings),
        "protected": False,
        "observe": False,
        "denied": [],
    }
    try:
        facts |= {} if is_missing else _of_client_rules(client.name, in_detail)
    except expected_failures() as error:
        fix = f"correct the rules of {client.name}"
        obstacle = Obstacle("rules", f"its rules cannot be used: {error}", fix)
        facts["active"] = False
    return facts | {"problem": obstacle and obstacle._asdict()}


def _of_client_rules(name: str, in_detail: bool) -> Facts:
    resolved = client_settings(name)
    rules = resolved.settings
    check_settings(rules)
    layers = resolved.managed.layers(rules) if resolved.managed else []
    facts = {
        "protected": rules.is_guarded or any(layer.settings.is_guarded for layer in layers),
        "observe": rules.observe,
        "denied": list(rules.deny_tool),
    }
    if not in_detail:
        return facts
    files = {"rules": rules_path(name) if os.path.exists(rules_path(name)) else None}
    tools = {tool: client_hiding_rule(resolved, tool) for tool in client_tools(name)}
    return facts | _details(rules, files, tools, effects={})


def _server(server: Server, in_detail: bool) -> Facts:
    line = server.settings or Settings()
    facts: Facts = identity(server) | {
        "client": server.client.name,
        "transport": server.transport,
        "disabled": server.disabled,
        "brokered": server.brokered,
        "protected": False,
        "allowed_tools": 0 if server.brokered else None,
        "allowed_globs": list(line.allow_glob),
        # False where only the running server can tell which tools pass.
        "count_is_exact": True,
        "hidden_tools": {},
        "awaiting_review": [],
        "launch_changed": False,
        "observe": line.observe,
        # "signed in" or "needed", where herkos knows that the server wants OAuth.
        "login": None,
        "problem": server.problem,
        "plugin": server.plugin and server.plugin.name,
        # Why it has to stay as it is, or else the command that wraps it.
        "cannot_wrap": None,
        "wrap_with": None,
    }
    if in_detail:
        facts["launch"] = redacted_launch(scanned_server(server))
    if not server.brokered:
        return facts | _way_to_wrap(server)
    try:
        wrap = Inventory(server)
        check_settings(wrap.settings)
    except (HerkosError, ScanError) as error:
        kept = "; sessions that are running keep their last good rules" if line.rules else ""
        return facts | {"problem": f"it cannot start: {error}{kept}"}
    return facts | _of_wrap(wrap) | (_details_of_wrap(wrap) if in_detail else {})


def _way_to_wrap(server: Server) -> Facts:
    if obstacle := obstacle_to_wrapping(server) or (not server.plugin and provenance(server)):
        return {"cannot_wrap": obstacle}
    if server.plugin:
        return {"wrap_with": server.register_command("--protect")}
    return {"wrap_with": "herkos init --remote" if server.transport == "remote" else "herkos init"}


def _of_wrap(wrap: Inventory) -> Facts:
    server, settings, hidden = wrap.server, wrap.settings, wrap.hidden()
    named = [name for name in dict.fromkeys(settings.allow_tool) if name not in hidden]
    awaiting = [name for name, rule in hidden.items() if rule in AWAITING_REVIEW]
    may_have_more = settings.observe or (settings.allow_glob and not wrap.pins)
    problem = server.problem or managed_problem(wrap.launched)
    if fault := launcher_fault(server):
        problem = problem or f"{fault}; see `herkos doctor --fix`"
    login = login_of(server) if server.transport == "remote" else None
    if login and login.problem:
        problem = problem or f"needs a login ({login.problem}); run `{login_command(server)}`"
    if len(hidden) == len(wrap.names) and not (may_have_more or awaiting):
        problem = problem or "its client sees no tools"
    return {
        "protected": is_protected(settings),
        "allowed_tools": len(named),
        "allowed_globs": list(settings.allow_glob),
        "count_is_exact": not settings.read_only or all(map(wrap.definition, named)),
        "hidden_tools": hidden,
        "awaiting_review": awaiting,
        "launch_changed": bool(wrap.old_launch()),
        "observe": settings.observe,
        "login": login and ("needed" if login.problem else "signed in"),
        "problem": problem,
    }


def _details_of_wrap(wrap: Inventory) -> Facts:
    settings = wrap.settings
    named = {"rules": settings.rules, "policy": settings.policy, "baseline": settings.baseline}
    files = {kind: path and path_in(wrap.server, path) for kind, path in named.items()}
    known = (wrap.definition(name) or {"name": name} for name in wrap.names)
    effects = describe_effects(wrap.launched, known) if settings.is_guarded else {}
    return _details(settings, files, {name: wrap.hiding_rule(name) for name in wrap.names}, effects)


def _details(
    settings: Settings,
    files: Mapping[str, str | None],
    tools: Mapping[str, str | None],
    effects: Mapping[str, str],
) -> Facts:
    """The rules and tools of a wrap or a client. `tools` has the rule that hides each, if any."""
    return {
        "files": {kind: path for kind, path in files.items() if path},
        "rules": {key: value for key, value in logged_policy(settings).items() if key not in files},
        "tools": [
            {
                "name": name,
                "hidden": rule,
                "asks_first": matches_loosely(name, settings.confirm_tool),
                "effect": effects.get(name),
            }
            for name, rule in tools.items()
        ],
    }
