"""The report as lines for a terminal. The caller escapes each line."""

from collections import Counter
from collections.abc import Iterator

from scanner.findings import Finding
from scanner.kinds import KINDS
from scanner.report import Report

# The Go original's summary, in its order. Other kinds follow when there are any.
_ALWAYS_COUNTED = (
    "over-scoped",
    "poisoned",
    "unrestricted-egress",
    "unbrokered",
    "unpinned-install",
    "remote",
)


def text_lines(report: Report) -> Iterator[str]:
    for finding in report.findings:
        yield f"  [{finding.kind}] {_described(finding)}"
        yield from diff_lines(finding)
    for finding in report.unchecked:
        yield f"not checked: {_described(finding)}"
        yield from diff_lines(finding)
    for finding, reason in report.ignored:
        yield f"ignored: {finding.kind} {finding.subject} ({finding.file}:{finding.line}): {reason}"
    yield from report.notes
    yield summary(report)


def diff_lines(finding: Finding) -> list[str]:
    return [f"      {line}" for line in finding.diff]


def summary(report: Report) -> str:
    counts = Counter(finding.kind for finding in [*report.findings, *report.unchecked])
    counts.update({"ignored": len(report.ignored), "unreadable": len(report.unreadable)})
    others = [kind for kind in (*KINDS, "unreadable", "ignored") if counts[kind]]
    listed = ", ".join(
        f"{counts[kind]} {kind}" for kind in dict.fromkeys([*_ALWAYS_COUNTED, *others])
    )
    return f"herkos scan: {listed} - your code never left this machine"


def _described(finding: Finding) -> str:
    where = f"{finding.severity}, {finding.file}:{finding.line}"
    return f"{finding.subject}: {finding.detail} ({where}). Fix: {finding.fix}"
