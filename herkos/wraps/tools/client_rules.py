"""Changing the rules for a client's own tools, which its hooks follow from their next call on."""

import glob
from collections.abc import Sequence
from difflib import get_close_matches

from broker.policy.rules.names import matches_loosely
from herkos.errors import HerkosError
from herkos.hooks.rules import DEFAULT_RULES, client_settings, rules_path
from herkos.rules.resolve import Resolved
from herkos.settings.check import check_values
from herkos.settings.presets import client_tools
from herkos.settings.schema import Settings, spelling
from herkos.settings.tool_access import hiding_rule, layered_hiding_rule
from herkos.text import advise, herkos_command, say
from herkos.wraps.edit.rules_file import RulesFile
from herkos.wraps.edit.saving import edit_lock, save_rules
from herkos.wraps.inventory import REASONS

# The settings that mean something to a hook. The rest are about a server's process or protocol.
_FIELDS = (
    *("allow_tool", "allow_glob", "deny_tool", "confirm_tool", "observe"),
    *("arg_under", "arg_match", "arg_deny", "project_only", "deny_secret_files", "block_secrets"),
    *("guard", "tool_effect", "allow_destination", "log_args", "log_targets"),
)


def open_rules(client: str, protect: bool | None = None) -> RulesFile:
    """A new file has the rules that hold without one, less the guard if `protect` is False.

    If it is True, an old file that does not mention the guard gets it.
    """
    rules = RulesFile(rules_path(client))
    is_new = not rules.original
    for field, value in DEFAULT_RULES.items():
        is_wanted = (is_new if protect is None else protect) if field == "guard" else is_new
        if is_wanted and field not in rules.values:
            rules.put(field, list(value) if isinstance(value, tuple) else value)
    return rules


def apply_flags(rules: RulesFile, given: Settings, unset: Sequence[str]) -> None:
    """As `register` changes a wrap: an --allow-tool list replaces the old one, other lists grow."""
    values = given.flags_given()
    for field in sorted(values.keys() - _FIELDS):
        raise HerkosError(f"{spelling(field)} is for a server, not for a client's own tools")
    check_values(given)
    replaced = ("allow_tool", "allow_glob") if given.allow_tool else ()
    for field in (*unset, *given.switched_off, *replaced):
        rules.unset(field)
    for field, value in values.items():
        if isinstance(value, tuple):
            rules.add(field, value)
        elif rules.values.get(field) != value:
            rules.unset(field)
            rules.put(field, value)


def has_tools(client: str, words: Sequence[str]) -> bool:
    """Whether each word, a name or a glob, stands for a tool that the client is known to have."""
    known = client_tools(client)
    return all(any(matches_loosely(tool, [word]) for tool in known) for word in words)


def deny_tools(client: str, words: Sequence[str]) -> bool:
    """Returns whether the calls are now refused."""
    _check_names(client, words)
    with edit_lock():
        rules = open_rules(client)
        rules.add("deny_tool", words)
        save_rules(rules)
    say(f"denied {', '.join(words)} for {client}")
    is_observed = client_settings(client).settings.observe
    if is_observed:
        advise(f"warning: {client} only observes, so calls still pass; see --unset observe")
    return not is_observed


def allow_tools(client: str, words: Sequence[str]) -> bool:
    """Returns whether every one of them now passes."""
    with edit_lock():
        rules = open_rules(client)
        denials = rules.items("deny_tool")
        _check_names(client, [word for word in words if word not in denials])
        lifted = {spelled.lower() for word in words for spelled in (word, glob.escape(word))}
        rules.discard("deny_tool", [each for each in denials if each.lower() in lifted])
        tools = [tool for word in words for tool in _meant(client, word)]
        allowlist = Settings(
            allow_tool=rules.items("allow_tool"), allow_glob=rules.items("allow_glob")
        )
        rules.add("allow_tool", [tool for tool in tools if hiding_rule(allowlist, tool)])
        save_rules(rules)
    resolved = client_settings(client)
    refused = {tool: rule for tool in tools if (rule := client_hiding_rule(resolved, tool))}
    if passing := [tool for tool in tools if tool not in refused]:
        say(f"allowed {', '.join(passing)} for {client}")
    for tool, rule in refused.items():
        status = herkos_command("status", client)
        advise(f"{tool} is still refused for {client}: it is {REASONS[rule]}; see `{status}`")
    return not refused


def client_hiding_rule(resolved: Resolved, tool: str) -> str | None:
    """A key of REASONS, or None if the tool may be called."""
    layers = resolved.managed.layers(resolved.settings) if resolved.managed else []
    return layered_hiding_rule(resolved.settings, layers, tool, None)


def _meant(client: str, word: str) -> list[str]:
    return [tool for tool in client_tools(client) if matches_loosely(tool, [word])] or [word]


def _check_names(client: str, words: Sequence[str]) -> None:
    """Clients keep gaining tools, so only a name that is close to a known one is refused."""
    for word in words:
        if has_tools(client, [word]):
            continue
        near = get_close_matches(word, client_tools(client), cutoff=0.8)
        if near and not glob.has_magic(word):
            raise HerkosError(
                f"{client} has no tool called {word}; did you mean {' or '.join(near)}? "
                f"If it is a new tool, name it as the glob {word}*"
            )
        advise(f"warning: herkos knows no tool {word} of {client}, and takes it as written")
