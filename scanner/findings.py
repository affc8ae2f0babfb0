"""The kinds of finding, and one finding. docs/findings.md has an entry for each kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from scanner.server import Server

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")


class Kind(NamedTuple):
    severity: Severity
    title: str


# What could not be examined travels as a finding, so that it is sorted and ignored like one.
UNCHECKED = "unchecked"

KINDS = {
    "poisoned": Kind("high", "A definition gives the model orders, or its description changed"),
    "drift": Kind("high", "A server differs from the baseline"),
    "secret": Kind("high", "A credential is written into a config"),
    "dangerous-launch": Kind("high", "A launch line gives up a basic protection"),
    "unrestricted-egress": Kind("high", "A server may reach any host"),
    "over-scoped": Kind("medium", "A server is granted more than it can need"),
    "unbrokered": Kind("medium", "No allowlist stands between the agent and a server"),
    "unpinned-install": Kind("medium", "A package or image is fetched without an exact version"),
    "shadowed": Kind("medium", "A tool imitates one of another server"),
    "remote": Kind("low", "A remote server is reached without the broker, or without TLS"),
    "suspicious": Kind("low", "A definition shows weak signs of poisoning"),
    UNCHECKED: Kind("low", "A server could not be examined"),
}


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Severity
    server: str
    tool: str | None
    detail: str
    fix: str
    file: str
    line: int
    diff: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return self.server if self.tool is None else f"{self.server}/{self.tool}"

    @property
    def order(self) -> tuple[int, int, str, str, int, str]:
        rank = -SEVERITIES.index(self.severity)
        return rank, list(KINDS).index(self.kind), self.subject, self.file, self.line, self.detail


def finding(
    kind: str,
    server: Server,
    detail: str,
    fix: str,
    *,
    line: int | None = None,
    tool: str | None = None,
    severity: Severity | None = None,
    diff: Sequence[str] = (),
) -> Finding:
    """`detail` says what was found and why it matters."""
    if server.disabled and kind != "secret":
        severity = "low"
    line = line or server.tool_lines.get(tool or "", server.line)
    severity = severity or KINDS[kind].severity
    return Finding(kind, severity, server.name, tool, detail, fix, server.file, line, tuple(diff))


def unchecked(server: Server, why: str, fix: str, lines: Sequence[str] = ()) -> Finding:
    return finding(UNCHECKED, server, why, fix, diff=lines)
