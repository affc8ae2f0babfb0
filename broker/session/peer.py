"""The session's view of one peer: what it is still owed, and what is on its way to it."""

from broker.protocol import replies
from broker.protocol.frames import Id
from broker.protocol.strict_json import Unreadable

MAX_PENDING = 100_000
MAX_REMEMBERED = 4096


class Request:
    """A request that has not been answered. `call` is a tool call's place in the log."""

    __slots__ = ("call", "method", "since", "subject")

    def __init__(self, method: str, since: float, subject: object = None) -> None:
        self.method = method
        self.since = since
        self.subject = subject
        self.call: int | None = None


class Side:
    def __init__(self, name: str) -> None:
        self.name = name
        self.outbox: list[bytes] = []
        self.own_bytes = 0
        self.pending: dict[Id, Request] = {}
        self.abandoned: dict[Id, Request | None] = {}

    def tell(self, frame: bytes) -> None:
        """Send a frame of the broker's own. The relay slows a peer that lets these pile up."""
        self.outbox.append(frame)
        self.own_bytes += len(frame)

    def fail(self, request_id: object, code: int, text: str) -> None:
        self.tell(replies.error(request_id, code, text))

    def check_new_id(self, request_id: Id) -> None:
        if request_id in self.pending or request_id in self.abandoned:
            raise Unreadable("its id belongs to a request that may still be answered")
        if len(self.pending) >= MAX_PENDING:
            raise Unreadable(f"{MAX_PENDING} requests are already waiting")

    def expect_late_answer(self, request_id: Id, request: Request | None) -> None:
        """Keep the id from reuse. The answer is passed on, or with no `request` dropped."""
        self.abandoned[request_id] = request
        if len(self.abandoned) > MAX_REMEMBERED:
            del self.abandoned[next(iter(self.abandoned))]
