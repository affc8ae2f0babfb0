"""Cutting a byte stream into lines, in linear time and bounded memory."""

from typing import NamedTuple

# Enough of each end of a discarded line to find its id, which SDKs write first or last.
KEPT_BYTES = 4096
_SMALL_CHUNK = 4096


class Oversized(NamedTuple):
    """The two ends of a line that was too long to keep."""

    head: bytes
    tail: bytes
    size: int


Line = bytes | Oversized


class LineReader:
    """Splits on LF alone. Lines come out without it, and do not depend on the chunking."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._small = min(limit, _SMALL_CHUNK)
        self._pieces: list[bytes] = []
        self._head = b""
        self._tail = b""
        self.unfinished_bytes = 0

    def feed(self, chunk: bytes) -> list[Line]:
        # The usual chunk is a few whole lines. In a large one, `find` is faster than `split`.
        if len(chunk) <= self._small and chunk[-1:] == b"\n" and not self.unfinished_bytes:
            return [*chunk[:-1].split(b"\n")]
        lines: list[Line] = []
        start = 0
        while (end := chunk.find(b"\n", start)) >= 0:
            if self.unfinished_bytes or end - start > self._limit:
                self._keep(chunk[start:end])
                lines.append(self._take())
            else:
                lines.append(chunk[start:end])
            start = end + 1
        if start < len(chunk):
            self._keep(chunk[start:])
        return lines

    def finish(self) -> list[Line]:
        """The last line, if the stream ended without a line feed."""
        return [self._take()] if self.unfinished_bytes else []

    def _keep(self, piece: bytes) -> None:
        self.unfinished_bytes += len(piece)
        self._head += piece[: KEPT_BYTES - len(self._head)]
        self._tail = (self._tail + piece[-KEPT_BYTES:])[-KEPT_BYTES:]
        if self.unfinished_bytes > self._limit:
            self._pieces.clear()
        else:
            self._pieces.append(piece)

    def _take(self) -> Line:
        size = self.unfinished_bytes
        line: Line = (
            Oversized(self._head, self._tail, size)
            if size > self._limit
            else b"".join(self._pieces)
        )
        self._pieces.clear()
        self._head = self._tail = b""
        self.unfinished_bytes = 0
        return line
