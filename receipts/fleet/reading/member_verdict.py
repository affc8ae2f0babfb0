"""The verdict on a member, from the index alone."""

from collections import Counter, defaultdict
from typing import NamedTuple

from receipts.fleet.reading.member import MemberFolder
from receipts.fleet.reading.witness import first_of
from receipts.verification.verdict import Note, Status, gravest_first, worst


class MemberVerdict(NamedTuple):
    """The counts are of the sessions that touch the period, each taken whole."""

    name: str
    status: Status
    sessions: int
    calls: int
    denied: int
    last_report: str
    notes: list[Note]


def verify_member(folder: MemberFolder) -> MemberVerdict:
    counts: Counter[str] = Counter()
    notes = folder.ledger_notes(())
    for name in folder.names():
        copy, entries = folder.copies.get(name), folder.ledger.sessions.get(name)
        log = copy.checkpoint if copy else None
        # Nearly every session is sealed and just as its ledger says, and needs no closer look.
        if not (
            copy
            and log
            and entries
            and log.close_seq
            and copy.earliest
            and not (log.fault or copy.has_gap or copy.is_revoked)
            and (log.position.opening, log.position.tip)
            == (entries.first.opening, entries.last.tip)
            and folder.trust.accepts(log.position.pubkey)
        ):
            session = folder.session(name)
            if not folder.source.covers(session.began, session.ended):
                continue
            session.recall()
            notes += session.notes()
            if not session.is_trusted:
                continue
        elif not folder.source.covers(copy.earliest, copy.latest):
            continue
        assert log
        counts["sessions"] += 1
        counts["calls"] += log.calls
        counts["denied"] += log.denied
    notes = gravest_first(_gathered(notes))
    status = worst(note.status for note in notes)
    figures = counts["sessions"], counts["calls"], counts["denied"]
    return MemberVerdict(folder.name, status, *figures, folder.last_report, notes)


def _gathered(notes: list[Note]) -> list[Note]:
    """One note for all that say the same. A failure stays by itself, as it has an id."""
    subjects: dict[Note, list[str]] = defaultdict(list)
    for note in notes:
        subjects[note._replace(subject="")].append(note.subject)
    return [note._replace(subject=first_of(names)) for note, names in subjects.items()]
