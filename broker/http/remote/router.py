"""Takes the session's lines to a remote server, and brings back one answer for each request."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext

from broker.background import BackgroundTasks
from broker.http import limits, messages
from broker.http.lines import LineStream
from broker.http.remote.config import RemoteConfig
from broker.http.remote.dispatcher import Dispatcher
from broker.http.remote.endpoint import RemoteEndpoint
from broker.http.remote.failures import Failure, error_for
from broker.http.remote.legacy import LegacyClient
from broker.http.remote.modern import ModernClient
from broker.http.tool_cache import Tool
from broker.protocol import replies
from broker.protocol.frames import CANCELLED, LISTEN, Message, is_id, read_server_frame

_FAREWELL_SECONDS = 2


class Router:
    def __init__(
        self, remote: RemoteConfig, session: LineStream, warn: Callable[[str], None]
    ) -> None:
        self._session = session
        self._warn = warn
        self._endpoint = RemoteEndpoint(remote)
        self._dispatcher = Dispatcher(session)
        self._legacy = LegacyClient(self._endpoint, self._dispatcher)
        self._modern = ModernClient(self._endpoint, self._dispatcher)
        self._tasks = BackgroundTasks()
        self._requests: dict[object, tuple[Message, asyncio.Task[None]]] = {}
        self._handshake: asyncio.Task[None] | None = None
        self._calls = asyncio.Semaphore(limits.MAX_IN_FLIGHT)
        self._notifications = asyncio.Semaphore(limits.MAX_IN_FLIGHT)
        self._held = self._held_bytes = 0
        self._room = asyncio.Event()

    async def run(self) -> None:
        """Until the session closes its end, which it does once it waits for no more answers."""
        while message := await self._session.read():
            message = messages.for_waiting(message)
            self._hold(self._start(message), len(message.frame))
            while self._held >= limits.MAX_HELD or self._held_bytes > limits.MAX_HELD_BYTES:
                self._room.clear()
                await self._room.wait()
        for _, task in self._requests.values():
            task.cancel()
        await self._tasks.finish()

    async def close(self) -> None:
        await self._tasks.cancel()
        await self._dispatcher.tasks.cancel()
        farewell = self._tasks.start(self._legacy.end())
        await asyncio.wait([farewell], timeout=_FAREWELL_SECONDS)
        await self._tasks.cancel()
        await self._endpoint.close()

    def _start(self, message: Message) -> asyncio.Task[None]:
        if message.method is None:
            return self._tasks.start(self._tell(message, None))
        if message.method == CANCELLED:
            return self._tasks.start(self._cancel(message))
        if message.id is None:
            task = self._tasks.start(self._tell(message, self._handshake))
        else:
            judged = self._legacy.judged_by(message)
            task = self._tasks.start(self._answer(message, judged, self._handshake))
            self._requests[message.id] = message, task
            task.add_done_callback(lambda _: self._forget(message))
        if message.method in ("initialize", "notifications/initialized"):
            self._handshake = task
        return task

    def _forget(self, request: Message) -> None:
        if self._requests.get(request.id, [None])[0] is request:
            del self._requests[request.id]

    def _hold(self, task: asyncio.Task[None], size: int) -> None:
        def release(_: object) -> None:
            self._held -= 1
            self._held_bytes -= size
            self._room.set()

        self._held += 1
        self._held_bytes += size
        task.add_done_callback(release)

    async def _answer(
        self, request: Message, judged: Tool | None, after: asyncio.Task[None] | None
    ) -> None:
        await _finished(after)
        # A subscription never ends, so it must not take a call's place.
        async with nullcontext() if request.method == LISTEN else self._calls:
            try:
                line = (await self._ask(request, judged)).frame
            except Exception as failure:
                line = replies.encode(id=request.id, error=error_for(request, failure))
            await self._session.write(line)

    async def _ask(self, request: Message, judged: Tool | None) -> Message:
        if request.method == "server/discover" and self._endpoint.remote.transport == "sse":
            # Such a server is of the legacy era, and this is how a client learns that.
            reason = "the server uses HTTP+SSE (--transport sse), which needs initialize"
            return read_server_frame(replies.error(request.id, replies.METHOD_NOT_FOUND, reason))
        if request.version is not None:
            return await self._modern.ask(request)
        if request.method == "initialize":
            return await self._legacy.initialize(request)
        return await self._legacy.ask(request, judged)

    async def _tell(self, message: Message, after: asyncio.Task[None] | None) -> None:
        await _finished(after)
        era = self._legacy if message.version is None else self._modern
        try:
            async with self._notifications, asyncio.timeout(limits.NOTIFICATION_SECONDS):
                await era.tell(message)
        except (Failure, TimeoutError) as cause:
            self._warn(f"a notification or reply was not delivered: {str(cause) or 'timed out'}")

    async def _cancel(self, notification: Message) -> None:
        """Closing its stream cancels a modern request; a legacy server has to be told as well."""
        target = notification.params.get("requestId", "")
        if is_id(target) and target in self._requests:
            request, task = self._requests[target]
            task.cancel()
            if request.version is None:
                await self._tell(notification, None)


async def _finished(task: asyncio.Task[None] | None) -> None:
    if task and not task.done():
        await asyncio.wait([task])
