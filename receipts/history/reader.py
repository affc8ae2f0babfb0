"""Reading the history of some folders once, or again and again as brokers write it."""

import time
from collections import deque
from collections.abc import Iterator, Sequence

from receipts.history.activity import Activity
from receipts.history.filters import CallFilter
from receipts.history.origins import OriginFinder
from receipts.history.session_history import Row, SessionHistory, in_time_order
from receipts.limits import DORMANT_LOGS_PER_POLL, RESULT_WAIT_SECONDS
from receipts.verification.folder import LogFolder, PrunedSession
from receipts.verification.session import END_OF_TIME
from receipts.verification.verdict import Note, Verdict, combined, first_of, gravest_first, within


class HistoryReader:
    """Sessions outside the wanted period or chat are neither read nor checked."""

    def __init__(self, folders: Sequence[LogFolder], wanted: CallFilter) -> None:
        self.folders, self.wanted = folders, wanted
        self.has_members = any(folder.member for folder in folders)
        self.origins = OriginFinder(folders)
        self.histories: list[SessionHistory] = []
        self._by_folder: dict[LogFolder, dict[str, SessionHistory]] = {f: {} for f in folders}
        self._versions: list[int] = []
        self._active: list[SessionHistory] = []  # New or running: `news` reads these each time.
        self._dormant: deque[SessionHistory] = deque()  # Unsealed: it looks at these in turn.
        self.changes = 0  # It grows whenever `notes` may have something new.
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
        turns = range(min(len(self._dormant), DORMANT_LOGS_PER_POLL))
        polled, self._active = [*self._active, *(self._dormant.popleft() for _ in turns)], []
        for history in polled:
            due = now + RESULT_WAIT_SECONDS
            self._held += [(due, (history, activity)) for activity in self._poll(history)]
        held, self._held, ready = self._held, [], []
        for due, (history, activity) in held:
            awaits_result = activity.kind == "call" and activity.allowed and not activity.outcome
            if awaits_result and history.session.state == "running" and now < due:
                self._held.append((due, (history, activity)))
            else:
                ready.append((history, activity))
        return sorted(ready, key=lambda row: row[1].time)

    def _poll(self, history: SessionHistory) -> list[Activity]:
        """Read what is new in a session, and settle how soon to look at it again."""
        session = history.session
        state = session.state
        found = history.read() if history.is_selected and session.has_unread else []
        self.changes += session.state != state
        if not history.is_selected or session.is_finished:
            return found
        is_active = session.state == "running" or bool(found)
        (self._active if is_active else self._dormant).append(history)
        return found

    def require_all_read(self) -> None:
        """Raise an error if a part was out of reach. Only a team's store can have such a part."""

    def pruned(self) -> list[PrunedSession]:
        """The deleted sessions that may have had calls in the wanted period."""
        return [
            each
            for folder in self.folders
            for each in folder.pruned()
            if self.wanted.overlaps(each.began, each.ended)
            and (not self.wanted.chat or self.wanted.may_want(folder.session(each.name)))
        ]

    def notes(self) -> list[Note]:
        """What is amiss with the ledgers and with the sessions that have been read."""
        notes: list[Note] = []
        for folder, histories in self._by_folder.items():
            sessions = [history.session for history in histories.values() if history.is_selected]
            found = [note for session in sessions for note in session.notes()]
            found += folder.ledger_notes(sessions)
            notes += within(folder.label, found) if len(self.folders) > 1 else found
        return gravest_first(n for n in notes if n.status == "FAILED" or n.kind == "force-pruned")

    def verdict(self) -> Verdict:
        """After `past`: the verdict on the sessions of the wanted period or chat, each whole.

        Where others were left out, the fact `unchecked` counts them and the reason says so.
        """
        verdicts = []
        chosen = {history for history in self.histories if not history.is_of_other_chats}
        for folder, histories in self._by_folder.items():
            checked = [
                history.session
                for name, history in histories.items()
                if history in chosen or folder.is_missing(name)
            ]
            unchecked = len(histories) - len(checked) + len(folder.left_out)
            verdict = folder.verdict(checked, self._notes_on_left_out(folder, chosen))
            if unchecked:
                verdict = verdict._replace(facts={**verdict.facts, "unchecked": unchecked})
            verdicts.append((folder.label, verdict))
        verdict = self._with_scope(combined(verdicts))
        if self.wanted.chat and not chosen and verdict.status == "VERIFIED":
            return verdict._replace(status="INCOMPLETE", reason="no log here has that chat")
        return verdict

    def _with_scope(self, verdict: Verdict) -> Verdict:
        if "unchecked" not in verdict.facts:
            return verdict
        part = "chat" if self.wanted.chat else "period"
        scope = f"only the sessions of this {part} were checked; `herkos verify` checks all"
        return verdict._replace(reason=f"{verdict.reason}; {scope}" if verdict.notes else scope)

    def _notes_on_left_out(self, folder: LogFolder, chosen: set[SessionHistory]) -> list[Note]:
        """A log that was cut short looks like a killed broker's, and may have gone on."""
        end = self.wanted.until
        if self.wanted.chat:
            ends = (history.session.ended for history in chosen)
            end = min(end, max(ends, default=END_OF_TIME))
        names = [name for name, began in folder.unsealed_left_out().items() if began < end]
        detail = "nothing in it was asked for, but it has no seal, so its end may be missing"
        return [Note("INCOMPLETE", "unsealed", first_of(names), detail)] if names else []

    def _add_new_sessions(self) -> None:
        versions = [folder.version for folder in self.folders]
        if versions == self._versions:
            return
        self._versions = versions
        self.changes += 1
        for folder, histories in self._by_folder.items():
            for name in folder.names():
                if name not in histories:
                    session = folder.session(name)
                    histories[name] = history = SessionHistory(session, self.wanted)
                    history.is_selected = self.wanted.may_want(session)
                    if history.is_selected:
                        self.histories.append(history)
                        self._active.append(history)
