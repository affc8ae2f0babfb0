"""Server-sent events, read and written."""

import codecs
from collections.abc import Iterator
from typing import NamedTuple

CONTENT_TYPE = "text/event-stream"
KEEP_ALIVE = b":\n\n"
_FIELD_ROOM = 1024  # for a line's field name, and for ids and comments under a tiny limit


class Event(NamedTuple):
    name: bytes
    data: bytes


class EventTooLarge(Exception):
    pass


class EventReader:
    """Reads a stream in pieces of any size, in linear time, holding one event at most."""

    def __init__(self, limit: int) -> None:
        self.last_id = ""
        self.retry_seconds: float | None = None
        self._limit = limit
        self.restart()

    def restart(self) -> None:
        """Forget a half-read event, and keep what resuming the stream needs."""
        self._line = bytearray()
        self._data = bytearray()
        self._name = b""
        self._id = self.last_id
        self._at_start = True
        self._after_cr = False

    def feed(self, chunk: bytes) -> Iterator[Event]:
        for piece in chunk.splitlines(keepends=True):
            ends_split_crlf = self._after_cr and piece == b"\n"
            self._after_cr = piece.endswith(b"\r")
            if ends_split_crlf:
                continue
            self._line += piece
            if len(self._data) + len(self._line) > self._limit + _FIELD_ROOM:
                raise EventTooLarge
            if piece.endswith((b"\r", b"\n")) and (event := self._end_line()):
                yield event

    def _end_line(self) -> Event | None:
        line, self._line = self._line.rstrip(b"\r\n"), bytearray()
        if self._at_start:
            line, self._at_start = line.removeprefix(codecs.BOM_UTF8), False
        if not line:
            return self._end_event()
        field, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if field == b"data":
            self._data += value
            self._data += b"\n"
        elif field == b"event":
            self._name = bytes(value)
        elif field == b"id" and (text := value.decode(errors="replace")).isprintable():
            self._id = text
        elif field == b"retry" and value.isdigit():
            self.retry_seconds = float(value) / 1000
        return None

    def _end_event(self) -> Event | None:
        event = Event(self._name or b"message", bytes(self._data[:-1]))
        self._name, self._data, self.last_id = b"", bytearray(), self._id
        if len(event.data) > self._limit:
            raise EventTooLarge
        return event if event.data.strip() else None


def message_event(line: bytes) -> bytes:
    return b"event: message\ndata: %b\n\n" % line
