"""The calls that a folder's logs hold, joined with their results, in the order of time."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from sys import intern
from typing import NamedTuple

import msgspec

from receipts.format.records import LogRecord
from receipts.verification.session import LoggedSession


class CallFilter(NamedTuple):
    """`denied` also takes the calls that passed only because of --observe."""

    since: str = ""
    server: str | None = None
    tool: str | None = None
    denied: bool = False


class Call(msgspec.Struct, gc=False):
    """In a log of the Go original, `time` is that of the session's start."""

    time: str
    seq: int
    client: str | None
    tool: str
    allowed: bool
    observed: bool
    rule: str | None
    detail: str | None
    args: str | None
    outcome: str | None = None
    duration_ms: float | None = None


class Incident(NamedTuple):
    """Something other than a tool call that the broker stopped."""

    what: str
    subject: str
    why: str


class SessionHistory:
    """Hands out only what a signature vouches for. Each `read` goes on from the last."""

    def __init__(self, session: LoggedSession, selection: CallFilter) -> None:
        self.session = session
        self.incidents: Counter[Incident] = Counter()
        self.is_selected = True
        self._selection = selection
        self._client: str | None = None
        self._unsigned: list[LogRecord] = []
        self._awaiting_result: dict[int | None, Call] = {}

    @property
    def server(self) -> str | None:
        opening = self.session.log.open
        return str(opening.server) if opening and opening.server else None

    def read(self) -> list[Call]:
        calls: list[Call] = []
        log = self.session.log
        for records in self.session.read():
            if log.open and self._selection.server not in (None, self.server):
                self.is_selected = False
                break
            self._unsigned += records
            signed = len(self._unsigned) - (log.chain.length - log.chain.vouched)
            self._take(self._unsigned[:signed], calls)
            del self._unsigned[:signed]
        return calls

    def _take(self, records: list[LogRecord], calls: list[Call]) -> None:
        since, _, tool, denied = self._selection
        for record in records:
            if record.type == "call":
                if (
                    (record.time >= since or not record.time)
                    and tool in (None, record.tool)
                    and (not denied or not record.allowed or record.observed)
                ):
                    calls.append(call := self._call(record))
                    if call.allowed and record.time:
                        self._awaiting_result[record.seq] = call
            elif record.type == "result":
                if answered := self._awaiting_result.pop(record.call, None):
                    answered.outcome = _text(record.outcome)
                    answered.duration_ms = record.duration_ms
                    if record.outcome == "task":  # Its real result follows.
                        self._awaiting_result[record.call] = answered
            elif record.event == "client":
                self._client = _text(record.name)
            elif incident := _incident(record):
                self.incidents[incident] += 1

    def _call(self, record: LogRecord) -> Call:
        return Call(
            record.time or self.session.began,
            record.seq,
            self._client,
            intern(str(record.tool)),
            bool(record.allowed),
            bool(record.observed),
            _text(record.rule),
            _text(record.detail),
            None if record.args is None else str(record.args),
        )


Row = tuple[SessionHistory, Call]


def in_time_order(histories: Sequence[SessionHistory]) -> Iterator[Row]:
    """Reads each session when its start is reached, so only those that overlap are in memory."""
    heap: list[tuple[str, int, Call | None, Iterator[Call]]] = [
        (history.session.began, at, None, iter(())) for at, history in enumerate(histories)
    ]
    heapq.heapify(heap)
    while heap:
        _, at, call, rest = heap[0]
        if call is None:
            rest = iter(histories[at].read())
        else:
            yield histories[at], call
        if following := next(rest, None):
            heapq.heapreplace(heap, (following.time, at, following, rest))
        else:
            heapq.heappop(heap)


def _incident(record: LogRecord) -> Incident | None:
    if record.event == "refused":
        return Incident("refused message", "", str(record.reason))
    if record.event == "drift":
        return Incident("changed definition", str(record.tool or ""), str(record.detail))
    if record.event == "request" and record.allowed is False:
        return Incident("denied request", str(record.method), str(record.rule))
    if record.event == "connection" and record.allowed is False:
        return Incident("blocked host", str(record.host), str(record.reason))
    return None


def _text(value: object) -> str | None:
    """One copy of each of the few values that a million calls repeat."""
    return intern(str(value)) if value else None
