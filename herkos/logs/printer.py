"""`herkos log`: calls and events as a table or as JSON lines."""

import json
import shutil
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

import msgspec

from herkos.logs.tables import FittedTable, WholeTable
from herkos.logs.time_parsing import local_time
from herkos.logs.verdicts import advise_on_keys, note_text
from herkos.text import advise, counted, herkos_command, say
from receipts.history.activity import shared_text
from receipts.history.reader import HistoryReader
from receipts.history.session_history import Row
from receipts.verification.verdict import Note

ROWS_PER_WRITE = 2000
FOLLOW_POLL_SECONDS = 0.2


class LogPrinter:
    def __init__(self, reader: HistoryReader, as_json: bool) -> None:
        self._reader, self._as_json = reader, as_json
        # Scripts take each line of plain --json for a call.
        self._calls_only = not (reader.wanted.events or reader.wanted.denied)
        self._left_out = 0
        self._table: FittedTable | WholeTable = WholeTable(reader)
        if sys.stdout.isatty():
            self._table = FittedTable(reader, shutil.get_terminal_size().columns)
        self._notes_printed: set[Note] = set()
        self._hiding_servers: set[str] = set()

    def print_past(self) -> None:
        count = self._print_rows(self._reader.past())
        self._print_notes()
        for server in sorted(self._hiding_servers):
            review = herkos_command("review", server)
            advise(f"{server} had definitions hidden; `{review}` shows any that still are")
        if self._left_out:
            advise(f"not shown: {counted(self._left_out, 'refusal')} of other kinds; add --events")
        if not advise_on_pruning(self._reader) and not count:
            paths = dict.fromkeys(folder.path for folder in self._reader.folders)
            advise(f"no calls to show from {', '.join(paths)}")

    def follow(self) -> None:
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(FOLLOW_POLL_SECONDS)
                changes = self._reader.changes
                self._print_rows(self._reader.news())
                if changes != self._reader.changes:
                    self._print_notes()

    def _print_rows(self, rows: Iterable[Row]) -> int:
        count, rest = 0, filter(self._is_shown, rows)
        while batch := list(islice(rest, ROWS_PER_WRITE)):
            count += len(batch)
            lines = map(self._json_line, batch) if self._as_json else self._table.lines(batch)
            print("\n".join(lines))
            self._hiding_servers.update(
                history.server
                for history, activity in batch
                if activity.kind == "drift" and history.server and not history.session.member
            )
        sys.stdout.flush()
        return count

    def _print_notes(self) -> None:
        notes = [note for note in self._reader.notes() if note not in self._notes_printed]
        self._notes_printed.update(notes)
        for note in notes:
            (advise if self._as_json else say)(note_text(note))
        sys.stdout.flush()
        if not self._reader.has_members:
            advise_on_keys(notes)

    def _is_shown(self, row: Row) -> bool:
        if not self._as_json:
            return not row[1].is_told_by_call
        is_left_out = self._calls_only and row[1].kind != "call"
        self._left_out += is_left_out
        return not is_left_out

    def _json_line(self, row: Row) -> str:
        history, activity = row
        session = history.session
        line = {
            "time": None if session.is_from_go else activity.time,
            "client": activity.client,
            "server": history.server,
            "tool": activity.tool,
            "allowed": activity.allowed,
            "observed": activity.observed,
            "rule": activity.rule,
            "detail": activity.detail,
            "outcome": activity.outcome,
            "duration_ms": activity.duration_ms,
            "args": activity.args,
            "chat": activity.chat,
            "session": history.id,
            "seq": activity.seq,
            "state": session.state,
            "trusted": session.is_trusted,
            "kind": activity.kind,
            "decision": activity.decision,
            "target": activity.target,
            "sources": [origin._asdict() for origin in self._reader.origins.find(row)],
            "answer": activity.question and activity.question.answer,
            "via": activity.question and activity.question.via,
        }
        if session.member:
            user, host = shared_text(history.opening.user), shared_text(history.opening.host)
            line |= {"member": session.member, "user": user, "host": host}
        # msgspec is far quicker, but cannot escape what a terminal might act on.
        text = msgspec.json.format(msgspec.json.encode(line), indent=0).decode()
        return text if text.isascii() and text.isprintable() else json.dumps(line)


def advise_on_pruning(reader: HistoryReader) -> bool:
    """Whether there was any to tell of."""
    pruned = reader.pruned()
    if calls := sum(session.calls for session in pruned):
        advise(
            f"not shown: {counted(calls, 'call')} in {counted(len(pruned), 'pruned session')} "
            f"of this period, the last from {local_time(max(each.ended for each in pruned))}"
        )
    return bool(calls)
