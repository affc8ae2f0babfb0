"""The one session that carries all modern requests, since these have none of their own."""

import itertools
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from broker.http import headers, messages
from broker.http.listener.link import Link, RunSession
from broker.http.listener.reply import Reply
from broker.http.tool_cache import ToolCache
from broker.protocol import replies
from broker.protocol.frames import (
    CANCELLED,
    LIST,
    LIST_CHANGED,
    LISTEN,
    SUBSCRIPTION_KEY,
    Message,
    as_object,
    read_server_frame,
)

# A request that was given up may go on logging, and nothing says whose a log message is.
QUIET_SECONDS = 60
_STATUS = {**dict.fromkeys(headers.MODERN_ERRORS, 400), replies.METHOD_NOT_FOUND: 404}


class SharedLink(Link):
    """Each request travels under an alias, used once, in place of its id and its progress token.

    Whatever comes back without a live alias is dropped, so it cannot reach the wrong client.
    """

    def __init__(self, run_session: RunSession) -> None:
        super().__init__(run_session)
        self.tools = ToolCache()
        self._prefix = f"http-{secrets.token_hex(4)}-"
        self._numbers = itertools.count(1)
        self._quiet_until = 0.0

    @asynccontextmanager
    async def asking(self, request: Message, reply: Reply) -> AsyncIterator[None]:
        """Send a request. A client that leaves before the answer has cancelled it."""
        alias = f"{self._prefix}{next(self._numbers)}"
        sent = messages.in_full(request).with_value(("id",), alias)
        if request.meta.get("progressToken") is not None:
            sent = sent.with_value(("params", "_meta", "progressToken"), alias)
        try:
            await self._ask(alias, request, sent.frame, reply)
            yield
        finally:
            if self._awaited.pop(alias, None):
                if request.method != LISTEN:
                    self._quiet_until = time.monotonic() + QUIET_SECONDS
                self._write_now(replies.cancellation(alias, "the client hung up"))

    async def fetch(self, request: Message) -> Message | None:
        reply = Reply(can_stream=False)
        async with self.asking(request, reply):
            await reply.wait()
        return read_server_frame(reply.answer) if reply.answer else None

    async def _deliver(self, message: Message) -> None:
        if message.method is None:
            self._answer(message)
        elif message.id is not None:
            reason = "a server cannot send requests to a client of this protocol version"
            self._write_now(replies.error(message.id, replies.METHOD_NOT_FOUND, reason))
        elif message.method == CANCELLED:
            if (alias := self._live(message.params.get("requestId"))) is not None:
                self._fail(alias)
        else:
            await self._notify(message)

    def _answer(self, message: Message) -> None:
        if (alias := self._live(message.id)) is None:
            return
        request, reply = self._awaited.pop(alias)
        message = message.with_value(("id",), request.id)
        if request.method == LIST:
            self.tools.learn(message)
        elif SUBSCRIPTION_KEY in as_object(message.result.get("_meta")):
            message = message.with_value(("result", "_meta", SUBSCRIPTION_KEY), request.id)
        code = as_object(message.body.get("error")).get("code")
        reply.end(message.frame, _STATUS.get(code, 200) if isinstance(code, int) else 200)

    async def _notify(self, message: Message) -> None:
        if message.method == LIST_CHANGED:
            self.tools.forget()
        if alias := self._live(message.meta.get(SUBSCRIPTION_KEY)):
            request, reply = self._awaited[alias]
            message = message.with_value(("params", "_meta", SUBSCRIPTION_KEY), request.id)
            await reply.put(message.frame)
        elif alias := self._live(message.params.get("progressToken")):
            request, reply = self._awaited[alias]
            if (token := request.meta.get("progressToken")) is not None:
                await reply.put(message.with_value(("params", "progressToken"), token).frame)
        elif message.method == "notifications/message" and time.monotonic() >= self._quiet_until:
            running = [each for each in self._awaited.values() if each[0].method != LISTEN]
            if len(running) == 1 and messages.LOG_LEVEL_KEY in running[0][0].meta:
                await running[0][1].put(message.frame)

    def _live(self, alias: object) -> str | None:
        return alias if isinstance(alias, str) and alias in self._awaited else None
