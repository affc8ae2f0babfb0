"""The least MCP client that can look at a server: one request at a time, until a deadline."""

from collections import deque
from time import monotonic

from broker.errors import BrokerError
from broker.platform.channel import Channel
from broker.protocol import replies
from broker.protocol.frames import Json, Message, read_server_frame
from broker.protocol.id_recovery import claims_in, is_meant_as_message
from broker.protocol.lines import Line
from broker.protocol.strict_json import Unreadable
from broker.transport.upstream import Upstream

_MAX_MESSAGE = 64 * 1024 * 1024
_POLL_SECONDS = 0.05


class DiscoveryError(BrokerError):
    """`data` is that of the JSON-RPC error, if one was the cause."""

    def __init__(self, reason: str, data: object = None) -> None:
        super().__init__(reason)
        self.data = data


class NoAnswer(DiscoveryError):
    pass


class ServerExited(DiscoveryError):
    pass


class SimpleClient:
    """Stops the server at the end of `with`."""

    def __init__(self, upstream: Upstream, deadline: float) -> None:
        self._upstream = upstream
        self._channel = Channel(upstream.read_fd, upstream.write_fd, _MAX_MESSAGE)
        self._lines: deque[Line] = deque()
        self._last_id = 0
        self.deadline = deadline
        self.was_answered = False

    def __enter__(self) -> "SimpleClient":
        return self

    def __exit__(self, *_: object) -> None:
        self._channel.restore()
        self._upstream.stop(0.3)

    def send(self, **members: object) -> None:
        self._channel.send([replies.encode(**members)])

    def ask(self, method: str, params: Json, patience: float = float("inf")) -> Message:
        self._last_id += 1
        self.send(id=self._last_id, method=method, params=params)
        deadline = min(self.deadline, monotonic() + patience)
        while message := self._receive(deadline, f"answered {method}"):
            if message.method is None and message.id == self._last_id:
                self.was_answered = self.was_answered or "result" in message.body
                return message
        raise NoAnswer(f"it did not answer {method} in time")

    def wait_for(self, notification: str, seconds: float) -> bool:
        deadline = monotonic() + seconds
        while message := self._receive(deadline, "was asked to"):
            if message.method == notification:
                return True
        return False

    def _receive(self, deadline: float, awaited: str) -> Message | None:
        """The next response or notification. The server's own requests are answered here."""
        while (line := self._next_line(deadline, awaited)) is not None:
            message = self._read(line)
            if message and message.method and message.id is not None:
                self._answer(message)
            elif message:
                return message
        return None

    def _read(self, line: Line) -> Message | None:
        try:
            return read_server_frame(line)
        except Unreadable as problem:
            claims = claims_in(line) if is_meant_as_message(line) else []
            if any(claim.answers and self._last_id in claim.ids for claim in claims):
                raise DiscoveryError(f"its answer was refused: {problem}") from None
            return None

    def _answer(self, request: Message) -> None:
        result: Json | None = {"ping": {}, "roots/list": {"roots": []}}.get(str(request.method))
        if result is None:
            self._channel.send(
                [replies.error(request.id, replies.METHOD_NOT_FOUND, "only looking")]
            )
        else:
            self.send(id=request.id, result=result)

    def _next_line(self, deadline: float, awaited: str) -> Line | None:
        while monotonic() < deadline:
            if self._lines:
                return self._lines.popleft()
            status = self._upstream.exit_status()
            if self._channel.wait_for_input(_POLL_SECONDS):
                self._lines.extend(self._channel.read())
            elif status is not None:
                raise ServerExited(f"it exited with status {status} before it {awaited}")
        return None
