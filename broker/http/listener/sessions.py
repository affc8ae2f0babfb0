"""The sessions that are open: found by id, limited in number, and ended when idle."""

import asyncio
import secrets
from contextlib import suppress

from broker.http.listener.admission import Refusal
from broker.http.listener.limits import Limits
from broker.http.listener.link import Link, RunSession
from broker.http.listener.private import PrivateLink
from broker.http.listener.shared import SharedLink
from broker.http.tasks import Tasks
from broker.protocol import replies

_CLOSING_SECONDS = 2


class Sessions:
    def __init__(self, run_session: RunSession, limits: Limits) -> None:
        self._run_session = run_session
        self._limits = limits
        self._private: dict[str, PrivateLink] = {}
        self._shared: SharedLink | None = None
        self._relays = Tasks()
        self._closed = False

    def open_private(self, request_id: object) -> tuple[str, PrivateLink]:
        self._refuse_if_closed(request_id)
        self._make_room(request_id)
        session_id, link = secrets.token_urlsafe(24), PrivateLink(self._run_session)
        self._private[session_id] = link
        self._relays.start(link.relay()).add_done_callback(lambda _: self._private.pop(session_id))
        return session_id, link

    def private(self, session_id: str | None, request_id: object = None) -> PrivateLink:
        if session_id is None:
            raise Refusal(
                400, "the Mcp-Session-Id header is missing; send initialize first", request_id
            )
        link = self._private.get(session_id)
        if link is None or link.closing:
            raise Refusal(404, "no such session; send initialize again", request_id)
        return link

    def shared(self, request_id: object) -> SharedLink:
        self._refuse_if_closed(request_id)
        if self._shared is None or self._shared.closing:
            self._shared = SharedLink(self._run_session)
            self._relays.start(self._shared.relay())
        return self._shared

    async def end_idle_ones(self) -> None:
        while True:
            await asyncio.sleep(self._limits.idle_seconds / 30)
            for link in self._all():
                if link.idle_seconds() > self._limits.idle_seconds:
                    link.close()

    async def wait_closed(self) -> None:
        """Open no more, and wait for those that were told to stop."""
        self._closed = True
        with suppress(TimeoutError):  # a slow client may hold up a session's last messages
            await asyncio.wait_for(self._relays.finish(), _CLOSING_SECONDS)
        await self._relays.cancel()

    def _all(self) -> list[Link]:
        return [*self._private.values(), *([self._shared] if self._shared else [])]

    def _refuse_if_closed(self, request_id: object) -> None:
        if self._closed:
            raise Refusal(503, "the listener is shutting down", request_id, replies.INTERNAL_ERROR)

    def _make_room(self, request_id: object) -> None:
        """Many clients leave without ending their session, and must not lock the others out."""
        live = [link for link in self._private.values() if not link.closing]
        if len(live) < self._limits.sessions:
            return
        idlest = max(live, key=Link.idle_seconds)
        if idlest.idle_seconds() <= self._limits.crowded_idle_seconds:
            reason = f"{len(live)} sessions are open, which is the limit; try again later"
            raise Refusal(503, reason, request_id, replies.INTERNAL_ERROR, {"Retry-After": "10"})
        idlest.close()
