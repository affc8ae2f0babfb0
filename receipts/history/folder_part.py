"""Opening only the part of a log folder that a question is about.

The catalog only chooses: the ledger's entries and the logs that a view shows are checked anew.
"""

import io
import os
from collections import deque
from contextlib import suppress
from itertools import chain
from typing import BinaryIO

from receipts.files import file_stamp, load_cached, save_cached, short_hash
from receipts.format.lines import LEDGER_FORMAT
from receipts.format.records import LedgerEntry, LogRecord
from receipts.history.catalog import CATALOG_FORMAT, Catalog, Mark, Survey, may_hold
from receipts.history.filters import CallFilter
from receipts.limits import DORMANT_LOGS_PER_POLL, LEDGER_STRETCH_BYTES, MAX_LINE
from receipts.verification.chain import LineChain
from receipts.verification.folder import LogFolder
from receipts.verification.ledger_reader import Ledger
from receipts.verification.log_reader import LogReader
from receipts.verification.session import END_OF_TIME
from receipts.verification.trust import TrustedKeys


class _Mismatch(Exception):
    """The ledger is not the one that the catalog describes, or has a line that needs a finding."""


class FolderPart(LogFolder):
    """A log folder without the sessions that cannot hold what is wanted."""

    def __init__(self, path: str, trust: TrustedKeys, wanted: CallFilter, cache_root: str) -> None:
        self._wanted = wanted
        identity = "\n".join([os.path.realpath(path), *sorted(trust.keys)])
        self._cache = os.path.join(cache_root, short_hash(identity))
        self._catalog = Catalog()
        self._has_news = False
        self._dormant: deque[str] = deque()
        super().__init__(path, trust)

    def refresh(self) -> None:
        """Also takes in a log that was left out and has grown, as in a folder that is synced."""
        for _ in range(min(len(self._dormant), DORMANT_LOGS_PER_POLL)):
            name = self._dormant.popleft()
            if self._stamp_of(name) == self._catalog.surveys[name].stamp:
                self._dormant.append(name)
            else:
                self.left_out.discard(name)
                self._ledger_size = -1
        super().refresh()

    def unsealed_left_out(self) -> dict[str, str]:
        surveys = {name: self._catalog.surveys[name] for name in self._dormant}
        return {
            name: survey.began
            for name, survey in surveys.items()
            if not survey.is_closed
            and (not survey.own_chat or self._wanted.wants_chat(survey.own_chat))
        }

    def _read_ledger(self, file: BinaryIO) -> Ledger:
        """Through the kept catalog, else through a new one, else all of it with its findings."""
        kept = load_cached(self._cache, Catalog)
        usable = [kept] if kept and kept.format == CATALOG_FORMAT else []
        for self._catalog in [*usable, Catalog()]:
            with suppress(_Mismatch):
                return self._read_part(file)
        self.left_out, self._dormant = set(), deque()
        file.seek(0)
        return super()._read_ledger(file)

    def _read_part(self, file: BinaryIO) -> Ledger:
        catalog, self._has_news = self._catalog, False
        for rotations in catalog.rotations:
            self.trust.learn(rotations)
        self._catch_up(file)
        expected = catalog.expected_files()
        chosen = self._choose(missing=expected - self._files)
        stretches = {number for name in chosen for number in catalog.sessions[name].stretches}
        if self._has_news:
            catalog.shelve()
            save_cached(self._cache, catalog)

        ledger = Ledger(io.BytesIO(), self.trust)
        for number in sorted(stretches):
            for entry in self._reread(file, number):
                if entry.file in chosen:
                    ledger.add(entry)
        ledger.resume(*catalog.marks[-1])
        ledger.read(file)
        expected -= chosen
        self.left_out = expected
        return ledger

    def _catch_up(self, file: BinaryIO) -> None:
        """Add the ledger's new lines to the catalog."""
        catalog, marks = self._catalog, self._catalog.marks
        if isinstance(file, io.BytesIO):
            raise _Mismatch  # The folder has no ledger.
        status = os.fstat(file.fileno())
        if file_stamp(status) == catalog.ledger_stamp:
            return
        known = len(marks)
        if marks:
            if status.st_size <= catalog.ledger_size:
                raise _Mismatch  # It was changed, and not by appending.
            self._reread(file, len(marks) - 2)
            marks.pop()  # The last stretch may be short, so it is taken again with what follows.
        else:
            marks.append(Mark(0, LineChain(LedgerEntry).position()))
        while data := _next_stretch(file, marks[-1].offset):
            entries, end = _checked(data, marks[-1])
            for entry in entries:
                self._enter(entry, len(marks) - 1)
            marks.append(end)
        if len(marks) == 1:
            raise _Mismatch
        catalog.ledger_size, catalog.ledger_stamp = status.st_size, file_stamp(status)
        self._has_news = len(marks) > known  # To take one stretch again costs less than to save.

    def _reread(self, file: BinaryIO, stretch: int) -> list[LedgerEntry]:
        start, end = self._catalog.marks[stretch : stretch + 2]
        file.seek(start.offset)
        entries, found = _checked(file.read(end.offset - start.offset), start)
        if found != end:
            raise _Mismatch
        return entries

    def _enter(self, entry: LedgerEntry, stretch: int) -> None:
        catalog = self._catalog
        if entry.rotations and entry.rotations not in catalog.rotations:
            catalog.rotations.append(entry.rotations)
            self.trust.learn(entry.rotations)
        if entry.format != LEDGER_FORMAT or not self.trust.accepts(entry.pubkey):
            raise _Mismatch
        catalog.enter(entry, stretch)

    def _choose(self, missing: set[str]) -> set[str]:
        """The sessions that may hold what is wanted, and those whose file is missing."""
        catalog, wanted = self._catalog, self._wanted
        catalog.unshelve(
            [
                shelf
                for shelf in catalog.shelves
                if may_hold(wanted, shelf, shelf.names)
                or (missing and not missing.isdisjoint(shelf.names.split("\n")))
            ]
        )
        chosen, self._dormant = set(missing), deque()
        for name, listing in catalog.sessions.items():
            if listing.ended == END_OF_TIME and self._is_dormant(name):
                self._dormant.append(name)
            elif may_hold(wanted, listing, name):
                chosen.add(name)
        return chosen

    def _is_dormant(self, name: str) -> bool:
        """Whether a session with no seal has ended, and its log holds nothing that is wanted."""
        surveys = self._catalog.surveys
        survey = surveys.get(name)
        if survey is None or survey.stamp != self._stamp_of(name):
            survey = self._survey(name)
            if survey is None:
                return False
            surveys[name], self._has_news = survey, True
        return not may_hold(self._wanted, survey, name)

    def _survey(self, name: str) -> Survey | None:
        """Read a log for its times and chats. None if it is still written, or fails its check."""
        log, stamp = LogReader(LogRecord), self._stamp_of(name)
        earliest, latest, chats = END_OF_TIME, "", set()
        try:
            with self.open_file(name) as file:
                if self.is_being_written(name, file):
                    return None
                for record in chain.from_iterable(log.read(file)):
                    earliest, latest = min(earliest, record.time), max(latest, record.time)
                    chats.add(str(record.chat or ""))
        except OSError:
            return None
        if log.fault or not log.open or not self.trust.accepts(log.chain.pubkey):
            return None
        own_chat = str(log.open.chat or "")
        return Survey(stamp, earliest, latest, "\n".join(chats), log.close is not None, own_chat)

    def _stamp_of(self, name: str) -> str:
        try:
            return file_stamp(os.stat(f"{self.path}/{name}"))
        except (OSError, ValueError):
            return ""


def _next_stretch(file: BinaryIO, offset: int) -> bytes:
    """Whole lines only, as a broker may be writing the last."""
    file.seek(offset)
    data = file.read(LEDGER_STRETCH_BYTES) + file.readline(MAX_LINE)
    return data[: data.rfind(b"\n") + 1]


def _checked(data: bytes, start: Mark) -> tuple[list[LedgerEntry], Mark]:
    """The entries in some whole lines, and the mark after them."""
    *lines, rest = data.split(b"\n")
    if rest or not lines:
        raise _Mismatch
    entries_chain = LineChain(LedgerEntry)
    entries_chain.resume(start.position)
    entries = entries_chain.check(lines)
    if entries_chain.fault:
        raise _Mismatch
    return entries, Mark(start.offset + len(data), entries_chain.position())
