"""`herkos log --suggest`: the smallest allowlist that covers what was used."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from herkos.configs import Server, find_configs, read_config
from herkos.errors import HerkosError
from herkos.history.verdicts import advise_on_keys, note_text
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
    wrapped = list(_wrapped_servers()) if used else []
    for name, tools in sorted(used.items()):
        allowed = sorted(tools)
        commands = [
            _command_for(server, allowed) for server in wrapped if server.serve_name == name
        ]
        if not commands:
            advise(f"found no config that wraps {name}: put its path in place of CONFIG")
        for words in commands or [_register("CONFIG", name, allowed, loose[name])]:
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


def _wrapped_servers() -> Iterator[Server]:
    for path in find_configs():
        with suppress(HerkosError, OSError):
            yield from (server for server in read_config(path).servers if server.brokered)


def _command_for(server: Server, tools: list[str]) -> list[str]:
    settings = server.settings or Settings()
    if settings.policy:
        advise(f"{server.name} also has the policy {settings.policy}: what that allows stays")
    loose = {flag for flag in LOOSE_FLAGS if getattr(settings, flag.replace("-", "_"))}
    return _register(server.file, server.name, tools, loose)


def _register(config: str, name: str, tools: list[str], unset: set[str]) -> list[str]:
    return [
        *("herkos", "register", "--config", config, "--server", name),
        *format_serve_argv(Settings(allow_tool=tuple(tools))),
        *(word for flag in sorted(unset) for word in ("--unset", flag)),
    ]
