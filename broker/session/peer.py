"""The session's view of one peer: the answers that it waits for, and what is on its way to it."""

from collections.abc import Callable

from broker.limits import MAX_PENDING, MAX_REMEMBERED
from broker.protocol import replies
from broker.protocol.frames import Id, Json, Message
from broker.protocol.strict_json import Unreadable
from broker.session.requests import Phase, Request, Withdrawn

# Takes the response to a request of the broker's own, or the reason why there is none.
OnAnswer = Callable[[Message | str], None]


class Peer:
    def __init__(self, name: str) -> None:
        self.name = name
        self.outbox: list[bytes] = []
        self.own_bytes = 0
        self.pending: dict[Id, Request] = {}
        self.asked: dict[Id, OnAnswer] = {}
        self._given_up: dict[Id, Request] = {}

    def tell(self, frame: bytes) -> None:
        """Send a frame of the broker's own. The relay slows a peer that lets these pile up."""
        self.outbox.append(frame)
        self.own_bytes += len(frame)

    def fail(self, request_id: object, code: int, text: str) -> None:
        self.tell(replies.error(request_id, code, text))

    def fail_withdrawn(self, request_id: Id | None, withdrawn: Withdrawn) -> None:
        """One who cancelled a request expects no answer to it."""
        if request_id is not None and withdrawn.cause != "cancelled":
            self.fail(request_id, replies.INTERNAL_ERROR, withdrawn.detail)

    def ask(self, method: str, params: Json, on_answer: OnAnswer) -> Id:
        """Send a request of the broker's own. The other peer never sees it, or its answer."""
        request_id = replies.private_id()
        self.asked[request_id] = on_answer
        self.tell(replies.encode(id=request_id, method=method, params=params))
        return request_id

    def check_new_id(self, request_id: Id) -> None:
        if request_id in self.pending or request_id in self._given_up:
            raise Unreadable("its id belongs to a request that may still be answered")
        if len(self.pending) >= MAX_PENDING:
            raise Unreadable(f"{MAX_PENDING} requests are already waiting")

    def give_up(self, request: Request, phase: Phase) -> None:
        """Stop waiting for a request that was sent, but keep its id from reuse."""
        assert request.id is not None
        request.phase = phase
        self._given_up[request.id] = self.pending.pop(request.id)
        if len(self._given_up) > MAX_REMEMBERED:
            del self._given_up[next(iter(self._given_up))]

    def match(self, response_id: Id) -> Request | None:
        """The request that a response answers. An id matches exactly, and once."""
        request = self.pending.get(response_id)
        if request is None:
            return self._given_up.pop(response_id, None)
        return self.pending.pop(response_id) if request.phase is Phase.SENT else None
