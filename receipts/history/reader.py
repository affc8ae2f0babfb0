"""Reading the history of some folders once, or again and again as brokers write it."""

import time
from collections.abc import Iterator, Sequence

from receipts.history.filters import CallFilter
from receipts.history.origins import OriginFinder
from receipts.history.session_history import Row, SessionHistory, in_time_order
from receipts.limits import RESULT_WAIT_SECONDS
from receipts.verification.folder import LogFolder, PrunedSession
from receipts.verification.verdict import Note, Verdict, combined, gravest_first, within


class HistoryReader:
    """Sessions outside the wanted period are neither read nor checked, except for `verdict`."""

    def __init__(self, folders: Sequence[LogFolder], wanted: CallFilter) -> None:
        self.folders, self.wanted = folders, wanted
        self.origins = OriginFinder(folders)
        self.histories: list[SessionHistory] = []
        self._by_folder: list[dict[str, SessionHistory]] = [{} for _ in folders]
        self._held: list[tuple[float, Row]] = []
        self._add_new_sessions()

    def past(self) -> Iterator[Row]:
        return in_time_order(self.histories)

    def news(self) -> list[Row]:
        """What has happened since `past` or the last look."""
        now = time.monotonic()
        for folder in self.folders:
            folder.refresh()
        self._add_new_sessions()
        for history in self.histories:
            if history.is_selected and history.session.has_unread:
                due = now + RESULT_WAIT_SECONDS
                self._held += [(due, (history, activity)) for activity in history.read()]
        held, self._held, ready = self._held, [], []
        for due, (history, activity) in held:
            awaits_result = activity.kind == "call" and activity.allowed and not activity.outcome
            if awaits_result and history.session.state == "running" and now < due:
                self._held.append((due, (history, activity)))
            else:
                ready.append((history, activity))
        return sorted(ready, key=lambda row: row[1].time)

    def pruned(self) -> list[PrunedSession]:
        """The deleted sessions that may have had calls in the wanted period."""
        pruned = (session for folder in self.folders for session in folder.pruned())
        return [each for each in pruned if self.wanted.overlaps(each.began, each.ended)]

    def notes(self) -> list[Note]:
        """What is amiss with the ledgers and with the sessions that have been read."""
        notes: list[Note] = []
        for folder, histories in zip(self.folders, self._by_folder, strict=True):
            sessions = [history.session for history in histories.values() if history.is_selected]
            found = [note for session in sessions for note in session.notes()]
            found += folder.ledger_notes(sessions)
            notes += within(folder.label, found) if len(self.folders) > 1 else found
        return gravest_first(n for n in notes if n.status == "FAILED" or n.kind == "force-pruned")

    def verdict(self) -> Verdict:
        """After `past`. It is on the whole of each folder, so that no filter can hide damage."""
        verdicts = []
        for folder, histories in zip(self.folders, self._by_folder, strict=True):
            sessions = [history.session for history in histories.values()]
            for session in sessions:
                if session.state == "unread":
                    session.check()
            verdicts.append((folder.label, folder.verdict(sessions)))
        return combined(verdicts)

    def _add_new_sessions(self) -> None:
        for folder, histories in zip(self.folders, self._by_folder, strict=True):
            for name in folder.names():
                if name not in histories:
                    session = folder.session(name)
                    histories[name] = history = SessionHistory(session, self.wanted)
                    history.is_selected = self.wanted.overlaps(session.began, session.ended)
                    if history.is_selected:
                        self.histories.append(history)
