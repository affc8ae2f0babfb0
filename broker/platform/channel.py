"""A peer's two descriptors, read and written without ever blocking."""

from collections import deque

from broker.platform.streams import Duplex, Poller
from broker.protocol.lines import Line, LineReader

_SMALL_READ = 64 * 1024
_LARGE_READ = 1024 * 1024


class Channel:
    def __init__(self, read_fd: int, write_fd: int, max_message: int) -> None:
        self.read_fd = read_fd
        self.write_fd = write_fd
        self.stream = Duplex(read_fd, write_fd)
        self.is_readable = True
        self.is_writable = True
        self.backlog = 0
        self._reader = LineReader(max_message)
        self._unsent: deque[memoryview] = deque()
        self._widened: set[int] = set()

    @property
    def state(self) -> tuple[bool, bool, int]:
        """All that decides which events are worth waiting for."""
        return self.is_readable, self.is_writable, self.backlog

    def wait_for_input(self, seconds: float) -> bool:
        """Whether `read` has something. Meanwhile, what is unsent goes out."""
        return self in Poller([], {self: True}).wait(seconds)

    def read(self) -> list[Line]:
        """Call only when the descriptor is ready."""
        is_large = self._reader.unfinished_bytes >= _SMALL_READ
        if is_large:
            self._widen(self.read_fd)
        try:
            chunk = self.stream.read(_LARGE_READ if is_large else _SMALL_READ)
        except BlockingIOError:
            return []
        except OSError:
            chunk = b""
        if chunk:
            return self._reader.feed(chunk)
        self.is_readable = False
        return self._reader.finish()

    def send(self, frames: list[bytes]) -> None:
        if not self.is_writable:
            return
        data = b"\n".join([*frames, b""])
        if len(data) > _SMALL_READ:
            self._widen(self.write_fd)
        written = 0 if self.backlog else self._write(data)
        if written < len(data) and self.is_writable:
            self._unsent.append(memoryview(data)[written:])
            self.backlog += len(data) - written

    def flush(self) -> None:
        while self._unsent and (written := self._write(self._unsent[0])):
            self.backlog -= written
            if written < len(self._unsent[0]):
                self._unsent[0] = self._unsent[0][written:]
                return
            self._unsent.popleft()

    def stop_writing(self) -> None:
        self.stream.stop_writing()
        self.is_writable = False
        self._unsent.clear()
        self.backlog = 0

    def restore(self) -> None:
        """Call when done with the descriptors, and before they are closed."""
        self.stream.release()

    def _write(self, data: bytes | memoryview) -> int:
        try:
            return self.stream.write(data)
        except BlockingIOError:
            return 0
        except OSError:
            self.stop_writing()
            return 0

    def _widen(self, fd: int) -> None:
        """Get ready for large frames. Done late, since a user's pipe memory is rationed."""
        if fd not in self._widened:
            self._widened.add(fd)
            self.stream.widen(fd, _LARGE_READ)
