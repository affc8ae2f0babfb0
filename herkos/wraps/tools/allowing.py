"""The two commands: which tools are meant, of which server, and the change in each of its wraps."""

import glob
import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Literal

from herkos.hooks.protocols import protocols
from herkos.hooks.rules import rules_path
from herkos.text import advise, operands, say
from herkos.wraps.edit.saving import tried
from herkos.wraps.entries import open_configs, where
from herkos.wraps.inventory import Inventory
from herkos.wraps.probe import ProbeFailure, list_tools
from herkos.wraps.tools import client_rules
from herkos.wraps.tools.editing import change_wrap, report_allowed
from herkos.wraps.tools.lookup import Copies, WrapSearch, find_wraps, require_one, unknown_name

Verb = Literal["allow", "deny"]


def change_tools(verb: Verb, name: str, words: Sequence[str], search: WrapSearch) -> bool:
    """Each word is a tool's name, or a glob. Returns whether every wrap is now as was asked."""
    if _means_client(name, words, search):
        change = client_rules.allow_tools if verb == "allow" else client_rules.deny_tools
        if not os.path.exists(rules_path(name)):
            advise(f"warning: no rule applies to {name} until `herkos init` has hooked it")
        return change(name, words)
    servers, is_done = find_wraps(name, search)
    unlisted = _look_for_unknown(servers, words, search.probe_timeout)

    def may_have(copies: Copies, word: str) -> bool:
        return bool(_meant(copies, word)) or copies in unlisted

    for word in words:
        if not any(may_have(copies, word) for copies in servers):
            known = (tool for copies in servers for wrap in copies for tool in wrap.names)
            raise unknown_name(f"{name} has no tool called", word, known)
    meant = [copies for copies in servers if any(may_have(copies, word) for word in words)]
    require_one(meant, search, [verb, *operands(name, *words)])
    for copies in servers:
        own = {word: _meant(copies, word) or [word] for word in words if may_have(copies, word)}
        for wrap in copies:
            if own:
                lead = f"could not change {where(wrap.server)}"
                is_done &= bool(tried(lead, _change, verb, wrap, own))
            else:
                say(f"left {where(wrap.server)}: it is another server, with no such tool")
    return is_done


def _means_client(name: str, words: Sequence[str], search: WrapSearch) -> bool:
    """A server may have a client's name, such as codex. Then the tools tell which is meant."""
    if name not in protocols() or search.configs or search.project:
        return False
    if not any(server.is_called(name) for server in open_configs().servers):
        return True
    return client_rules.has_tools(name, words) and not any(map(glob.has_magic, words))


def _meant(copies: Copies, word: str) -> list[str]:
    names = dict.fromkeys(name for wrap in copies for name in wrap.names)
    return [word] if word in names else [name for name in names if fnmatchcase(name, word)]


def _look_for_unknown(servers: list[Copies], words: Sequence[str], timeout: float) -> list[Copies]:
    """Start a server only if its files cannot tell. Returns those whose tools are still unknown."""

    def is_in_doubt(copies: Copies) -> bool:
        others = servers if any(wrap.pins for wrap in copies) else [copies]
        return any(not any(_meant(each, word) for each in others) for word in words)

    doubtful = list(filter(is_in_doubt, servers))
    asked = [min(copies, key=lambda wrap: wrap.server.disabled) for copies in doubtful]
    unlisted = []
    for copies, found in zip(doubtful, list_tools(asked, timeout).values(), strict=True):
        if isinstance(found, ProbeFailure):
            advise(f"warning: could not check with {where(copies[0].server)}: {found.reason}")
            if not any(wrap.pins for wrap in copies):
                unlisted.append(copies)
    return unlisted


def _change(verb: Verb, wrap: Inventory, meant: dict[str, list[str]]) -> bool:
    tools = list(dict.fromkeys(name for names in meant.values() for name in names))
    if verb == "allow":
        edited = change_wrap(wrap, allow=tools, undeny=list(meant))
        _warn_of_poison(wrap, tools)
        return report_allowed(wrap.reloaded(edited), tools)
    # A glob is kept as it is, so that it covers tools to come.
    change_wrap(wrap, deny=[glob.escape(w) if w in wrap.names else w for w in meant])
    subject = where(wrap.server)
    say(f"denied {', '.join(tools)} for {subject}")
    if wrap.settings.observe:
        advise(f"warning: {subject} only observes, so calls still pass; see --unset observe")
    return not wrap.settings.observe


def _warn_of_poison(wrap: Inventory, tools: Sequence[str]) -> None:
    from scanner.detect.injection.definitions import examine_tool

    for definition in filter(None, map(wrap.definition, tools)):
        verdict = examine_tool(definition, wrap.names)
        if verdict and verdict.kind == "poisoned":
            advise(f"warning: {definition['name']} is poisoned: it {verdict.reason}")
