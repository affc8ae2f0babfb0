"""Allowing and denying tools in one wrap, and saying what came of it."""

import glob
from collections.abc import Collection, Sequence

from broker.policy.rules.names import matches_loosely
from herkos.clients.configs.launch import settings_in_force
from herkos.clients.configs.server import Server
from herkos.settings.schema import Settings
from herkos.settings.tool_access import hiding_rule
from herkos.text import advise, herkos_command, say
from herkos.wraps.edit.rewrap import change_rules
from herkos.wraps.edit.rules_file import RulesFile
from herkos.wraps.entries import where
from herkos.wraps.inventory import AWAITING_REVIEW, REASONS, Inventory


def change_wrap(
    wrap: Inventory,
    allow: Sequence[str] = (),
    deny: Sequence[str] = (),
    undeny: Sequence[str] = (),
    forget: Collection[str] = (),
) -> Server:
    """Returns the entry as it now is.

    `deny` and `undeny` have globs. `forget` has tools that leave the allowlist.
    """
    lifted = {*undeny, *allow, *map(glob.escape, allow)}

    def change(line: Settings, rules: RulesFile) -> Settings:
        rules.discard("deny_tool", lifted)
        in_force = settings_in_force(wrap.server, line, rules.values)._replace(deny_tool=())
        rules.add("allow_tool", [name for name in allow if hiding_rule(in_force, name)])
        rules.add("deny_tool", deny)
        rules.discard("allow_tool", forget)
        return line._replace(
            allow_tool=tuple(name for name in line.allow_tool if name not in forget),
            deny_tool=tuple(each for each in line.deny_tool if each not in lifted),
        )

    edited, old = change_rules(wrap.server, change), wrap.server.settings or Settings()
    if not old.rules:
        advise(
            f"Restart the client of {where(wrap.server)} once. Later changes will need no restart."
        )
    elif lifted.intersection(old.deny_tool):
        advise(f"Restart the client of {where(wrap.server)}: the denial was a flag on its line.")
    elif wrap.server.client.keeps_tool_list and (allow or deny):
        meanwhile = "" if allow else " Calls are refused already."
        client = wrap.server.client.name
        advise(f"Restart {client}: it keeps its old list of tools until then.{meanwhile}")
    return edited


def report_allowed(wrap: Inventory, tools: Sequence[str], verb: str = "allowed") -> bool:
    """Returns whether its client is now shown them all."""
    hidden = {name: rule for name in tools if (rule := wrap.hiding_rule(name))}
    if shown := [name for name in tools if name not in hidden]:
        say(f"{verb} {', '.join(shown)} for {where(wrap.server)}")
    for name, rule in hidden.items():
        advise(f"{name} stays hidden for {where(wrap.server)}: it is {REASONS[rule]}")
        advise(f"  {_way_on(wrap, name, rule)}")
    return not hidden


def _way_on(wrap: Inventory, name: str, rule: str) -> str:
    server = wrap.server
    if rule in (*AWAITING_REVIEW, "unapproved"):
        return f"see it with `{herkos_command('review', server.name)}`"
    if rule == "read-only":
        return f"`{server.register_command('--unset', 'read-only')}` drops that rule"
    if rule == "managed":
        return "ask your administrator"
    denials = [each for each in wrap.settings.deny_tool if matches_loosely(name, [each])]
    if wrap.settings.policy:
        return f"the denial {denials[0]} is in its rules file or in {wrap.settings.policy}"
    lift = herkos_command("allow", server.name, *denials)
    return f"`{lift}` allows every tool that this denial covers"
