"""A whole team: the verdict on it and on each member, and its history for `log` and `report`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from receipts.fleet.reading.member import MemberFolder
from receipts.fleet.reading.source import FleetSource
from receipts.fleet.stores.store import StoreError
from receipts.history.filters import CallFilter
from receipts.history.reader import HistoryReader
from receipts.verification.folder import PrunedSession
from receipts.verification.log_reader import LogCheckpoint
from receipts.verification.verdict import (
    Note,
    Status,
    Verdict,
    first_of,
    gravest_first,
    verdict_from_notes,
    worst,
)

COUNTS = ("sessions", "calls", "denied")
# A listing marks each call of such a session, and need say no more.
_MARKED_KINDS = ("running", "unsealed", "outside-ledger")


class MemberVerdict(NamedTuple):
    """The counts are of the sessions that touch the period, each taken whole."""

    name: str
    status: Status | Literal["UNCHECKED"]
    sessions: int
    calls: int
    denied: int
    last_report: str
    notes: list[Note]


class FleetVerdict(NamedTuple):
    """`overall` has every note, with the member's name before its subject."""

    overall: Verdict
    members: list[MemberVerdict]
    store_notes: list[Note]


class Fleet:
    """With `only`, what other members and strangers have put in the store is not looked at."""

    def __init__(self, source: FleetSource, only: Sequence[str] = ()) -> None:
        self._source, self._only = source, only

    def folders(self) -> Iterator[MemberFolder]:
        """Each is read as it is reached, so a caller that lets it go holds one at a time."""
        names = sorted(set(self._only or self._source.roster.members))
        return (MemberFolder(self._source, name) for name in names)

    def store_notes(self) -> list[Note]:
        return self._source.store_notes(with_strangers=not self._only)

    def require_all_checked(self) -> None:
        """Call it once the results are shown, as the other members' still hold."""
        if unchecked := self._source.unchecked:
            first = min(unchecked)
            raise StoreError(
                f"{first_of(list(unchecked))} could not be checked: {unchecked[first]}; "
                "that is no verdict on them, so run this again when it can be read"
            )

    def verify(self, folders: Iterable[MemberFolder]) -> FleetVerdict:
        members, store_notes = list(map(_verify_member, folders)), self.store_notes()
        facts = {"members": len(members)}
        facts |= {name: sum(getattr(member, name) for member in members) for name in COUNTS}
        notes = [named(member.name, note) for member in members for note in member.notes]
        overall = verdict_from_notes(facts, [*notes, *store_notes])._replace(kind="fleet")
        return FleetVerdict(overall, members, store_notes)


class FleetHistory(HistoryReader):
    folders: Sequence[MemberFolder]

    def __init__(self, fleet: Fleet, wanted: CallFilter) -> None:
        self._fleet = fleet
        super().__init__(list(fleet.folders()), wanted)

    def require_all_read(self) -> None:
        self._fleet.require_all_checked()

    def pruned(self) -> list[PrunedSession]:
        """Those that the store lacks: pruning a laptop takes nothing from it."""
        shipped = {name for folder in self.folders for name in folder.copies}
        return [session for session in super().pruned() if session.name not in shipped]

    def notes(self) -> list[Note]:
        """All that says why the period's record may not be whole."""
        notes = [named(f.member, note) for f in self.folders for note in f.ledger_notes(())]
        sessions = (history.session for history in self.histories if history.is_selected)
        notes += [named(each.member, note) for each in sessions for note in each.notes()]
        notes += self._fleet.store_notes()
        return gravest_first(
            note for note in notes if note.status != "VERIFIED" and note.kind not in _MARKED_KINDS
        )

    def verdict(self) -> Verdict:
        return self.fleet_verdict().overall

    def fleet_verdict(self) -> FleetVerdict:
        return self._fleet.verify(self.folders)


def named(member: str | None, note: Note) -> Note:
    return note._replace(subject=", ".join(filter(None, [member, note.subject])))


def _verify_member(folder: MemberFolder) -> MemberVerdict:
    """The verdict on a member, from the index alone."""
    counted: list[LogCheckpoint] = []
    notes = folder.ledger_notes(())
    if folder.member in folder.source.unchecked:
        return MemberVerdict(folder.member, "UNCHECKED", 0, 0, 0, "", notes)
    for name in folder.names():
        copy = folder.copies.get(name)
        counts = folder.is_plainly_sound(name)
        if not counts:
            session = folder.session(name)
            if not folder.source.covers(session.began, session.ended):
                continue
            session.recall()
            notes += session.notes()
            counts = session.is_trusted
        if counts and copy and copy.checkpoint:
            counted.append(copy.checkpoint)
    notes = gravest_first(_gathered(notes))
    status = worst(note.status for note in notes)
    calls, denied = sum(log.calls for log in counted), sum(log.denied for log in counted)
    return MemberVerdict(
        folder.member, status, len(counted), calls, denied, folder.last_report, notes
    )


def _gathered(notes: list[Note]) -> list[Note]:
    """One note for all that say the same. A failure stays by itself, as it has an id."""
    subjects: dict[Note, list[str]] = defaultdict(list)
    for note in notes:
        subjects[note._replace(subject="")].append(note.subject)
    return [note._replace(subject=first_of(names)) for note, names in subjects.items()]
