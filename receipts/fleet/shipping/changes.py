"""Finding what is new in a log folder. Brokers go on writing, and none waits for this."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from receipts.fleet.shipment import HashedLines, Piece
from receipts.fleet.shipping.outbox import ShippedFile
from receipts.format.lines import DRAFT_SUFFIX, LEDGER_NAME
from receipts.limits import BLOCK_BYTES, MAX_LINE, PIECE_BYTES
from receipts.platform import lock, open_file, unlock

# Ours and the Go original's. Whatever else lies in the folder stays on the machine.
_LOG_NAME = re.compile(r"(\d{8}T\d{6}Z-[0-9a-f]{32}|\d{19})\.jsonl")

# A piece with its bytes, or the name of a file that is gone; and the file's state once shipped.
Change = tuple[Piece, bytes, ShippedFile] | str


class FolderChanges:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._compared: set[str] = set()  # Files that this process has held against their CRC.
        self.skipped: list[str] = []

    def since(self, shipped: dict[str, ShippedFile]) -> Iterator[Change]:
        """The caller enters each change in `shipped`. Only `stamp` and `running` are set here.

        The ledger is measured before the logs and shipped after them, so a seal never reaches
        the store ahead of its log, and a log is never gone before its `pruned` entry.
        """
        listed = self._names()
        ledger_size = self._size(LEDGER_NAME)
        later = self._names() - listed
        present = {name for name in listed if _LOG_NAME.fullmatch(name)}
        for name in later | listed - present:
            # A log that began just now, or a draft, belongs to this round if the ledger has it.
            final = name.removesuffix(DRAFT_SUFFIX)
            if _LOG_NAME.fullmatch(final) and (
                final in shipped or self._is_entered(final, shipped, ledger_size)
            ):
                present.add(final)
        present -= {name for name in present if not self._size(name)}
        self.skipped = sorted(
            name
            for name in listed
            if name.endswith(".jsonl") and name != LEDGER_NAME and not _LOG_NAME.fullmatch(name)
        )
        for name in sorted(present):
            yield from self._pieces(name, shipped, None)
        if ledger_size:
            present.add(LEDGER_NAME)
            yield from self._pieces(LEDGER_NAME, shipped, ledger_size)
        # One that went since the listing waits for the next round, and for its ledger entry.
        yield from sorted(
            n for n in shipped.keys() - present if n not in listed or self._is_empty(n)
        )

    def _pieces(
        self, name: str, shipped: dict[str, ShippedFile], limit: int | None
    ) -> Iterator[Change]:
        known = shipped.get(name, ShippedFile())
        with suppress(FileNotFoundError):
            if not known.running and known.stamp == _stamp(os.stat(self._path(name))):
                return
            with open(self._path(name), "rb", opener=open_file) as file:
                running = limit is None and _is_being_written(file)
                status = os.fstat(file.fileno())
                end = status.st_size if limit is None else min(limit, status.st_size)
                if known.stamp != _stamp(status) and not self._continues(name, file, known):
                    known = ShippedFile()
                while data := _next_lines(file, known.size, end, limit is None and not running):
                    digest = HashedLines(data).digest
                    piece = Piece(name, known.size, len(data), digest, known.last_piece)
                    crc = zlib.crc32(data, known.crc)
                    known = ShippedFile(known.size + len(data), crc, digest, "", running)
                    yield piece, data, known
            known.running = running
            known.stamp = _stamp(status) if end == status.st_size else ""

    def _continues(self, name: str, file: BinaryIO, known: ShippedFile) -> bool:
        """Whether the file still begins with what was shipped. A running log is compared once."""
        size = os.fstat(file.fileno()).st_size
        if known.running and name in self._compared and size > known.size:
            return True
        self._compared.add(name)
        crc = 0
        for start in range(0, known.size, BLOCK_BYTES):
            crc = zlib.crc32(file.read(min(BLOCK_BYTES, known.size - start)), crc)
        return size >= known.size and crc == known.crc

    def _is_entered(self, name: str, shipped: dict[str, ShippedFile], ledger_size: int) -> bool:
        start = shipped.get(LEDGER_NAME, ShippedFile()).size
        with suppress(FileNotFoundError), open(self._path(LEDGER_NAME), "rb") as file:
            file.seek(start)
            return name.encode() in file.read(max(ledger_size - start, 0))
        return False

    def _names(self) -> set[str]:
        with suppress(FileNotFoundError):
            return set(os.listdir(self._folder))
        return set()

    def _path(self, name: str) -> str:
        final = os.path.join(self._folder, name)
        return next(filter(os.path.isfile, (final, final + DRAFT_SUFFIX)), final)

    def _size(self, name: str) -> int:
        with suppress(FileNotFoundError):
            return os.path.getsize(path) if os.path.isfile(path := self._path(name)) else 0
        return 0

    def _is_empty(self, name: str) -> bool:
        return os.path.exists(self._path(name))


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _is_being_written(file: BinaryIO) -> bool:
    with suppress(OSError):  # Not every file system has locks.
        if not lock(file.fileno(), shared=True, wait=False):
            return True
        unlock(file.fileno())
    return False


def _next_lines(file: BinaryIO, start: int, end: int, is_finished: bool) -> bytes:
    """Whole lines, up to a signed one where there is a choice, as a reader can resume from that."""
    file.seek(start)
    data = file.read(max(min(PIECE_BYTES, end - start), 0))
    if b"\n" not in data and start + len(data) < end:
        data += file.readline(min(MAX_LINE, end - start) - len(data))
    if len(data) >= MAX_LINE or (is_finished and start + len(data) == end and data.endswith(b"}")):
        return data
    whole = data[: data.rfind(b"\n") + 1]
    return whole[: whole.find(b"\n", whole.rfind(b',"sig":"')) + 1] or whole
