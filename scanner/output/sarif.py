"""The report as SARIF 2.1.0, for code scanning."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from scanner.findings import Finding
from scanner.kinds import KINDS, UNCHECKED, Severity
from scanner.report import Report

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {"high": "error", "medium": "warning", "low": "note"}
# GitHub sorts security results into its own high, medium and low by this score.
_SCORES = {"high": "8.0", "medium": "5.0", "low": "2.0"}
_RULES = [kind for kind in KINDS if kind != UNCHECKED]


def sarif(report: Report, version: str) -> dict[str, object]:
    # GitHub pays no heed to `suppressions`, so an ignored finding among the results is an alert.
    ignored = [f"ignored: {each.kind} {each.subject}: {reason}" for each, reason in report.ignored]
    notifications = [
        *({"level": "error", "message": _message(text)} for text in report.unreadable),
        *({"level": "error", **_placed(finding)} for finding in report.unchecked),
        *({"level": "note", "message": _message(text)} for text in [*ignored, *report.notes]),
    ]
    # It also takes an alert's severity from the rule alone. The worst finding comes first.
    worst = {each.kind: each.severity for each in reversed(report.findings)}
    rules = [_rule(kind, worst.get(kind, KINDS[kind].severity)) for kind in _RULES]
    run = {
        "tool": {"driver": {"name": "herkos", "version": version, "rules": rules}},
        "invocations": [
            {"executionSuccessful": report.is_complete, "toolExecutionNotifications": notifications}
        ],
        "results": list(map(_result, report.findings)),
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(name: str, severity: Severity) -> dict[str, object]:
    kind = KINDS[name]
    return {
        "id": name,
        "shortDescription": {"text": kind.title},
        "fullDescription": {"text": f"{kind.title}. {kind.advice}"},
        "help": {"text": f"{kind.advice} To accept one, add it to .herkos-ignore.toml."},
        "defaultConfiguration": {"level": _LEVELS[severity]},
        "properties": {
            "tags": ["security"],
            "security-severity": _SCORES[severity],
            "precision": kind.confidence,
        },
    }


def _result(finding: Finding) -> dict[str, object]:
    return {
        "ruleId": finding.kind,
        "ruleIndex": _RULES.index(finding.kind),
        "level": _LEVELS[finding.severity],
        **_placed(finding),
        "properties": {"confidence": finding.confidence},
    }


def _placed(finding: Finding) -> dict[str, object]:
    place = {"artifactLocation": {"uri": _uri(finding.file)}, "region": {"startLine": finding.line}}
    lines = [f"{finding.subject}: {finding.detail}. Fix: {finding.fix}", *finding.diff]
    return {"message": _message(*lines), "locations": [{"physicalLocation": place}]}


def _message(*lines: str) -> dict[str, str]:
    # A viewer makes a link of `[text](target)`, and much of this text is a server's.
    shown = ("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)
    return {"text": re.sub(r"\](?=\()", "] ", "\n".join(shown))}


def _uri(file: str) -> str:
    path = Path(os.path.abspath(file))
    if path.is_relative_to(Path.cwd()):
        return quote(os.fsencode(path.relative_to(Path.cwd()).as_posix()))
    return path.as_uri()
