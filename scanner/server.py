"""What the audits are told about one server, whichever kind of file it came from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from scanner.baseline import Tool
from scanner.launch.commands import Command, commands_in


class Field(NamedTuple):
    """One value of an entry, as written."""

    place: str  # "args", "URL", "env", "header" or "setting".
    name: str  # The variable, header or key; for an argument, the flag before it.
    text: str
    line: int


class WrapFacts(NamedTuple):
    """The part of a herkos wrap that the audits judge."""

    launcher: Sequence[str]
    observes: bool
    allows_any_tool: bool
    allowed_hosts: Sequence[str]
    logs: bool = True
    guards: bool = False


@dataclass(frozen=True, eq=False)
class ScannedServer:
    name: str
    file: str
    line: int
    scope: str = "manifest"
    served_as: str = ""
    disabled: bool = False
    # Nobody who uses this file would start it. One user's own switch leaves it on for the others.
    is_inert: bool = False
    # The command that would wrap it, quoted for the user's shell.
    register_command: str = ""
    # The real server's, inside any wrap. A manifest's server has neither.
    command: Sequence[str] = ()
    url: str = ""
    wrap: WrapFacts | None = None
    fields: Sequence[Field] = ()
    blanket_approvals: Sequence[Field] = ()
    # What its project's package.json depends on. npx runs such a package without fetching it.
    project_packages: Collection[str] = ()
    declares_open_egress: bool = False
    is_malformed: bool = False
    # None unless it was probed, or a manifest lists them.
    tools: Sequence[Tool] | None = None
    instructions: str = ""
    # Other forms of the two, which it shows to other kinds of client.
    variants: Sequence[Tool] = ()
    other_instructions: Sequence[str] = ()
    tool_lines: Mapping[str, int] = field(default_factory=dict)
    reachable_tools: int = 0
    # Credentials that it was started with, which it may repeat.
    given_secrets: Collection[str] = field(default=(), repr=False)

    @property
    def transport(self) -> Literal["stdio", "remote"]:
        return "remote" if self.url and not self.command else "stdio"

    @property
    def brokered(self) -> bool:
        return self.wrap is not None

    @cached_property
    def tool_names(self) -> frozenset[str]:
        return frozenset(tool["name"] for tool in self.tools or ())

    @cached_property
    def commands(self) -> list[Command]:
        """All that the entry makes its client run."""
        helpers = [each.text for each in self.fields if each.name == "headersHelper"]
        lines = [self.wrap.launcher if self.wrap else (), self.command]
        lines += [("sh", "-c", script) for script in helpers]
        return [command for argv in lines for command in commands_in(argv)]

    def line_of(self, text: str) -> int:
        """The line of the word of the launch line that is this text, else of one that holds it."""
        words = [
            each for each in self.fields if each.place in ("args", "URL") and text in each.text
        ]
        return min(words, key=lambda each: each.text != text).line if words else self.line
