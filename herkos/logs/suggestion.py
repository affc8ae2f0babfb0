"""`herkos log --suggest`: the smallest allowlist that covers what was used."""

import json
from collections import defaultdict
from fnmatch import fnmatchcase
from typing import NamedTuple

from herkos.clients.configs.launch import path_in, settings_in_force
from herkos.clients.configs.server import Server
from herkos.errors import HerkosError
from herkos.logs.verdicts import advise_on_keys, note_text
from herkos.settings.argv import format_serve_argv
from herkos.settings.schema import Settings
from herkos.text import advise, operands, say, shell_command
from herkos.wraps.entries import open_configs, where
from receipts.history.reader import HistoryReader

# A damaged or foreign log must not be able to widen an allowlist.
SOUND_STATES = ("sealed", "running", "unsealed")
LOOSE_FLAGS = {"observe", "allow-glob"}


class ToolUse(NamedTuple):
    tool: str
    rules: str | None  # The rules file of the session that called it.


def print_suggestions(reader: HistoryReader, as_json: bool) -> None:
    used, loose = _tools_used(reader)
    for note in reader.notes():
        advise(f"left out: {note_text(note)}")
    advise_on_keys(reader.notes())
    if not used:
        advise("no allowed call of a named server in these logs, so there is nothing to suggest")
        return
    wrapped = [server for server in open_configs().servers if server.brokered]
    for name, uses in sorted(used.items()):
        servers = [server for server in wrapped if server.serve_name == name]
        commands = []
        for server in servers:
            if allowed := _tools_of(server, uses, is_namesake=len(servers) > 1):
                commands += [(allowed, words) for words in _commands_for(server, allowed)]
        if not servers:
            advise(f"found no config that wraps {name}: put its path in place of CONFIG")
            allowed = sorted({use.tool for use in uses})
            commands = [(allowed, _register(["--config", "CONFIG"], name, allowed, loose[name]))]
        elif not commands:
            advise(f"nothing to change for {name}")
        for allowed, words in commands:
            if as_json:
                print(json.dumps({"server": name, "tools": allowed, "command": words}))
            else:
                say(shell_command(words))


def _tools_of(server: Server, uses: set[ToolUse], is_namesake: bool) -> list[str]:
    """Wraps of one name may be different servers, which their rules files tell apart."""
    rules = server.settings.rules if server.settings else None
    spellings = {rules, path_in(server, rules)} if rules else {None}
    return sorted({use.tool for use in uses if use.rules in spellings or not is_namesake})


def _tools_used(reader: HistoryReader) -> tuple[dict[str, set[ToolUse]], dict[str, set[str]]]:
    """For each wrapped server, the tools that were let through, and the flags that let in more."""
    used: dict[str, set[ToolUse]] = defaultdict(set)
    loose: dict[str, set[str]] = defaultdict(set)
    for history, call in reader.past():
        session, name = history.session, history.server
        is_sound = session.is_trusted and session.state in SOUND_STATES
        if not (name and is_sound and call.kind == "call" and call.allowed) or history.is_of_hooks:
            continue
        logged = session.log.open and session.log.open.policy
        policy = logged if isinstance(logged, dict) else {}
        used[name].add(ToolUse(call.tool, str(policy["rules"]) if "rules" in policy else None))
        loose[name].update(policy.keys() & LOOSE_FLAGS)
    for name, uses in used.items():
        # A name that cannot be shown cannot be pasted either, and stays denied.
        untypable = {use for use in uses if not (use.tool and use.tool.isprintable())}
        for tool in sorted({use.tool for use in untypable}):
            advise(f"left out: {name}/{tool}, whose name cannot be typed")
        uses -= untypable
    return {name: uses for name, uses in used.items() if uses}, loose


def _commands_for(server: Server, used: list[str]) -> list[list[str]]:
    """`allow` and `deny` for a wrap with a rules file. Any other has its line rewritten."""
    settings, place = server.settings or Settings(), server.entry_options
    if not settings.rules:
        if settings.policy:
            advise(f"{server.name} also has the policy {settings.policy}: what that allows stays")
        return [_register(place, server.name, used, _loose_flags(settings))]
    try:
        settings = settings_in_force(server)
    except HerkosError as error:
        advise(f"left out: {where(server)}: {error}")
        return []

    def change(verb: str, tools: set[str]) -> list[list[str]]:
        # A tool that the user has denied since it was used stays denied.
        names = sorted(t for t in tools if not any(fnmatchcase(t, g) for g in settings.deny_tool))
        return [["herkos", verb, *place, *operands(server.name, *names)]] if names else []

    allowed, loose = set(settings.allow_tool), _loose_flags(settings)
    return [
        *change("allow", set(used) - allowed),
        *([_register(place, server.name, [], loose)] if loose else []),
        *change("deny", allowed - set(used)),
    ]


def _loose_flags(settings: Settings) -> set[str]:
    return {flag for flag in LOOSE_FLAGS if getattr(settings, flag.replace("-", "_"))}


def _register(place: list[str], name: str, tools: list[str], unset: set[str]) -> list[str]:
    return [
        *("herkos", "register", *place, "--server", name),
        *format_serve_argv(Settings(allow_tool=tuple(tools))),
        *(word for flag in sorted(unset) for word in ("--unset", flag)),
    ]
