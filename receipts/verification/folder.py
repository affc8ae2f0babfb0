"""A log folder: its ledger, its sessions and the verdict on all of them."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from receipts.errors import ReceiptsError
from receipts.files import settled_stamp
from receipts.format.lines import DRAFT_SUFFIX, LEDGER_NAME
from receipts.limits import MAX_FOLDER_DEPTH
from receipts.platform import lock, open_file, unlock
from receipts.verification.ledger_reader import Ledger
from receipts.verification.session import GO_NAME, LoggedSession, session_id
from receipts.verification.trust import TrustedKeys
from receipts.verification.verdict import Note, Status, Verdict, tip_not_found, verdict_from_notes

_LOG_NAME = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{32}\.jsonl")
_PRUNED_SOUND = ("sealed", "unsealed", "")


class PrunedSession(NamedTuple):
    """Of one that was never sealed, `ended` is the time of its pruning."""

    name: str
    began: str
    ended: str
    calls: int
    state: str


class LogFolder:
    """Safe to read while brokers write: files are listed, then the ledger is read, then logs.

    To read logs from elsewhere than a disk, override `refresh` and the methods from `open_file` on.
    """

    member: str | None = None  # Whose it is, in a team's store.

    def __init__(self, path: str, trust: TrustedKeys, sought_tip: str | None = None) -> None:
        self.path, self.trust, self._sought_tip = path, trust, sought_tip
        self.version = 0  # It grows whenever `refresh` finds something new.
        self.left_out: set[str] = set()  # Logs that are here, and that `names` does not give.
        self._files: set[str] = set()
        self._other_names: list[str] = []
        self._folder_stamp: str | None = None
        self._ledger_size = -1
        self.refresh()

    def refresh(self) -> None:
        """Take in new files and ledger entries. With none, it costs the same in any folder."""
        stamp = settled_stamp(self.path)
        if stamp is None or stamp != self._folder_stamp:
            files = self._list_logs()
            self.version += files != self._files
            self._files, self._folder_stamp = files, stamp
        size = self.file_size(LEDGER_NAME)
        if size != self._ledger_size:
            with self.open_file(LEDGER_NAME) if size else io.BytesIO() as file:
                if not (0 < self._ledger_size < size and self._read_on(file)):
                    file.seek(0)
                    self.ledger = self._read_ledger(file)
            self._ledger_size = size
            self.version += 1

    def _read_ledger(self, file: BinaryIO) -> Ledger:
        return Ledger(file, self.trust, self._sought_tip)

    def _read_on(self, file: BinaryIO) -> bool:
        """Read the ledger's new lines. False if they do not continue the earlier ones."""
        if self.ledger.fault or self.ledger.blocks.torn:
            return False
        self.ledger.read(file)
        return not (self.ledger.fault or self.ledger.blocks.torn)

    @property
    def label(self) -> str:
        """What to call it beside other folders."""
        return self.member or self.path

    @property
    def is_empty(self) -> bool:
        return not (self._ledger_size or self.names())

    def names(self) -> list[str]:
        """The sessions that are here or should be."""
        expected = {name for name, each in self.ledger.sessions.items() if not each.is_pruned}
        return sorted(((self._files - self.left_out) | expected) - {LEDGER_NAME})

    def is_missing(self, name: str) -> bool:
        return name not in self._files

    def names_by_id(self) -> dict[str, str]:
        """The name of each log that is here, by its session's id."""
        return {session_id(name): name for name in self._files}

    def unsealed_left_out(self) -> dict[str, str]:
        """Those in `left_out` whose end may have been cut off, and when each began."""
        return {}

    def sessions(self) -> list[LoggedSession]:
        """Not yet read, in the order in which they began."""
        return sorted(map(self.session, self.names()), key=lambda session: session.began)

    def session(self, name: str) -> LoggedSession:
        return LoggedSession(self, name)

    def pruned(self) -> list[PrunedSession]:
        return [
            PrunedSession(
                name,
                *(each.period or (each.opened_at, each.last.time)),
                each.last.calls or 0,
                each.last.state,
            )
            for name, each in self.ledger.sessions.items()
            if each.is_pruned
        ]

    def ledger_notes(self, sessions: Iterable[LoggedSession]) -> list[Note]:
        if self.ledger.chain.length or self.ledger.fault:
            return [*self.ledger.notes(LEDGER_NAME), *self._notes_on_forced_pruning()]
        if all(session.is_from_go for session in sessions):
            return [Note("INCOMPLETE", "no-ledger", LEDGER_NAME, "a deleted log would not show")]
        return [Note("FAILED", "missing", LEDGER_NAME, "the ledger is gone or empty")]

    def verdict(self, sessions: Iterable[LoggedSession], more: Iterable[Note] = ()) -> Verdict:
        """The verdict on the ledger and these sessions. Each is read if need be, and let go."""
        notes: list[Note] = []
        count = calls = denied = missing = 0
        of_ours: list[LoggedSession] = []
        for session in sessions:
            if session.state == "unread":
                session.check()
            if session.state == "pruned":
                continue
            notes += session.notes()
            count += 1
            calls += session.log.calls
            denied += session.log.denied
            missing += session.missing_calls or 0
            if not (of_ours or session.is_from_go):
                of_ours.append(session)  # One is enough to show that there should be a ledger.
        if not count and not self._ledger_size:
            return Verdict("FAILED", "folder", {}, "it holds no ledger and no logs")
        notes[:0] = self.ledger_notes(of_ours)
        facts: dict[str, str | int] = {"sessions": count, "calls": calls, "denied": denied}
        if missing:
            facts["missing_calls"] = missing
        if pruned := len(self.pruned()):
            facts["pruned"] = pruned
        if self.ledger.chain.tip and not self.ledger.fault:
            facts["tip"] = self.ledger.chain.tip
        verdict = verdict_from_notes(facts, [*notes, *more])
        if not self.ledger.has_sought_tip:
            return tip_not_found("folder", facts)._replace(notes=verdict.notes)
        return verdict

    def _notes_on_forced_pruning(self) -> Iterator[Note]:
        """Pruning settles a log that was deleted by hand, but not one that failed its check."""
        for session in self.pruned():
            if session.state not in _PRUNED_SOUND:
                status: Status = "VERIFIED" if session.state == "missing" else "INCOMPLETE"
                detail = f"it was found {session.state}, and pruned with --force"
                yield Note(status, "force-pruned", session.name, detail)

    def locate(self, name: str) -> str:
        """Where a log is now. Its broker may rename it from a draft while we look."""
        final = os.path.join(self.path, os.path.basename(name))
        for path in (final, final + DRAFT_SUFFIX, final):
            if os.path.isfile(path):
                return path
        raise FileNotFoundError(final)

    def inner_folders(self) -> Iterator[str]:
        """The log folders inside this one, which may collect a team's."""
        return _folders_below(self.path, self._other_names, MAX_FOLDER_DEPTH)

    def _list_logs(self) -> set[str]:
        if not os.path.isdir(self.path):
            raise ReceiptsError(f"there is no log folder {self.path}; name yours with --receipts")
        names = os.listdir(self.path)
        self._other_names = _not_logs(names)
        logs = set(names)
        logs.difference_update(self._other_names)
        return logs

    def open_file(self, name: str) -> BinaryIO:
        try:
            return open(self.locate(name), "rb", opener=open_file)
        except FileNotFoundError:  # It was a draft a moment ago.
            return open(self.locate(name), "rb", opener=open_file)

    def file_size(self, name: str) -> int:
        """0 for a file that is not there."""
        try:
            return os.path.getsize(self.locate(name))
        except FileNotFoundError:
            return 0

    def is_being_written(self, name: str, file: BinaryIO) -> bool:
        return has_broker(file)


def has_broker(log: BinaryIO) -> bool:
    with suppress(OSError):  # A file system without locks.
        if not lock(log.fileno(), shared=True, wait=False):
            return True
        unlock(log.fileno())
    return False


def is_named_as_a_log(name: str) -> bool:
    """As a broker names one, ours or the Go original's."""
    return bool(_LOG_NAME.fullmatch(name) or GO_NAME.fullmatch(name))


def _not_logs(names: list[str]) -> list[str]:
    """A copy made on macOS may have `._NAME` beside each file, with its attributes."""
    return [name for name in names if not name.endswith(".jsonl") or name.startswith("._")]


def _folders_below(path: str, candidates: list[str], depth: int) -> Iterator[str]:
    for name in sorted(candidates) if depth else ():
        folder = os.path.join(path, name)
        if not os.path.isdir(folder):
            continue
        try:
            names = os.listdir(folder)
        except PermissionError:
            continue  # Such as lost+found.
        if LEDGER_NAME in names or any(map(is_named_as_a_log, names)):
            yield folder
        yield from _folders_below(folder, _not_logs(names), depth - 1)


def verify_folder(path: str, trust: TrustedKeys, tip: str | None) -> Verdict:
    folder = LogFolder(path, trust, tip)
    verdict = folder.verdict(folder.session(name).check_only() for name in folder.names())
    if folder.is_empty and (inner := next(folder.inner_folders(), None)):
        hint = f", only other log folders such as {inner}: name each with --file"
        return verdict._replace(reason=verdict.reason + hint)
    return verdict
