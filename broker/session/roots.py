"""The client's project folders, for rules that keep paths inside them."""

from collections.abc import Generator

from broker.limits import ROOTS_SECONDS
from broker.protocol.frames import Message, as_object
from broker.session.requests import Request
from broker.session.state import State


class Roots:
    def __init__(self, state: State) -> None:
        self._state = state
        self._is_current = False
        self._waiting: dict[Request, None] | None = None  # None unless the client is being asked.

    def forget(self) -> None:
        self._is_current = False

    def fetch(self, request: Request) -> Generator[None, object, None]:
        """Bring `SessionInfo.roots` up to date. Only a legacy client can be asked unprompted."""
        state = self._state
        if self._waiting is None:
            if self._is_current or "roots" not in state.client_capabilities:
                return
            self._is_current, self._waiting = True, {}
            state.client.ask("roots/list", {}, self._on_answer)
            state.timers.set(self, state.now + ROOTS_SECONDS, self._stop_waiting)
        waiting = self._waiting
        waiting[request] = None
        try:
            yield None
        finally:
            del waiting[request]

    def _on_answer(self, response: Message | str) -> None:
        roots = None if isinstance(response, str) else response.result.get("roots")
        if isinstance(roots, list):
            uris = (as_object(root).get("uri") for root in roots)
            self._state.info.roots = tuple(uri for uri in uris if isinstance(uri, str))
        self._stop_waiting()

    def _stop_waiting(self) -> None:
        self._state.timers.cancel(self)
        waiting, self._waiting = self._waiting, None
        for request in list(waiting or ()):
            self._state.resume(request)
