"""Finding the entries that a name means, and telling apart servers that share a name."""

import os
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from herkos.clients.audit_input import scanned_server
from herkos.clients.configs.launch import path_in
from herkos.clients.configs.server import Server
from herkos.errors import HerkosError
from herkos.settings.argv import command_words
from herkos.text import advise, shell_command
from herkos.wraps.entries import in_scope, open_configs, where
from herkos.wraps.inventory import Inventory
from scanner.errors import ScanError
from scanner.redaction import redacted_launch

# The wraps of one server: the same name and the same launch line.
Copies = list[Inventory]


class WrapSearch(NamedTuple):
    """Where to look. `everywhere` accepts a name that stands for several different servers."""

    configs: tuple[str, ...]
    project: str | None
    everywhere: bool
    probe_timeout: float


def find_wraps(name: str | None, search: WrapSearch) -> tuple[list[Copies], bool]:
    """Says which entries it has to leave out, and why. Also returns whether there were none."""
    found = open_configs(search.configs)
    entries, problems = in_scope(found.servers, search.project), list(found.unreadable.values())
    named = entries_named(name, entries) if name is not None else entries
    groups: dict[tuple[str, ...], Copies] = {}
    for entry in named:
        try:
            if entry.wrap_fault:
                raise HerkosError(entry.wrap_fault)
            if entry.brokered:
                inventory = Inventory(entry)
                groups.setdefault((name or entry.name, *_launch_key(entry)), []).append(inventory)
            elif name is not None and not entry.disabled:
                advise(f"warning: {where(entry)} is not wrapped, so no rule applies to it")
        except (HerkosError, ScanError) as error:
            problems.append(f"{where(entry)}: {error}")
    for problem in problems:
        advise(f"left alone: {problem}")
    if name is not None and not groups:
        raise HerkosError(
            f"no working wrap is called {name}; see `herkos status`, or `herkos init`"
        )
    return list(groups.values()), not problems


def entries_named(name: str, entries: Sequence[Server]) -> list[Server]:
    named = [each for each in entries if each.is_called(name)]
    if not named:
        raise unknown_name("there is no server called", name, (each.name for each in entries))
    return named


def unknown_name(lead: str, name: str, known: Iterable[str]) -> HerkosError:
    names = list(dict.fromkeys(known))
    near = get_close_matches(name, names) or [
        each for each in names if name.lower() in each.lower()
    ]
    if near:
        return HerkosError(f"{lead} {name}; did you mean {' or '.join(near[:5])}?")
    listed = ", ".join(names[:30]) + ", ..." * (len(names) > 30)
    return HerkosError(
        f"{lead} {name}; " + (f"there are {listed}" if names else "see `herkos status`")
    )


def require_one(servers: Sequence[Copies], search: WrapSearch, command: Sequence[str]) -> None:
    """`command` is what the user typed, so that the advice can be pasted."""
    if len(servers) < 2 or search.everywhere:
        return
    for copies in servers:
        advise(shell_command(redacted_launch(scanned_server(copies[0].server))))
        for each in copies:
            words = ["herkos", command[0], *each.server.entry_options, *command[1:]]
            advise(f"  {shell_command(words)}")
    raise HerkosError(
        f"{len(servers)} servers with different launch lines have this name, so nothing was "
        "changed; use one of the commands above, or --everywhere for all of them"
    )


def _launch_key(server: Server) -> list[str]:
    """`node server.js` is another server in each project; `npx -y x` is the same as `npx x`."""
    words = command_words(server.command) or (str(server.url),)
    files = {word: path for word in words[1:] if os.path.isfile(path := path_in(server, word))}
    if os.path.dirname(words[0]) and server.command:
        files[words[0]] = path_in(server, words[0])
    return [files.get(word, word) for word in words if word not in ("-y", "--yes")]
