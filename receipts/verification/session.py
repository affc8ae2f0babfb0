"""One session of a folder: its log, held against what the ledger says of it."""

import fcntl
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, BinaryIO

from receipts.format.records import Record, time_text
from receipts.verification.go_log import GoChain
from receipts.verification.ledger_reader import Listing
from receipts.verification.log_reader import LogReader
from receipts.verification.verdict import Note, Status
from receipts.writing.log import DRAFT_SUFFIX

if TYPE_CHECKING:
    from receipts.verification.folder import Folder

PEEK_BYTES = 4096
_TIME = re.compile(rb'^\{"type":"\w+","seq":\d+,"prev":"\w*","time":"([-\d:.T]+Z)"', re.MULTILINE)
_GO_NAME = re.compile(r"(\d{19})\.jsonl")


class Session:
    """`state` is sealed, running, unsealed, unlisted, tampered, replaced, missing or unreadable."""

    def __init__(self, folder: "Folder", name: str) -> None:
        self.name = name
        self.log = LogReader(Record)
        self.state, self._detail = "unread", ""
        self._status: Status = "FAILED"
        self._folder = folder
        listing = self.listing
        if listing and listing.first.type == "opened" and listing.last.type == "sealed":
            self.began, self.ended = listing.first.time, listing.last.time
        else:
            self.began, self.ended = self._peek_times(listing.first.time if listing else "")

    @property
    def listing(self) -> Listing | None:
        return self._folder.ledger.listings.get(self.name)

    @property
    def path(self) -> str | None:
        """Where the log is now. Its broker may rename it from a draft while we look."""
        final = os.path.join(self._folder.path, os.path.basename(self.name))
        return next(filter(os.path.isfile, (final, final + DRAFT_SUFFIX, final)), None)

    @property
    def is_from_go(self) -> bool:
        return self.log.open is not None and self.log.open.format == 1

    @property
    def is_foreign(self) -> bool:
        """Once read: it is not listed, and does not begin as a log of either format."""
        return not (self.listing or self.log.open or isinstance(self.log.chain, GoChain))

    @property
    def is_trusted(self) -> bool:
        return self.log.open is not None and self._folder.trust.accepts(self.log.chain.pubkey)

    @property
    def is_running(self) -> bool:
        try:
            with self._open() as file:
                return _is_locked(file)
        except OSError:
            return False

    def read(self) -> Iterator[list[Record]]:
        """What is new in the log, as `LogReader.read` gives it. At the end, sets `state`."""
        listing = self.listing
        try:
            with self._open() as file:
                is_running = _is_locked(file)
                file.seek(self.log.blocks.offset)
                yield from self.log.read(file)
        except FileNotFoundError:
            self._status, self.state, self._detail = "FAILED", "missing", "the file is gone"
        except OSError as error:
            self._status, self.state, self._detail = "FAILED", "unreadable", str(error.strerror)
        else:
            if self.log.close and listing and listing.last.type == "opened":
                self._folder.refresh()  # It may have been sealed since the ledger was read.
                listing = self.listing
            self._status, self.state, self._detail = self._judge(listing, is_running)

    def check(self) -> None:
        for _ in self.read():
            pass

    def notes(self) -> list[Note]:
        notes = []
        if self.log.open and not self.is_trusted:
            detail = self._folder.trust.why_not(self.log.chain.pubkey)
            notes.append(Note("FAILED", "untrusted", self.name, detail))
        if self._detail:
            kind = "outside-ledger" if self.state == "sealed" else self.state
            notes.append(Note(self._status, kind, self.name, self._detail))
        return notes

    def _judge(self, listing: Listing | None, is_running: bool) -> tuple[Status, str, str]:
        log = self.log
        if listing and log.open and log.chain.opening != listing.first.opening:
            return "FAILED", "replaced", "not the log that the ledger lists under this name"
        if self.is_foreign:
            return (
                "FAILED",
                "unlisted",
                f"not a herkos log ({log.fault}): move it out of the folder",
            )
        if log.fault:
            return "FAILED", "tampered", str(log.fault)
        if listing and listing.last.tip not in ("", log.chain.tip):
            if log.close:
                return "FAILED", "replaced", "its tip is not the one that the ledger sealed"
            return "FAILED", "tampered", "cut short: the ledger says that it was sealed"
        could_not_list = log.close is not None and not log.close.ledger
        if not listing and not self.is_from_go:
            if could_not_list:
                return "INCOMPLETE", "unlisted", "its broker could not write to the ledger"
            return "FAILED", "unlisted", "the ledger does not list it"
        lacks_seal = listing is not None and listing.last.type == "opened" and not could_not_list
        if is_running and (lacks_seal or not log.close):
            return "INCOMPLETE", "running", "its broker is still at work"
        if not log.close:
            return "INCOMPLETE", "unsealed", f"{log.why_unsealed}: killed or cut short"
        if lacks_seal:
            return "INCOMPLETE", "unsealed", "the log is whole, but the ledger lacks its seal"
        remark = "the Go original's log: its deletion would not show" if self.is_from_go else ""
        return "VERIFIED", "sealed", remark

    def _open(self) -> BinaryIO:
        try:
            return open(self.path or "", "rb")
        except FileNotFoundError:  # It was a draft a moment ago.
            return open(self.path or "", "rb")

    def _peek_times(self, fallback: str) -> tuple[str, str]:
        """Unchecked, and only for choosing and ordering what to read."""
        try:
            with self._open() as file:
                status = os.fstat(file.fileno())
                head = file.read(PEEK_BYTES).removeprefix(b"\xef\xbb\xbf")
                file.seek(max(0, status.st_size - PEEK_BYTES))
                first, last = _TIME.match(head), _TIME.findall(file.read())
        except OSError:
            return fallback, fallback
        # The Go original's records have no time, but it names a file by the time of opening.
        modified = time_text(datetime.fromtimestamp(status.st_mtime, UTC))
        named = _GO_NAME.fullmatch(self.name)
        began = time_text(datetime.fromtimestamp(int(named[1]) / 1e9, UTC)) if named else modified
        return first[1].decode() if first else began, max(last).decode() if last else modified


def _is_locked(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        fcntl.flock(file, fcntl.LOCK_UN)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
