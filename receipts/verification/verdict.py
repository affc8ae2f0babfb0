"""What a verification finds."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Status = Literal["VERIFIED", "INCOMPLETE", "FAILED"]
STATUSES: tuple[Status, ...] = ("VERIFIED", "INCOMPLETE", "FAILED")


class Note(NamedTuple):
    """A remark on one session of a folder or one span of a receipt, and what it leaves of it."""

    status: Status
    kind: str
    subject: str
    detail: str


class Verdict(NamedTuple):
    """`kind` is log, ledger, folder, spans or scan. `line` is the first bad line, if one is."""

    status: Status
    kind: str
    facts: Mapping[str, str | int]
    reason: str
    line: int | None = None
    notes: tuple[Note, ...] = ()


class Fault(NamedTuple):
    line: int
    reason: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}"

    def verdict(self, kind: str) -> Verdict:
        return Verdict("FAILED", kind, {}, str(self), self.line)


def tip_not_found(kind: str, facts: Mapping[str, str | int]) -> Verdict:
    reason = f"the given tip is not in this {kind}: it was cut back or replaced, or is another's"
    return Verdict("FAILED", kind, facts, reason)
