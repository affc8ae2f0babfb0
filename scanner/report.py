"""The outcome of a scan, from which every format is rendered."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from scanner.findings import Finding
from scanner.ignore import Ignore, reason_to_ignore
from scanner.kinds import SEVERITIES, UNCHECKED, Severity
from scanner.server import ScannedServer

Threshold = Severity | Literal["never"]


@dataclass
class Report:
    files: Mapping[str, str]  # Each file that was read, with its SHA-256.
    servers: Sequence[ScannedServer]
    unreadable: Sequence[str] = ()  # A message for each file that was not.
    approved: Sequence[Finding] = ()  # The differences that went into an updated baseline.
    findings: list[Finding] = field(default_factory=list)
    unchecked: list[Finding] = field(default_factory=list)
    ignored: list[tuple[Finding, str]] = field(default_factory=list)  # Each with its reason.

    def add(self, findings: Iterable[Finding], ignores: Sequence[Ignore]) -> None:
        for finding in sorted(set(findings), key=lambda finding: finding.order):
            if reason := reason_to_ignore(finding, ignores):
                self.ignored.append((finding, reason))
            else:
                (self.unchecked if finding.kind == UNCHECKED else self.findings).append(finding)

    def fails(self, threshold: Threshold = "medium") -> bool:
        """Whether a finding is at or above this severity."""
        failing = () if threshold == "never" else SEVERITIES[SEVERITIES.index(threshold) :]
        return any(finding.severity in failing for finding in self.findings)

    @property
    def is_complete(self) -> bool:
        return not self.unchecked and not self.unreadable

    @property
    def notes(self) -> list[str]:
        """What was covered and what was not, so that silence is never taken for a pass."""
        count = len(self.servers)
        notes = [f"read {', '.join(self.files)}: {count or 'no'} server{'s' * (count != 1)}"]
        failed = {(each.file, each.server) for each in self.unchecked}
        failed |= {(each.file, each.server) for each, _ in self.ignored if each.kind == UNCHECKED}
        unseen = [
            server
            for server in self.servers
            if server.tools is None and (server.file, server.name) not in failed
        ]
        if unseen:
            is_off = all(server.disabled for server in unseen)
            why = "disabled servers are never started" if is_off else "--probe starts them to look"
            notes.append(f"tool definitions were not checked for {len(unseen)} of them; {why}")
        return notes
