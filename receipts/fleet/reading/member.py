"""One member's shipments, read as a log folder is."""

import io
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import BinaryIO, cast

from receipts.fleet.reading import witness
from receipts.fleet.reading.extents import ExtentFile, ExtentReader
from receipts.fleet.reading.index import LogCopy, MemberIndex
from receipts.fleet.reading.source import FleetSource
from receipts.fleet.reading.witness import DatedNote, minute, place
from receipts.fleet.stores.store import UnreadableObject
from receipts.format.lines import LEDGER_NAME
from receipts.format.records import time_at
from receipts.limits import SILENT_AFTER_SECONDS
from receipts.verification.folder import LogFolder
from receipts.verification.ledger_reader import Ledger, SessionEntries
from receipts.verification.session import END_OF_TIME, GO_NAME, LoggedSession
from receipts.verification.trust import TrustedKeys
from receipts.verification.verdict import Note, Status, first_of


class MemberKeys(TrustedKeys):
    """Rotations were followed for the whole store, where a revocation can refuse one."""

    def learn(self, rotations: object) -> None:
        pass

    def why_not(self, signer: str) -> str:
        return f"signed by a key ({signer}) that the roster does not give this member"


class MemberFolder(LogFolder):
    member: str

    def __init__(self, source: FleetSource, member: str) -> None:
        self.source, self.member = source, member
        self._round = -1
        self.index = MemberIndex()
        self.copies: dict[str, LogCopy] = {}
        self._changes: list[DatedNote] = []
        self.ledger = Ledger(io.BytesIO(), MemberKeys(()))
        super().__init__(source.store.location, MemberKeys(()))

    def refresh(self) -> None:
        """If any of the member's objects cannot be had, nothing is concluded or kept."""
        if self._round == self.source.current_round():
            return
        self._round = self.source.current_round()
        try:
            if self._is_current():
                return
            with self.source.index_of(self.member) as index:
                self._take(index)
        except UnreadableObject as error:
            self.source.unchecked[self.member] = str(error)
        else:
            self.source.unchecked.pop(self.member, None)
        self.version += 1

    def _is_current(self) -> bool:
        """Whether a further round of `--follow` has nothing new for this member."""
        source = self.source
        was_read = self.version > 0 and self.member not in source.unchecked
        has_same_keys = self.trust.keys == source.membership.keys[self.member]
        return was_read and has_same_keys and source.is_current(self.member, self.index)

    def _take(self, index: MemberIndex) -> None:
        reader = ExtentReader(self.source.store, index)
        changes, copies = list(witness.ledger_changes(index, reader)), {}
        for name in index.logs:
            copies[name], notes = witness.chosen_copy(name, index, reader)
            changes += notes
        self.index, self._reader, self._changes = index, reader, changes
        self.copies, self._files = copies, set(copies)
        self.trust = MemberKeys(self.source.membership.keys[self.member])
        self.ledger.sessions = _ledger_entries(index)

    @property
    def last_report(self) -> str:
        """By the earlier of two clocks: a laptop's may be wrong, and copying resets a store's."""
        streams = self.index.streams.values()
        return max((min(each.time, time_at(each.arrived)) for each in streams), default="")

    def names(self) -> list[str]:
        """Without the sound sessions of other periods, of which there is nothing to say."""
        return [name for name in super().names() if not self._is_of_other_period(name)]

    def _is_of_other_period(self, name: str) -> bool:
        copy = self.copies.get(name)
        is_outside = copy is not None and not self.source.covers(copy.earliest, copy.latest)
        return is_outside and self.is_plainly_sound(name)

    def is_plainly_sound(self, name: str) -> bool:
        """Nearly every session is sealed and as its ledger says, and needs no closer look."""
        copy, entries = self.copies.get(name), self.ledger.sessions.get(name)
        if not (copy and entries and (log := copy.checkpoint) and copy.earliest):
            return False
        if log.fault or copy.has_gap or copy.is_revoked or log.close_seq is None:
            return False
        found = log.position
        is_as_listed = (found.opening, found.tip) == (entries.first.opening, entries.last.tip)
        return is_as_listed and self.trust.accepts(found.pubkey)

    def session(self, name: str) -> "StoredSession":
        return StoredSession(self, name)

    def ledger_notes(self, sessions: Iterable[LoggedSession]) -> list[Note]:
        """All that bears on the period and is not about one session's own content."""
        if reason := self.source.unchecked.get(self.member):
            return [Note("INCOMPLETE", "unchecked", "", reason)]
        notes = [
            *witness.store_notes(self.index),
            *self._changes,
            *witness.deletions(self.index, self.ledger.sessions),
            *self._ledger_faults(),
            *self._refusals(),
            *self._prunings(),
        ]
        timely = [note for note, start, end in notes if self.source.covers(start, end)]
        return [self.source.settled(self.member, note) for note in (*timely, *self._silence())]

    def open_file(self, name: str) -> BinaryIO:
        if name not in self.copies:
            raise FileNotFoundError(name)
        copy = self.copies[name]
        return cast(BinaryIO, ExtentFile(self._reader, copy.extents, copy.readable))

    def file_size(self, name: str) -> int:
        return self.copies[name].readable if name in self.copies else 0

    def is_being_written(self, name: str, file: BinaryIO) -> bool:
        """By its stream's latest manifest."""
        return name in self.index.streams[self.copies[name].stream].running

    def _ledger_faults(self) -> Iterator[DatedNote]:
        for copy in self.index.ledgers:
            name = f"{place(self.index.streams[copy.stream])}/{LEDGER_NAME}"
            period = copy.first_shipped, copy.last_shipped
            if copy.fault:
                yield witness.failure("tampered", name, copy.fault, *period)
            for signer in sorted(copy.signers - self.trust.keys):
                yield witness.failure("untrusted", name, self.trust.why_not(signer), *period)

    def _refusals(self) -> Iterator[DatedNote]:
        for name, copy in self.copies.items():
            if copy.is_revoked:
                detail = "what its key signed after its revocation is refused"
                start = copy.latest or min(
                    each.start for each in self.source.revoked(self.member).values()
                )
                yield witness.failure("revoked", name, detail, start, copy.last_shipped)

    def _prunings(self) -> Iterator[DatedNote]:
        kept = []
        for name, start, end, calls, _ in self.pruned():
            if name not in self.copies:
                detail = (
                    f"it ended {minute(end)}, and was pruned but never shipped (calls: {calls})"
                )
                yield DatedNote(Note("INCOMPLETE", "pruned", name, detail), start, end)
            elif self.source.covers(start, end):
                kept.append(name)
        if kept:
            detail = "pruned on the laptop; the store keeps what was shipped"
            note = Note("VERIFIED", "pruned", first_of(kept), detail)
            yield DatedNote(note, "", END_OF_TIME)

    def _silence(self) -> Iterator[Note]:
        source, last = self.source, self.last_report
        keys, end = source.membership.keys[self.member], time_at(source.period_end())
        ended = {key for key, each in source.revoked(self.member).items() if each.start <= end}
        if keys and keys == ended:
            return  # One who had left by then is not expected to report.
        if not last:
            yield Note("INCOMPLETE", "silent", "", "has never reported")
        elif last < max(source.since, time_at(source.period_end() - SILENT_AFTER_SECONDS)):
            yield Note("INCOMPLETE", "silent", "", f"has not reported since {minute(last)}")


class StoredSession(LoggedSession):
    """Its `state` may also be `partial`, where the store lacks the rest for a known reason."""

    folder: MemberFolder

    def recall(self) -> None:
        """Find the state from what the index knows, with no reading."""
        copy = self.folder.copies.get(self.name)
        if copy and copy.checkpoint:
            self.log.resume(copy.checkpoint)
        self.check()

    def holders_of(self, seqs: Iterable[int]) -> list[str]:
        extents = [each for each in self.folder.copies[self.name].extents if each.lines]
        ends = [extent.lines for extent in extents]
        names = [self.folder.index.shipments[extent.shipment] for extent in extents]
        return [names[bisect_right(ends, seq)] for seq in seqs]

    def notes(self) -> list[Note]:
        return [self.folder.source.settled(self.folder.member, note) for note in super().notes()]

    def judge(self, entries: SessionEntries | None, is_running: bool) -> tuple[Status, str, str]:
        copy, index = self.folder.copies[self.name], self.folder.index
        if not (copy.checkpoint and copy.checkpoint.fault):
            stream = index.streams[copy.stream]
            lacks_end = bool(entries and entries.seal and not self.log.close)
            has_losses = stream.gaps or index.damaged or index.refused
            if copy.has_gap or copy.is_revoked or (lacks_end and has_losses):
                cause = "a revocation" if copy.is_revoked else "a lost or refused object"
                return "INCOMPLETE", "partial", f"it can be read only up to {cause}"
            if lacks_end and entries and entries.is_pruned:
                return "INCOMPLETE", "partial", "it was pruned before its end was shipped"
            if not entries and not self.is_from_go and (stream.is_partial or has_losses):
                return "INCOMPLETE", "unlisted", "its ledger entry is not in the store"
        return super().judge(entries, is_running)

    def find_period(self) -> tuple[str, str]:
        copy, entries = self.folder.copies.get(self.name), self.entries
        if copy and copy.earliest and not (copy.has_gap or copy.sound < copy.readable):
            return copy.earliest, END_OF_TIME if self.is_running else copy.latest
        if entries:
            return entries.period or (entries.first.time, END_OF_TIME)
        if named := GO_NAME.fullmatch(self.name):
            return time_at(int(named[1]) / 1e9), copy.last_shipped if copy else END_OF_TIME
        return "", copy.last_shipped if copy else END_OF_TIME


def _ledger_entries(index: MemberIndex) -> dict[str, SessionEntries]:
    """Across all of a member's ledgers. What reached the store first is not overruled."""
    sessions: dict[str, SessionEntries] = {}
    for copy in sorted(index.ledgers, key=lambda each: each.arrived):
        for entry in copy.entries:
            first, last, seal = sessions.get(entry.file) or (entry, entry, None)
            if entry.type == "pruned":
                last = entry
            elif entry.type == "sealed" and not seal:
                last = seal = entry
            sessions[entry.file] = SessionEntries(first, last, seal)
    return sessions
