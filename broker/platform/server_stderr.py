"""Passing on what a server prints, as text that cannot drive a terminal."""

import codecs
import os
import time
from _thread import allocate_lock, start_new_thread
from contextlib import suppress

_CHUNK = 65536
_BIDI_CONTROLS = (*range(0x202A, 0x202F), *range(0x2066, 0x206A))
_SPELLED = {
    code: ascii(chr(code))[1:-1]
    for code in (*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0), *_BIDI_CONTROLS)
}


class StderrRelay:
    """A thread of its own, so that a client that reads no stderr holds up only the server."""

    def __init__(self) -> None:
        source_fd, self.write_fd = os.pipe()
        self._running = allocate_lock()
        self._running.acquire()
        start_new_thread(self._copy, (source_fd,))

    def wait(self, seconds: float) -> None:
        """Until all that was written has been passed on."""
        self._running.acquire(timeout=seconds)

    def _copy(self, source_fd: int) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        try:
            while chunk := os.read(source_fd, _CHUNK):
                _write(harmless(decoder.decode(chunk)).encode())
            _write(decoder.decode(b"", final=True).encode())
        finally:
            os.close(source_fd)
            self._running.release()


def harmless(text: str) -> str:
    """Colours are dropped, and every other control but newline and tab is spelled out."""
    if "\x1b[" in text:
        import re

        text = re.sub("\x1b\\[[0-9;:]*m", "", text)
    return text.replace("\r\n", "\n").replace("\r", "\n").translate(_SPELLED)


def _write(data: bytes) -> None:
    with suppress(OSError):
        while data:
            try:
                data = data[os.write(2, data) :]
            except BlockingIOError:  # With `2>&1`, stderr has the mode that we gave stdout.
                time.sleep(0.01)
