"""A broker session, with its own server and log, running on a thread behind a pair of sockets."""

import asyncio
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from broker.http.lines import LineStream
from broker.http.listener.reply import Reply
from broker.platform.streams import SocketLink
from broker.protocol import replies
from broker.protocol.frames import Message

RunSession = Callable[[int, int], object]
"""Blocks for a whole session, which reads the one descriptor and writes the other."""


class Link(ABC):
    def __init__(self, run_session: RunSession) -> None:
        self.closing = False
        self._users = 0
        self._last_used = time.monotonic()
        self._awaited: dict[object, tuple[Message, Reply]] = {}
        link = SocketLink()
        self._lines = asyncio.ensure_future(LineStream.open(link.socket))
        threading.Thread(target=_run, args=(run_session, link), name="session").start()

    async def relay(self) -> None:
        """Deliver what the session says, until it has ended and its log is sealed."""
        lines = await self._lines
        try:
            while message := await lines.read():
                await self._deliver(message)
        finally:
            self.closing = True
            self._hang_up()
            await lines.close()

    def close(self) -> None:
        """As when a local client closes the broker's input."""
        if not self.closing:
            self.closing = True
            self._lines.add_done_callback(lambda lines: lines.result().end_output())

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            self._last_used = time.monotonic()

    def idle_seconds(self) -> float:
        return 0 if self._users else time.monotonic() - self._last_used

    async def _write(self, line: bytes) -> None:
        if not self._lines.done():
            await asyncio.wait([self._lines])
        await self._lines.result().write(line)

    def _write_now(self, line: bytes) -> None:
        if self._lines.done():
            self._lines.result().write_now(line)

    async def _ask(self, key: object, request: Message, line: bytes, reply: Reply) -> None:
        self._awaited[key] = request, reply
        if self.closing:
            self._fail(key)
        else:
            await self._write(line)

    @abstractmethod
    async def _deliver(self, message: Message) -> None: ...

    def _hang_up(self) -> None:
        for key in list(self._awaited):
            self._fail(key)

    def _fail(self, key: object) -> None:
        request, reply = self._awaited.pop(key)
        reply.end(
            replies.error(
                request.id,
                replies.INTERNAL_ERROR,
                "the request was ended without an answer; the listener's stderr may say why",
            )
        )


def _run(run_session: RunSession, link: SocketLink) -> None:
    with closing(link):
        run_session(link.read_fd, link.write_fd)
