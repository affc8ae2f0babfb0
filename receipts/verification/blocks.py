"""Reading a file of records a block of lines at a time, in bounded memory, as it grows."""

import codecs
import json
from collections.abc import Iterator
from typing import BinaryIO

from receipts.limits import BLOCK_BYTES, MAX_LINE


class BlockReader:
    """A BOM, CRLF and the number of line endings at the very end are no part of any record."""

    def __init__(self) -> None:
        self.offset = 0
        self._rest = b""
        self._ending_owed = False

    @property
    def torn(self) -> bool:
        """Whether the file ends, so far, in a part of a line."""
        return bool(self._rest.strip(b"\n"))

    @property
    def torn_bytes(self) -> int:
        return len(self._rest.lstrip(b"\n"))

    def read(self, file: BinaryIO) -> Iterator[list[bytes]]:
        """The lines from `offset`, where the file must stand, to its present end."""
        while chunk := file.read(BLOCK_BYTES):
            data = self._rest + (chunk if self.offset else chunk.removeprefix(codecs.BOM_UTF8))
            self.offset += len(chunk)
            if b"\r" in data:
                data = data.replace(b"\r\n", b"\n")
            if self._ending_owed:
                data, self._ending_owed = data.removeprefix(b"\n"), False
            *lines, partial = data.split(b"\n")
            # A blank line waits in the rest: it counts only if something follows it.
            self._rest = b"\n" + partial if lines and not lines[-1] else partial
            while lines and not lines[-1]:
                lines.pop()
            if lines:
                yield lines
            if len(self._rest) > MAX_LINE:
                yield [b"too long to be a record"]
                return
        if _is_whole_object(self._rest):
            last, self._rest, self._ending_owed = self._rest, b"", True
            yield last.split(b"\n")


def _is_whole_object(text: bytes) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
