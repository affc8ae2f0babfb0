"""`herkos log --suggest`: the smallest allowlist that covers what was used."""

import json
from collections import defaultdict
from fnmatch import fnmatchcase

from herkos.configs import Server
from herkos.configs.launch import settings_in_force
from herkos.errors import HerkosError
from herkos.history.verdicts import advise_on_keys, note_text
from herkos.registration.selection import entry_options, open_configs, where
from herkos.settings.argv import format_serve_argv
from herkos.settings.schema import Settings
from herkos.text import advise, say, shell_command
from receipts.history.reader import HistoryReader

# A damaged or foreign log must not be able to widen an allowlist.
SOUND_STATES = ("sealed", "running", "unsealed")
LOOSE_FLAGS = {"observe", "allow-glob"}


def print_suggestions(reader: HistoryReader, as_json: bool) -> None:
    used, loose = _tools_used(reader)
    for note in reader.notes():
        advise(f"left out: {note_text(note)}")
    advise_on_keys(reader.notes())
    if not used:
        advise("no allowed call of a named server in these logs, so there is nothing to suggest")
    configs = open_configs(())[0] if used else []
    wrapped = [server for config in configs for server in config.servers if server.brokered]
    for name, tools in sorted(used.items()):
        allowed = sorted(tools)
        servers = [server for server in wrapped if server.serve_name == name]
        commands = [words for server in servers for words in _commands_for(server, allowed)]
        if not servers:
            advise(f"found no config that wraps {name}: put its path in place of CONFIG")
            commands = [_register(["--config", "CONFIG"], name, allowed, loose[name])]
        elif not commands:
            advise(f"nothing to change for {name}")
        for words in commands:
            if as_json:
                print(json.dumps({"server": name, "tools": allowed, "command": words}))
            else:
                say(shell_command(words))


def _tools_used(reader: HistoryReader) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """For each server, the tools that were let through, and the flags that let in more."""
    used: dict[str, set[str]] = defaultdict(set)
    loose: dict[str, set[str]] = defaultdict(set)
    for history, call in reader.past():
        session, name = history.session, history.server
        if not (
            name
            and call.kind == "call"
            and call.allowed
            and session.is_trusted
            and session.state in SOUND_STATES
        ):
            continue
        used[name].add(call.tool)
        if session.log.open and isinstance(policy := session.log.open.policy, dict):
            loose[name].update(policy.keys() & LOOSE_FLAGS)
    for name, tools in used.items():
        # A name that cannot be shown cannot be pasted either, and stays denied.
        for tool in sorted(tool for tool in tools if not (tool and tool.isprintable())):
            advise(f"left out: {name}/{tool}, whose name cannot be typed")
            tools.remove(tool)
    return {name: tools for name, tools in used.items() if tools}, loose


def _commands_for(server: Server, used: list[str]) -> list[list[str]]:
    """`allow` and `deny` for a wrap with a rules file. Any other has its line rewritten."""
    settings, place = server.settings or Settings(), entry_options(server)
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
        end_of_options = ["--"] * any(name.startswith("-") for name in (server.name, *names))
        return [["herkos", verb, *place, *end_of_options, server.name, *names]] if names else []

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
