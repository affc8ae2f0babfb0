"""The file in which an agent's brokers note what it has read. It only grows, up to a limit.

After the version line and the key come records: a header, the source as JSON, and fingerprints.
It is not synced, since the agent does not outlive the machine.
"""

import json
import os
import struct
import zlib
from _thread import RLock
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache, partial
from io import FileIO
from typing import NamedTuple, Protocol

from broker.guard.fingerprints import SIZE, Fingerprinter
from broker.guard.limits import MAX_CACHED, MAX_STATE_BYTES
from broker.guard.lookup import FingerprintIndex

_VERSION = b"herkos guard 1\n"
_KEY_SIZE = 32
_START = len(_VERSION) + _KEY_SIZE
_HEADER = struct.Struct("<III")  # The checksum of both parts, then their sizes.


class AgentFolder(Protocol):
    @property
    def folder(self) -> str: ...

    def lock(self) -> AbstractContextManager[None]: ...


class Source(NamedTuple):
    """A result that was read or, if `is_own`, the arguments that the agent wrote."""

    server: str
    tool: str
    session: str
    seq: int | None
    time: int
    is_own: bool = False
    suspicion: str = ""
    is_secret_file: bool = False
    place: str = ""  # Fingerprints in hex, with spaces between.
    container: str = ""
    secret_sizes: int = 0  # A bit for each length that a piece of a secret has.
    is_shown_code: bool = False  # From the `context` server.
    launch: str = ""  # A fingerprint of the server's launch line.
    # Its fingerprints start with this many bytes of windows, and facts follow. None if they mix.
    windows_size: int | None = None


class StateUnreadable(Exception):
    """Its text is the cause."""


class Store:
    def __init__(self, join: Callable[[], AgentFolder]) -> None:
        self._join = join
        self._lock = RLock()  # A listener's sessions, and large results, have threads of their own.
        self._agent: AgentFolder | None = None
        self._path = ""
        self._stamp: tuple[int, ...] = ()
        self._opening = b""
        self._fingerprinter: Fingerprinter | None = None
        self._has_missed = False
        self._end = _START
        self._sources: list[bytes] = []
        # Apart, since most calls look up a few facts, and text has far more fingerprints.
        self.facts, self.windows = FingerprintIndex(), FingerprintIndex()
        self.latest: Source | None = None
        self.latest_suspect: Source | None = None
        self.secret_sizes = 0
        self.has_secret_file = False
        with suppress(StateUnreadable), self._opened():
            pass

    @property
    def folder(self) -> str:
        return self._agent.folder if self._agent else ""

    @property
    def is_full(self) -> bool:
        return self._end >= MAX_STATE_BYTES

    @property
    def fingerprinter(self) -> Fingerprinter:
        if self._fingerprinter is None:
            with self._opened():
                pass
        assert self._fingerprinter
        return self._fingerprinter

    def append(self, records: list[tuple[Source, bytes]]) -> None:
        """With no records, it only makes sure that the file is still there."""
        if not records and self._is_unchanged():
            return
        packed = [(json.dumps(source).encode(), fingerprints) for source, fingerprints in records]
        data = b"".join(_framed(*record) for record in packed)
        with self._opened() as file:
            size = file.seek(0, os.SEEK_END)
            if size >= MAX_STATE_BYTES:
                return
            if file.write(data) != len(data):
                raise StateUnreadable("the disk is full")
            if size == self._end and size + len(data) < MAX_STATE_BYTES:  # No need to read it back.
                for (source, _), record in zip(records, packed, strict=True):
                    self._take(source, *record)
                self._stamp = _stamp(os.fstat(file.fileno()))

    def note_miss(self) -> bool:
        """A result went unrecorded: spoil the file, so that every broker asks. False if in vain."""
        self._has_missed = True
        if self._agent:
            try:
                os.truncate(self._path, 0)
            except OSError:
                return not (os.path.isfile(self._path) and os.access(self._path, os.W_OK))
        return True

    def refresh(self) -> None:
        """Take in what any broker has added."""
        if self._is_unchanged():
            return
        with self._opened() as file:
            status = os.fstat(file.fileno())
            if status.st_size < self._end:
                raise StateUnreadable("it is damaged")
            file.seek(self._end)
            data, at = file.readall(), 0
            while at < len(data):
                packed_source, fingerprints = _unframed(data, at)
                at += self._take(_source(packed_source), packed_source, fingerprints)
            self._stamp = _stamp(status)

    def source(self, number: int) -> Source:
        return _source(self._sources[number])

    def _take(self, source: Source, packed_source: bytes, fingerprints: bytes) -> int:
        """Returns the size of the record."""
        number = len(self._sources)
        self._sources.append(packed_source)
        self.windows.add(number, fingerprints[: source.windows_size])
        self.facts.add(number, fingerprints[source.windows_size :])
        if not source.is_own:
            self.latest = source
            self.latest_suspect = source if source.suspicion else self.latest_suspect
            self.secret_sizes |= source.secret_sizes
            self.has_secret_file |= source.is_secret_file
        size = _HEADER.size + len(packed_source) + len(fingerprints)
        self._end += size
        return size

    def _is_unchanged(self) -> bool:
        try:
            return not self._has_missed and _stamp(os.stat(self._path)) == self._stamp
        except OSError:
            return False

    @contextmanager
    def _opened(self) -> Iterator[FileIO]:
        """Opened anew each time, so that a file that was removed or replaced is noticed."""
        try:
            if not os.path.exists(self._path):
                self._create()
            assert self._agent
            with self._lock, self._agent.lock(), FileIO(self._path, "r+") as file:
                opening = file.read(_START)
                self._adopt(opening)
                if self._has_missed or opening != self._opening or not opening:
                    if self._has_missed or self._opening:
                        file.truncate(0)  # A broker that started after the loss would not know.
                    raise StateUnreadable("it is damaged")
                yield file
        except OSError as error:
            raise StateUnreadable(error.strerror or str(error)) from error

    def _create(self) -> None:
        self._agent = self._join()
        self._path = os.path.join(self._agent.folder, "guard")
        with self._agent.lock():
            if not os.path.exists(self._path):
                # One that was lost comes back empty, which no broker takes for a fresh start.
                opening = b"" if self._opening else _VERSION + os.urandom(_KEY_SIZE)
                with open(self._path, "xb", opener=partial(os.open, mode=0o600)) as file:
                    file.write(opening)

    def _adopt(self, opening: bytes) -> None:
        if not self._opening and len(opening) == _START and opening.startswith(_VERSION):
            self._opening, self._fingerprinter = opening, Fingerprinter(opening[-_KEY_SIZE:])


@lru_cache(maxsize=MAX_CACHED)
def _source(packed: bytes) -> Source:
    return Source(*json.loads(packed.decode()))


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_ctime_ns


def _framed(packed_source: bytes, fingerprints: bytes) -> bytes:
    # What is cut here fills the file, and a full file makes the guard ask.
    fingerprints = fingerprints[: (MAX_STATE_BYTES // SIZE + 1) * SIZE]
    checksum = zlib.crc32(fingerprints, zlib.crc32(packed_source))
    header = _HEADER.pack(checksum, len(packed_source), len(fingerprints))
    return header + packed_source + fingerprints


def _unframed(data: bytes, at: int) -> tuple[bytes, bytes]:
    with suppress(struct.error):
        checksum, source_size, size = _HEADER.unpack_from(data, at)
        middle = at + _HEADER.size + source_size
        source, fingerprints = data[at + _HEADER.size : middle], data[middle : middle + size]
        is_whole = source and middle + size <= len(data)
        if is_whole and zlib.crc32(fingerprints, zlib.crc32(source)) == checksum:
            return source, fingerprints
    raise StateUnreadable("it is damaged")
