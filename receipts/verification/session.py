"""One session of a folder: its log, compared with what the ledger says of it."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, cast

from receipts.format.records import ChainRecord, LogRecord, time_at
from receipts.verification.go_log import GoChain
from receipts.verification.ledger_reader import SessionEntries
from receipts.verification.log_reader import LogReader
from receipts.verification.verdict import Note, Status

if TYPE_CHECKING:
    from receipts.verification.folder import LogFolder

END_OF_TIME = "9999"
DAMAGED_STATES = ("tampered", "replaced", "missing", "unreadable")
GO_NAME = re.compile(r"(\d{19})\.jsonl")
_OPENING_BYTES = 128
_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\{"type":"open","seq":0,"prev":"","time":"([-\d:.T]+Z)"')


def session_id(name: str) -> str:
    """The id in the name of a log."""
    return name.removesuffix(".jsonl").rpartition("-")[2]


class LoggedSession:
    """Once read, `state` is sealed, running, unsealed, unlisted, pruned or in DAMAGED_STATES.

    `began` and `ended` only choose and order what to read. Where nothing short of reading the log
    shows its latest time, `ended` is END_OF_TIME.
    """

    def __init__(self, folder: "LogFolder", name: str) -> None:
        self.folder, self.name, self.member = folder, name, folder.member
        self.log = LogReader(LogRecord)
        self.state, self._detail = "unread", ""
        self._status: Status = "FAILED"
        self._unsigned: list[LogRecord] = []
        self.began, self.ended = self.find_period()

    @property
    def entries(self) -> SessionEntries | None:
        return self.folder.ledger.sessions.get(self.name)

    @property
    def chats(self) -> list[str] | None:
        """The chats that it served, by its seal. None where only reading it can tell."""
        seal = self.entries and self.entries.seal
        return seal.known_chats if seal else None

    @property
    def is_from_go(self) -> bool:
        return self.log.open is not None and self.log.open.format == 1

    @property
    def is_foreign(self) -> bool:
        """Once read: it is not listed, and does not begin as a log of either format."""
        return not (self.entries or self.log.open or isinstance(self.log.chain, GoChain))

    @property
    def is_trusted(self) -> bool:
        return self.log.open is not None and self.folder.trust.accepts(self.log.chain.pubkey)

    @property
    def is_damaged(self) -> bool:
        return self.state in DAMAGED_STATES

    @property
    def is_running(self) -> bool:
        try:
            with self.folder.open_file(self.name) as file:
                return self.folder.is_being_written(self.name, file)
        except OSError:
            return False

    @property
    def missing_calls(self) -> int | None:
        """Once read: how many of its calls are lost to damage, or None if no seal says."""
        if not self.is_damaged:
            return 0
        seal = self.entries and self.entries.seal
        if not seal or seal.calls is None:
            return None
        return seal.calls if self.state == "replaced" else max(0, seal.calls - self.log.calls)

    @property
    def is_finished(self) -> bool:
        """Whether no later `read` can find anything."""
        return bool(self.log.fault) or self.state in ("sealed", "pruned")

    @property
    def has_unread(self) -> bool:
        """Whether another `read` may find more, or a new state."""
        if self.is_finished:
            return False
        if self.state in ("unread", "running"):
            return True
        return self.folder.file_size(self.name) > self.log.blocks.offset

    def read(self) -> Iterator[list[LogRecord]]:
        """What is new in the log, as `LogReader.read` gives it. At the end, sets `state`."""
        try:
            with self.folder.open_file(self.name) as file:
                is_running = self.folder.is_being_written(self.name, file)
                file.seek(self.log.blocks.offset)
                entries = self.entries
                yield from self.log.read(file)
        except FileNotFoundError:
            self.folder.refresh()  # It may have been pruned since the ledger was read.
            if self.entries and self.entries.is_pruned:
                self._status, self.state, self._detail = "VERIFIED", "pruned", ""
            else:
                self._status, self.state, self._detail = "FAILED", "missing", "the file is gone"
        except OSError as error:
            self._status, self.state, self._detail = "FAILED", "unreadable", str(error.strerror)
        else:
            if self.log.close and entries and entries.last.type == "opened":
                self.folder.refresh()  # It may have been sealed since the ledger was read.
                entries = self.entries
            if self.log.open:
                self.folder.trust.learn(self.log.open.rotations)
            self._status, self.state, self._detail = self.judge(entries, is_running)

    def read_signed(self) -> Iterator[list[LogRecord]]:
        """As `read`, but each record is held back until a signature vouches for it."""
        for records in self.read():
            self._unsigned += records
            count = len(self._unsigned) - (self.log.chain.length - self.log.chain.vouched)
            signed = self._unsigned[:count]
            del self._unsigned[:count]
            yield signed

    def check(self) -> None:
        for _ in self.read():
            pass

    def check_only(self) -> "LoggedSession":
        """A quicker first `check`, whose records have only the members that a verdict needs."""
        self.log = cast(LogReader[LogRecord], LogReader(ChainRecord))
        self.check()
        return self

    def holders_of(self, seqs: Iterable[int]) -> list[str]:
        """For each record, the file or object in which its line can be found."""
        return [self.name for _ in seqs]

    def notes(self) -> list[Note]:
        notes = []
        if self.log.open and not self.is_trusted:
            detail = self.folder.trust.why_not(self.log.chain.pubkey)
            notes.append(Note("FAILED", "untrusted", self.name, detail))
        if self._detail:
            kind = "outside-ledger" if self.state == "sealed" else self.state
            notes.append(Note(self._status, kind, self.name, self._detail))
        return notes

    def judge(self, entries: SessionEntries | None, is_running: bool) -> tuple[Status, str, str]:
        log = self.log
        if entries and log.open and log.chain.opening != entries.first.opening:
            return "FAILED", "replaced", "not the log that the ledger lists under this name"
        if self.is_foreign:
            detail = f"not a herkos log ({log.fault}): move it out of the folder"
            return "FAILED", "unlisted", detail
        if log.fault:
            return "FAILED", "tampered", str(log.fault)
        if entries and entries.last.tip not in ("", log.chain.tip):
            if log.close:
                return "FAILED", "replaced", "its tip is not the one that the ledger sealed"
            return "FAILED", "tampered", "cut short: the ledger says that it was sealed"
        could_not_list = log.close is not None and not log.close.ledger
        if not entries and not self.is_from_go:
            if could_not_list:
                return "INCOMPLETE", "unlisted", "its broker could not write to the ledger"
            return "FAILED", "unlisted", "the ledger does not list it"
        lacks_seal = entries is not None and entries.last.type == "opened" and not could_not_list
        if is_running and (lacks_seal or not log.close):
            return "INCOMPLETE", "running", "its broker is still at work"
        if not log.close:
            return "INCOMPLETE", "unsealed", f"{log.why_unsealed}: {log.likely_ending}"
        if lacks_seal:
            return "INCOMPLETE", "unsealed", "the log is whole, but the ledger lacks its seal"
        remark = "the Go original's log: its deletion would not show" if self.is_from_go else ""
        return "VERIFIED", "sealed", remark

    def find_period(self) -> tuple[str, str]:
        if entries := self.entries:
            return entries.period or (entries.first.time, END_OF_TIME)
        try:
            with self.folder.open_file(self.name) as file:
                if opening := _OPENING.match(file.read(_OPENING_BYTES)):
                    return opening[1].decode(), END_OF_TIME
                modified = os.fstat(file.fileno()).st_mtime
        except OSError:
            return "", END_OF_TIME
        # The Go original's records have no time, but it names a file by the time of opening.
        named = GO_NAME.fullmatch(self.name)
        return time_at(int(named[1]) / 1e9 if named else modified), time_at(modified)
