"""A log folder: its ledger, its sessions and the verdict on all of them."""

import io
import os
from collections import Counter
from collections.abc import Iterable

from receipts.errors import ReceiptsError
from receipts.verification.ledger_reader import Ledger
from receipts.verification.session import Session
from receipts.verification.trust import Trust
from receipts.verification.verdict import STATUSES, Note, Verdict, tip_not_found
from receipts.writing.ledger import LEDGER_NAME


class Folder:
    """Safe to read while brokers write: files are listed, then the ledger is read, then logs."""

    def __init__(self, path: str, trust: Trust, sought_tip: str | None = None) -> None:
        self.path, self.trust, self._sought_tip = path, trust, sought_tip
        if not os.path.isdir(path):
            raise ReceiptsError(f"there is no log folder {path}; name yours with --receipts")
        self._ledger_size = -1
        self.refresh()

    def refresh(self) -> None:
        self._files = set(filter(_is_log_name, os.listdir(self.path)))
        path = os.path.join(self.path, LEDGER_NAME)
        size = os.path.getsize(path) if os.path.isfile(path) else 0
        if size != self._ledger_size:
            with open(path, "rb") if size else io.BytesIO() as file:
                self.ledger = Ledger(file, self.trust, self._sought_tip)
            self._ledger_size = size

    def names(self) -> list[str]:
        """The sessions that are here or should be."""
        listings = self.ledger.listings
        expected = {name for name in listings if listings[name].last.type != "pruned"}
        return sorted((self._files | expected) - {LEDGER_NAME})

    def sessions(self) -> list[Session]:
        """Not yet read, in the order in which they began."""
        return sorted((Session(self, name) for name in self.names()), key=lambda s: s.began)

    def ledger_notes(self, sessions: Iterable[Session]) -> list[Note]:
        if self.ledger.chain.length or self.ledger.fault:
            return self.ledger.notes(LEDGER_NAME)
        if all(session.is_from_go for session in sessions):
            return [Note("INCOMPLETE", "no-ledger", LEDGER_NAME, "a deleted log would not show")]
        return [Note("FAILED", "missing", LEDGER_NAME, "the ledger is gone or empty")]

    def verdict(self, sessions: list[Session]) -> Verdict:
        """Of all the folder's sessions, once they have been read."""
        if not sessions and not self._ledger_size:
            return Verdict("FAILED", "folder", {}, "it holds no ledger and no logs")
        notes = [*self.ledger_notes(sessions), *(n for s in sessions for n in s.notes())]
        notes.sort(key=lambda note: -STATUSES.index(note.status))
        listings = self.ledger.listings.values()
        facts: dict[str, str | int] = {
            "sessions": len(sessions),
            "calls": sum(session.log.calls for session in sessions),
            "denied": sum(session.log.denied for session in sessions),
        }
        if pruned := sum(listing.last.type == "pruned" for listing in listings):
            facts["pruned"] = pruned
        if self.ledger.chain.tip and not self.ledger.fault:
            facts["tip"] = self.ledger.chain.tip
        if not self.ledger.has_sought_tip:
            return tip_not_found("folder", facts)._replace(notes=tuple(notes))
        counts = Counter(note.kind for note in notes)
        reason = ", ".join(f"{count} {kind}" for kind, count in counts.items())
        status = notes[0].status if notes else "VERIFIED"
        reason = reason or "every session is accounted for"
        return Verdict(status, "folder", facts, reason, notes=tuple(notes))


def _is_log_name(name: str) -> bool:
    """A copy made on macOS may have `._NAME` beside each file, with its attributes."""
    return name.endswith(".jsonl") and not name.startswith("._")


def verify_folder(path: str, trust: Trust, tip: str | None) -> Verdict:
    folder = Folder(path, trust, tip)
    sessions = folder.sessions()
    for session in sessions:
        session.check()
    return folder.verdict(sessions)
