"""The messages on their way to one HTTP response, which is JSON if it can be, else a stream."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress

from aiohttp import web

from broker.http import events
from broker.http.limits import MAX_QUEUED_BYTES, ListenerLimits

_PIECE = 64 * 1024
_STREAMING = {
    "Content-Type": events.CONTENT_TYPE,
    "Cache-Control": "no-cache",
    "X-Accel-Buffering": "no",
}


class Reply:
    def __init__(self, can_stream: bool) -> None:
        self.can_stream = can_stream
        self.ended = False
        self.answer: bytes | None = None
        self.status = 200
        self._queue: deque[bytes] = deque()
        self._queued_bytes = 0
        self._news = asyncio.Event()
        self._room = asyncio.Event()

    def __enter__(self) -> "Reply":
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    @property
    def takes_events(self) -> bool:
        return self.can_stream and not self.ended

    def add(self, line: bytes) -> None:
        if self.takes_events:
            self._queue.append(line)
            self._queued_bytes += len(line)
            self._news.set()

    async def put(self, line: bytes) -> None:
        """Add an event, and hold the session up while the client is far behind."""
        self.add(line)
        while self._queued_bytes > MAX_QUEUED_BYTES and not self.ended:
            self._room.clear()
            await self._room.wait()

    def end(self, answer: bytes | None = None, status: int = 200) -> None:
        if not self.ended:
            self.ended, self.answer, self.status = True, answer, status
            self._news.set()
            self._room.set()

    async def wait(self, seconds: float | None = None) -> None:
        """Until there is something to send."""
        if not (self._queue or self.ended):
            self._news.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._news.wait()

    async def send(
        self, request: web.BaseRequest, limits: ListenerLimits, headers: dict[str, str]
    ) -> web.StreamResponse:
        """Answer the request. A client that stops reading is hung up on."""
        if request.method == "POST":
            await self.wait(limits.keep_alive_seconds if self.can_stream else None)
        if self.answer is None or self._queue:
            response = web.StreamResponse(headers={**_STREAMING, **headers})
            await response.prepare(request)
            async for data in self._events(limits.keep_alive_seconds):
                await _write(request, response, data, limits.write_seconds)
            return response
        headers = {"Content-Type": "application/json", **headers}
        if len(self.answer) <= _PIECE:
            return web.Response(status=self.status, headers=headers, body=self.answer)
        response = web.StreamResponse(status=self.status, headers=headers)
        response.content_length = len(self.answer)
        await response.prepare(request)
        await _write(request, response, self.answer, limits.write_seconds)
        return response

    async def _events(self, keep_alive_seconds: float) -> AsyncIterator[bytes]:
        if not self._queue:
            yield events.KEEP_ALIVE
        while self._queue or not self.ended:
            await self.wait(keep_alive_seconds)
            batch = b"".join(map(events.message_event, self._queue))
            self._queue.clear()
            self._queued_bytes = 0
            self._room.set()
            yield batch or (b"" if self.ended else events.KEEP_ALIVE)
        if self.answer:
            yield events.message_event(self.answer)


async def _write(
    request: web.BaseRequest, response: web.StreamResponse, data: bytes, seconds: float
) -> None:
    try:
        for start in range(0, len(data), _PIECE):
            async with asyncio.timeout(seconds):
                await response.write(data[start : start + _PIECE])
    except TimeoutError:
        if request.transport:
            request.transport.abort()
        raise ConnectionResetError from None
