"""The sessions that are open: found by id, limited in number, and ended when idle."""

import asyncio
import secrets
from contextlib import suppress

from broker.background import BackgroundTasks
from broker.http.limits import ListenerLimits
from broker.http.listener.admission import HttpRefusal
from broker.http.listener.link import Link, RunSession
from broker.http.listener.private import PrivateLink
from broker.http.listener.shared import SharedLink
from broker.protocol import replies

_SHUTDOWN_SECONDS = 2
# Both SDKs' servers answer a lost session so, and some clients reconnect only then.
_SESSION_NOT_FOUND = -32001


class Sessions:
    def __init__(self, run_session: RunSession, limits: ListenerLimits) -> None:
        self._run_session = run_session
        self._limits = limits
        self._private: dict[str, PrivateLink] = {}
        self._shared: SharedLink | None = None
        self._relays = BackgroundTasks()
        self._one_ended = asyncio.Event()
        self._closed = False

    async def open_private(self, request_id: object) -> tuple[str, PrivateLink]:
        await self._make_room(request_id)
        self._refuse_if_closed(request_id)
        session_id, link = secrets.token_urlsafe(24), PrivateLink(self._run_session)
        self._private[session_id] = link
        self._relays.start(link.relay()).add_done_callback(lambda _: self._forget(session_id))
        return session_id, link

    def is_open(self, session_id: str | None) -> bool:
        return session_id in self._private and not self._private[session_id].closing

    def private(self, session_id: str | None, request_id: object = None) -> PrivateLink:
        if session_id is None:
            raise HttpRefusal(
                400, "the Mcp-Session-Id header is missing; send initialize first", request_id
            )
        if not self.is_open(session_id):
            reason = "Session not found; send initialize again"
            raise HttpRefusal(404, reason, request_id, _SESSION_NOT_FOUND)
        return self._private[session_id]

    def shared(self, request_id: object) -> SharedLink:
        self._refuse_if_closed(request_id)
        if self._shared is None or self._shared.closing:
            self._shared = SharedLink(self._run_session)
            self._relays.start(self._shared.relay())
        return self._shared

    async def end_idle_ones(self) -> None:
        while True:
            await asyncio.sleep(self._limits.idle_seconds / 30)
            for link in [*self._private.values(), self._shared]:
                if link and link.idle_seconds() > self._limits.idle_seconds:
                    link.close()

    async def wait_closed(self) -> None:
        """Open no more, and wait for those that were told to stop."""
        self._closed = True
        with suppress(TimeoutError):  # a slow client may hold up a session's last messages
            await asyncio.wait_for(self._relays.finish(), _SHUTDOWN_SECONDS)
        await self._relays.cancel()

    def _refuse_if_closed(self, request_id: object) -> None:
        if self._closed:
            raise HttpRefusal(
                503, "the listener is shutting down", request_id, replies.INTERNAL_ERROR
            )

    def _forget(self, session_id: str) -> None:
        del self._private[session_id]
        self._one_ended.set()

    async def _make_room(self, request_id: object) -> None:
        """A session counts until its server has stopped."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._limits.closing_seconds):
                while len(self._private) >= self._limits.sessions and self._expect_an_ending():
                    self._one_ended.clear()
                    await self._one_ended.wait()
        if len(self._private) >= self._limits.sessions:
            reason = f"{len(self._private)} sessions are open, which is the limit; try again later"
            raise HttpRefusal(
                503, reason, request_id, replies.INTERNAL_ERROR, {"Retry-After": "10"}
            )

    def _expect_an_ending(self) -> bool:
        """Many clients leave without ending their session, and must not lock the others out."""
        links = self._private.values()
        if any(link.closing for link in links):
            return True
        idlest = max(links, key=Link.idle_seconds)
        if idlest.idle_seconds() > self._limits.crowded_idle_seconds:
            idlest.close()
        return idlest.closing
