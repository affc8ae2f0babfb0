"""An `Upstream` that is a URL: a thread with an event loop, behind a pair of sockets."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress

from broker.http.lines import LineStream
from broker.http.remote.config import RemoteConfig
from broker.http.remote.router import Router
from broker.platform.streams import SocketLink

_FAREWELL_SECONDS = 0.3


class Bridge:
    def __init__(self, remote: RemoteConfig, warn: Callable[[str], None]) -> None:
        self._link = SocketLink()
        self.read_fd, self.write_fd = self._link.read_fd, self._link.write_fd
        self._status: int | None = None
        self._loop = asyncio.new_event_loop()
        self._stopping = self._loop.create_future()
        self._thread = threading.Thread(
            target=self._run, args=(remote, warn), name="bridge", daemon=True
        )
        self._thread.start()

    def close_input(self) -> None:
        self._link.end_output()

    def exit_status(self) -> int | None:
        return self._status

    def stop(self, patience: float) -> int:
        """No one reads answers from here on, so the wait is only for the server to be told."""
        self.close_input()
        self._link.close()
        with suppress(RuntimeError):  # the loop has finished already
            self._loop.call_soon_threadsafe(self._stopping.cancel)
        self._thread.join(max(patience, _FAREWELL_SECONDS))
        return self._status or 0

    def _run(self, remote: RemoteConfig, warn: Callable[[str], None]) -> None:
        status = 1
        try:
            self._loop.run_until_complete(self._serve(remote, warn))
            self._loop.run_until_complete(self._loop.shutdown_asyncgens())
            status = 0
        finally:
            self._status = status
            self._loop.close()

    async def _serve(self, remote: RemoteConfig, warn: Callable[[str], None]) -> None:
        session = await LineStream.open(self._link.socket)
        router = Router(remote, session, warn)
        routing = asyncio.create_task(router.run())
        await asyncio.wait([routing, self._stopping], return_when=asyncio.FIRST_COMPLETED)
        routing.cancel()
        await router.close()
        await session.close()
        with suppress(asyncio.CancelledError):
            await routing
