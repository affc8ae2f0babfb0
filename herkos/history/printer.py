"""`herkos log`: calls as a table or as JSON lines."""

import json
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from herkos.history.time_parsing import local_time
from herkos.history.verdicts import advise_on_keys, note_text
from herkos.text import advise, printable, say
from receipts.history.calls import Call, Row
from receipts.history.reader import HistoryReader
from receipts.verification.session import LoggedSession
from receipts.verification.verdict import Note

HEADER = ("TIME", "CLIENT", "SERVER", "TOOL", "DECISION", "RULE", "OUTCOME", "DURATION", "")
ROWS_PER_WRITE = 2000
WIDEST_COLUMN = 36
FOLLOW_POLL_SECONDS = 0.2


class LogPrinter:
    def __init__(self, watch: HistoryReader, as_json: bool) -> None:
        self._watch, self._as_json = watch, as_json
        self._widths: list[int] = []
        self._told: set[Note] = set()

    def print_past(self) -> int:
        return self._print(self._watch.past())

    def follow(self) -> None:
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(FOLLOW_POLL_SECONDS)
                self._print(self._watch.news())

    def _print(self, rows: Iterable[Row]) -> int:
        count, rest = 0, iter(rows)
        while batch := list(islice(rest, ROWS_PER_WRITE)):
            count += len(batch)
            print("\n".join(map(_json_line, batch) if self._as_json else self._table(batch)))
        notes = [note for note in self._watch.notes() if note not in self._told]
        self._told.update(notes)
        for note in notes:
            (advise if self._as_json else say)(note_text(note))
        sys.stdout.flush()
        advise_on_keys(notes)
        return count

    def _table(self, rows: list[Row]) -> list[str]:
        """Columns widen as rows come, so that output can begin before the last is read."""
        table: list[tuple[str, ...]] = [] if self._widths else [HEADER]
        table += map(_cells, rows)
        needed = [min(max(map(len, column)), WIDEST_COLUMN) for column in zip(*table, strict=True)]
        self._widths = list(map(max, needed, self._widths or needed))
        *left, duration, _ = self._widths
        layout = "  ".join([*(f"%-{width}s" for width in left), f"%{duration}s", "%s"])
        return [(layout % cells).rstrip() for cells in table]


def decision(call: Call) -> str:
    return "observed" if call.observed else "allowed" if call.allowed else "denied"


def marks(session: LoggedSession) -> list[str]:
    states = [] if session.state == "sealed" else [session.state]
    return states if session.is_trusted else [*states, "untrusted"]


def _cells(row: Row) -> tuple[str, ...]:
    history, call = row
    remarks = [f"[{mark}]" for mark in marks(history.session)]
    remarks += filter(None, [call.detail, call.args])
    return (
        ("~" if history.session.is_from_go else "") + printable(local_time(call.time)),
        printable(call.client or "-"),
        printable(history.server or "-"),
        printable(call.tool or "-"),
        decision(call),
        printable(call.rule or "-"),
        printable(call.outcome or "-"),
        _duration(call.duration_ms),
        printable(" ".join(remarks)),
    )


def _duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "-"
    return f"{milliseconds:.1f}ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f}s"


def _json_line(row: Row) -> str:
    history, call = row
    session = history.session
    assert session.log.open
    return json.dumps(
        {
            "time": None if session.is_from_go else call.time,
            "client": call.client,
            "server": history.server,
            "tool": call.tool,
            "allowed": call.allowed,
            "observed": call.observed,
            "rule": call.rule,
            "detail": call.detail,
            "outcome": call.outcome,
            "duration_ms": call.duration_ms,
            "args": call.args,
            "session": session.log.open.session,
            "seq": call.seq,
            "state": session.state,
            "trusted": session.is_trusted,
        }
    )
