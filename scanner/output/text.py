"""The report as lines for a terminal. The caller escapes each line."""

from collections import Counter
from collections.abc import Iterator, Sequence

from scanner.findings import Finding
from scanner.kinds import KINDS
from scanner.limits import MAX_PLACES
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
    # A whole folder repeats itself. Named files keep a line for each finding, which programs read.
    groups = _groups(report.findings) if report.folders else [[each] for each in report.findings]
    for group in groups:
        yield from _group_lines(group)
    for finding in report.unchecked:
        yield f"not checked: {_described(finding)}"
        yield from diff_lines(finding)
    yield from _ignored_lines(report)
    yield from report.notes
    yield summary(report)


def _groups(findings: Sequence[Finding]) -> list[list[Finding]]:
    """High findings are joined only if they say the same; milder ones by their kind."""
    groups: dict[object, list[Finding]] = {}
    for each in findings:
        words = (each.detail, each.diff) if each.severity == "high" or each.diff else None
        groups.setdefault((each.severity, each.kind, words), []).append(each)
    return list(groups.values())


def _group_lines(group: Sequence[Finding]) -> Iterator[str]:
    first, *others = group
    yield f"  [{first.kind}] {_described(first)}"
    yield from diff_lines(first)
    if others:
        places = [f"{each.subject} ({each.file}:{each.line})" for each in others[:MAX_PLACES]]
        rest = ", and others that --json lists" * (len(others) > MAX_PLACES)
        yield f"      and {len(others)} more of this kind: {', '.join(places)}{rest}"


def _ignored_lines(report: Report) -> Iterator[str]:
    counts = Counter(reason for _, reason in report.ignored)
    many = {why: n for why, n in counts.items() if report.folders and n > MAX_PLACES}
    for each, reason in report.ignored:
        if reason not in many:
            yield f"ignored: {each.kind} {each.subject} ({each.file}:{each.line}): {reason}"
    yield from (f"ignored: {count} findings: {reason}" for reason, count in many.items())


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
    doubt = f" [{finding.confidence} confidence]" * (finding.confidence != "high")
    return f"{finding.subject}: {finding.detail} ({where}). Fix: {finding.fix}{doubt}"
