"""Appending to the ledger, the chain of a folder's sessions that many brokers share."""

import errno
import fcntl
import json
import os
import time
from _thread import allocate_lock
from collections.abc import Mapping
from hashlib import sha256

from receipts.format.keys import Key
from receipts.format.lines import LEDGER_DOMAIN, members, signed, unfinished
from receipts.platform import sync_data, write_all

LEDGER_NAME = "ledger.jsonl"
LEDGER_FORMAT = 1
LOCK_RETRY_SECONDS = 0.001
# Many entries' worth: all that a writer reads, however long the ledger is.
TAIL_BYTES = 8192
# A listener seals all its sessions at once. They queue here, rather than starve each other
# by polling for the file's lock.
_TURN = allocate_lock()


class LockedLedger:
    """The right to append. The kernel takes it back from a process that dies."""

    def __init__(self, folder: str, key: Key, patience: float) -> None:
        self._key = key
        flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW
        self._descriptor = os.open(os.path.join(folder, LEDGER_NAME), flags, 0o600)
        deadline = time.monotonic() + patience
        _TURN.acquire()
        try:
            self._lock(deadline)
            self._seq, self._prev = self._find_end()
        except OSError:
            self.release()
            raise

    def append(self, kind: str, fields: Mapping[str, object]) -> None:
        rest = members({"format": LEDGER_FORMAT, "pubkey": self._key.public_hex, **fields})
        line = signed(unfinished(kind, self._seq, self._prev, rest), LEDGER_DOMAIN, self._key)
        write_all(self._descriptor, line + b"\n")
        self._seq, self._prev = self._seq + 1, sha256(line).hexdigest()

    def release(self) -> None:
        # Closing is not enough while a child, forked by another thread, shares the descriptor.
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)
        finally:
            _TURN.release()
            os.close(self._descriptor)

    def _lock(self, deadline: float) -> None:
        while True:
            try:
                return fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise OSError(errno.EBUSY, "another process keeps it locked") from None
                time.sleep(LOCK_RETRY_SECONDS)

    def _find_end(self) -> tuple[int, str]:
        """The next entry's seq and prev. What a crash left of an entry is dropped."""
        start = max(0, os.fstat(self._descriptor).st_size - TAIL_BYTES)
        tail = os.pread(self._descriptor, TAIL_BYTES, start)
        torn = tail.rpartition(b"\n")[2]
        whole = tail if _seq_of(torn) is not None else tail[: len(tail) - len(torn)]
        whole = whole.rstrip(b"\r\n")
        last = whole.rpartition(b"\n")[2].removeprefix(b"\xef\xbb\xbf")
        seq = _seq_of(last) if whole or start else -1
        if seq is None:
            raise OSError(errno.EBADMSG, "its last line is damaged")
        if tail[len(whole) :] not in ((b"\n", b"\r\n") if whole else (b"",)):
            os.ftruncate(self._descriptor, start + len(whole))
            write_all(self._descriptor, b"\n" if whole else b"")
        return seq + 1, sha256(last).hexdigest() if whole else ""


def sync_ledger(folder: str) -> None:
    """Done without the lock, so that no broker waits for another's disk."""
    descriptor = os.open(os.path.join(folder, LEDGER_NAME), os.O_RDWR)
    try:
        sync_data(descriptor)
    finally:
        os.close(descriptor)


def _seq_of(line: bytes) -> int | None:
    try:
        seq = json.loads(line)["seq"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return seq if isinstance(seq, int) else None
