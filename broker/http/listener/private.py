"""A legacy client's session, which it shares with no one."""

from collections import deque

from broker.http.limits import MAX_QUEUED_BYTES
from broker.http.listener.link import Link, RunSession
from broker.http.listener.reply import Reply
from broker.protocol.frames import CANCELLED, Message, is_id


class PrivateLink(Link):
    """Messages pass unchanged. The work is in choosing a stream for the server's own."""

    def __init__(self, run_session: RunSession) -> None:
        super().__init__(run_session)
        self.version: object = None
        self._standing: Reply | None = None
        self._backlog: deque[bytes] = deque()
        self._backlog_bytes = 0

    def awaits(self, request: Message) -> bool:
        return request.id in self._awaited

    async def ask(self, request: Message, reply: Reply) -> None:
        self._catch_up(reply)
        await self._ask(request.id, request, request.frame, reply)

    async def tell(self, message: Message) -> None:
        if message.method == CANCELLED:
            target = message.params.get("requestId", "")
            if is_id(target) and target in self._awaited:
                self._awaited.pop(target)[1].end()
        await self._write(message.frame)

    def listen(self, reply: Reply) -> None:
        """A new stream takes over, since the old one's connection may be dead without a sign."""
        if self._standing:
            self._standing.end()
        self._standing = reply
        self._catch_up(reply)

    async def _deliver(self, message: Message) -> None:
        if message.method is None:
            if awaited := self._awaited.pop(message.id, None):
                awaited[1].end(message.frame)
        elif reply := self._stream_for(message):
            await reply.put(message.frame)
        else:
            self._backlog.append(message.frame)
            self._backlog_bytes += len(message.frame)
            while self._backlog_bytes > MAX_QUEUED_BYTES and len(self._backlog) > 1:
                self._backlog_bytes -= len(self._backlog.popleft())

    def _stream_for(self, message: Message) -> Reply | None:
        """A line does not say which request it belongs to, unless by a progress token."""
        token = message.params.get("progressToken")
        newest = None
        for request, reply in self._awaited.values():
            if reply.takes_events:
                if token is not None and request.meta.get("progressToken") == token:
                    return reply
                newest = reply
        standing = self._standing if self._standing and self._standing.takes_events else None
        unrelated = (message.method or "").endswith(("/list_changed", "/updated"))
        return (standing or newest) if unrelated else (newest or standing)

    def _catch_up(self, reply: Reply) -> None:
        if reply.takes_events:
            while self._backlog:
                reply.add(self._backlog.popleft())
            self._backlog_bytes = 0

    def _hang_up(self) -> None:
        super()._hang_up()
        if self._standing:
            self._standing.end()
