"""One end of a socket pair whose other end belongs to a session's relay."""

import asyncio
import socket
from contextlib import suppress

from broker.protocol.frames import Message, read_server_frame
from broker.protocol.strict_json import Unreadable

_CHUNK = 256 * 1024


class LineStream:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._ended = False

    @classmethod
    async def open(cls, end: socket.socket) -> "LineStream":
        return cls(*await asyncio.open_connection(sock=end, limit=_CHUNK))

    async def _line(self) -> bytes | None:
        """The next line, or None at the end. The session has already limited its length."""
        pieces = []
        while True:
            try:
                pieces.append(await self._reader.readuntil())
                return b"".join(pieces).rstrip(b"\r\n")
            except asyncio.LimitOverrunError as long_line:
                pieces.append(await self._reader.readexactly(long_line.consumed))
            except (asyncio.IncompleteReadError, ConnectionError):
                return None

    async def read(self) -> Message | None:
        while (line := await self._line()) is not None:
            # A refusal repeats whatever id it was given, which may be one that no one can match.
            with suppress(Unreadable):
                return read_server_frame(line)
        return None

    async def write(self, line: bytes) -> None:
        """Waits while the session is not reading. One that has gone shows in `read`."""
        self.write_now(line)
        with suppress(ConnectionError):
            await self._writer.drain()

    def write_now(self, line: bytes) -> None:
        if not (self._ended or self._writer.is_closing()):
            self._writer.write(line + b"\n")

    def end_output(self) -> None:
        self._ended = True
        with suppress(OSError):
            self._writer.write_eof()

    async def close(self) -> None:
        self._writer.close()
        with suppress(ConnectionError):
            await self._writer.wait_closed()
