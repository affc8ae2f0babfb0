"""Reading a folder's history once, or again and again as brokers write it."""

import time
from collections.abc import Iterator
from contextlib import suppress

from receipts.history.calls import CallFilter, Row, SessionHistory, in_time_order
from receipts.verification.folder import LogFolder
from receipts.verification.session import LoggedSession
from receipts.verification.verdict import Note

# How long a new call is held back, so that it can be shown with its outcome.
RESULT_PATIENCE_SECONDS = 2.0


class HistoryReader:
    """Sessions that ended before `selection.since` are neither read nor checked."""

    def __init__(self, folder: LogFolder, selection: CallFilter) -> None:
        self._folder, self._selection = folder, selection
        sessions = folder.sessions()
        self._known = {session.name for session in sessions}
        self._histories = [
            SessionHistory(session, selection)
            for session in sessions
            if session.overlaps(selection.since, "9999")
        ]
        self._held: list[tuple[float, Row]] = []

    def past(self) -> Iterator[Row]:
        return in_time_order(self._histories)

    def news(self) -> list[Row]:
        """The calls since `past` or the last look."""
        now = time.monotonic()
        self._take_in_sessions()
        for history in self._histories:
            session = history.session
            if not history.is_selected or session.log.fault or session.state == "sealed":
                continue
            if (
                session.state in ("unread", "running")
                or _size(session) != session.log.blocks.offset
            ):
                due = now + RESULT_PATIENCE_SECONDS
                self._held += [(due, (history, call)) for call in history.read()]
        held, self._held, ready = self._held, [], []
        for due, (history, call) in held:
            is_pending = call.allowed and not call.outcome and history.session.state == "running"
            if is_pending and now < due:
                self._held.append((due, (history, call)))
            else:
                ready.append((history, call))
        return sorted(ready, key=lambda row: row[1].time)

    def notes(self) -> list[Note]:
        """What is amiss with the ledger and with the sessions that have been read."""
        sessions = [history.session for history in self._histories if history.is_selected]
        notes = [note for session in sessions for note in session.notes()]
        notes += self._folder.ledger_notes(sessions)
        return [note for note in notes if note.status == "FAILED"]

    def _take_in_sessions(self) -> None:
        self._folder.refresh()
        for name in sorted(set(self._folder.names()) - self._known):
            self._known.add(name)
            self._histories.append(
                SessionHistory(LoggedSession(self._folder, name), self._selection)
            )


def _size(session: LoggedSession) -> int:
    with suppress(OSError):
        return session.folder.file_size(session.name)
    return session.log.blocks.offset
