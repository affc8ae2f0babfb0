"""The loop that drives a session between a client's descriptors and an upstream.

One thread and no blocking write: neither peer can stall the other's direction, or a signal.
"""

from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from time import monotonic

from broker.limits import IN_ORDER_SECONDS, MAX_BACKLOG
from broker.platform.channel import Channel
from broker.platform.streams import Poller, Wakeup
from broker.session.peer import Peer
from broker.session.session import Session
from broker.transport.events import Inbox, Workers
from broker.transport.upstream import Upstream

ANSWER_GRACE = 5.0  # After the client's EOF, for each next answer.
STARTUP_GRACE = 10.0  # The same, for a server that has not spoken yet.
EXIT_GRACE = 1.0  # For a server whose input or output has closed.
READER_GRACE = 30.0  # For a client that has stopped reading, once the session is ending.
FIRST_REQUEST_GRACE = 1.0  # So that a client learns why a server failed at once.
_HOUSEKEEPING_SECONDS = 0.05
_IDLE_SECONDS = 0.5
_LAST_WORDS_SECONDS = 0.1


class Ending(Enum):
    CLIENT_EOF = "the client closed its input"
    STDOUT_CLOSED = "the client stopped reading"
    SIGNAL = "the broker was told to stop"
    SERVER_EXITED = "the server exited"
    LOG_FAILED = "the log cannot be written"
    NOT_STARTED = "the server could not be started"


class _Over(Exception):
    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class Relay:
    def __init__(
        self,
        session: Session,
        client: Channel,
        stop: Wakeup,
        inbox: Inbox,
        notify: Callable[[str], None],
    ) -> None:
        self._session = session
        self._journal = session.journal
        self._client = client
        self._server: Channel | None = None
        self._stop = stop
        self._inbox = inbox
        self._workers = Workers(inbox)
        self._notify = notify
        self._poller = self._wakeups = Poller([stop, inbox.wakeup], {})
        self._watched_state: object = None
        self._next_housekeeping = 0.0
        self._has_heard_client = False
        self._has_heard_server = False
        self.left_unanswered = False

    def run(self, upstream: Upstream, max_message: int) -> Ending:
        """Relay until the session is over and every request has its answer queued."""
        server = self._server = Channel(upstream.read_fd, upstream.write_fd, max_message)
        try:
            while self._client.is_readable and server.is_readable and server.is_writable:
                self._step(upstream)
            ending = Ending.SERVER_EXITED if self._client.is_readable else Ending.CLIENT_EOF
            self._await_answers(upstream, server)
            self._await_exit(upstream, server)
        except _Over as over:
            ending = over.ending
        self._server = None
        server.stop_writing()
        server.restore()
        self._workers.close()
        self.left_unanswered = self._session.owes_answers()
        status = upstream.exit_status()
        if ending in (Ending.SIGNAL, Ending.STDOUT_CLOSED):
            self._session.abort(ending.value, monotonic())
        elif status is None or ending is Ending.LOG_FAILED:
            self.turn_away(ending.value)
        else:
            self.turn_away(f"the server exited with status {status}")
        return ending

    def turn_away(self, reason: str) -> None:
        """With no server to relay to, answer what the client has sent or is about to send."""
        self._session.abort(reason, monotonic())
        deadline = monotonic() + FIRST_REQUEST_GRACE
        with suppress(_Over):
            while self._client.is_readable and monotonic() < deadline:
                wait = 0.0 if self._has_heard_client else _HOUSEKEEPING_SECONDS
                if not self._exchange(wait) and self._has_heard_client:
                    break

    def send_last_answers(self) -> None:
        """Call once the log is sealed."""
        self._client.is_readable = False
        deadline = monotonic() + READER_GRACE
        with suppress(_Over):
            self._deliver()
            while self._client.backlog and monotonic() < deadline:
                if self._exchange(_IDLE_SECONDS):
                    deadline = monotonic() + READER_GRACE

    def _await_answers(self, upstream: Upstream, server: Channel) -> None:
        """The grace starts anew with each answer, and stands still for a slow reader."""
        pending = self._session.client.pending
        waited = blocked = 0.0
        while server.is_readable and server.is_writable:
            if not server.backlog and not self._session.owes_answers():
                return
            before, backlog, start = len(pending), self._client.backlog, monotonic()
            self._step(upstream)
            if backlog:
                blocked = blocked + monotonic() - start if self._client.backlog >= backlog else 0.0
            else:
                waited += monotonic() - start
            if len(pending) < before:
                waited = 0.0
            grace = ANSWER_GRACE if self._has_heard_server else STARTUP_GRACE
            if waited > grace or blocked > READER_GRACE:
                return

    def _await_exit(self, upstream: Upstream, server: Channel) -> None:
        server.stop_writing()
        upstream.close_input()
        deadline = monotonic() + EXIT_GRACE
        while upstream.exit_status() is None and monotonic() < deadline:
            self._exchange(_HOUSEKEEPING_SECONDS if server.is_readable else 0.002)
        self._take_last_words(server)

    def _take_last_words(self, server: Channel) -> None:
        """Read what is left in the pipe. EOF may never come, if a grandchild holds it."""
        for _ in range(32):
            if not (server.is_readable and server.wait_for_input(_LAST_WORDS_SECONDS)):
                break
            self._read_server(server, monotonic())
        self._deliver()

    def _step(self, upstream: Upstream) -> None:
        session = self._session
        wait = _HOUSEKEEPING_SECONDS if self._journal.has_unwritten else _IDLE_SECONDS
        deadline = session.next_deadline()
        if deadline is not None:
            wait = min(wait, max(0.0, deadline - monotonic()))
        was_busy = self._exchange(wait)
        now = monotonic()
        if deadline is not None and deadline <= now:
            session.tick(now)
            self._start_jobs()
            self._deliver()
        if not was_busy or now > self._next_housekeeping:
            self._next_housekeeping = now + _HOUSEKEEPING_SECONDS
            if self._journal.has_unwritten:
                self._commit()
            if self._server and upstream.exit_status() is not None:
                self._server.stop_writing()

    def _exchange(self, wait: float) -> bool:
        """Serve the descriptors that turn ready within `wait` seconds. False if none did."""
        self._watch()
        ready = self._poller.wait(wait)
        now = monotonic()
        for source in ready:
            if source is self._client:
                self._read_client(now)
            elif source is self._stop:
                raise _Over(Ending.SIGNAL)
            elif isinstance(source, Channel):
                self._read_server(source, now)
            elif source:
                self._inbox.apply(self._session)
                self._start_jobs()
        self._deliver()
        if not self._client.is_writable:
            raise _Over(Ending.STDOUT_CLOSED)
        return bool(ready)

    def _start_jobs(self) -> None:
        """Wait a moment for each, so that messages keep their order unless a rule is slow."""
        jobs, workers = self._session.jobs, self._workers
        while jobs:
            before, deadline = workers.unfinished, monotonic() + IN_ORDER_SECONDS
            has_thread = workers.submit(*jobs.popleft())
            while has_thread and workers.unfinished > before and monotonic() < deadline:
                if self._stop in self._wakeups.wait(max(0.0, deadline - monotonic())):
                    break
                self._inbox.apply(self._session)

    def _read_client(self, now: float) -> None:
        session = self._session
        for line in self._client.read():
            self._has_heard_client = True
            session.from_client(line, now)
            if session.jobs:
                self._start_jobs()
                now = monotonic()
        if not self._client.is_readable:
            session.client_left(now)
            self._start_jobs()

    def _read_server(self, server: Channel, now: float) -> None:
        if self._client.backlog:
            self._journal.settle()
        for line in server.read():
            self._session.from_server(line, now)
            if self._session.jobs:
                self._start_jobs()
                now = monotonic()
        if self._session.client.outbox:
            self._has_heard_server = True

    def _deliver(self) -> None:
        session = self._session
        if self._journal.must_commit:
            self._commit()
        if session.server.outbox:
            _send(session.server, self._server)
        if session.client.outbox:
            _send(session.client, self._client)
        if self._journal.has_unwritten and not self._client.backlog:
            self._journal.settle()
        if session.notices:
            for notice in session.notices:
                self._notify(notice)
            session.notices.clear()

    def _commit(self) -> None:
        try:
            self._journal.commit()
        except OSError as error:
            self._notify(f"{Ending.LOG_FAILED.value}: {error.strerror}; no more calls will pass")
            raise _Over(Ending.LOG_FAILED) from None

    def _watch(self) -> None:
        state = (self._client.state, self._server and self._server.state)
        if state == self._watched_state:
            return
        self._watched_state = state
        channels = {self._client: _may_read(self._client, self._session.client, self._server)}
        if self._server:
            channels[self._server] = _may_read(self._server, self._session.server, self._client)
        self._poller = Poller([self._stop, self._inbox.wakeup], channels)


def _send(peer: Peer, channel: Channel | None) -> None:
    if channel:
        channel.send(peer.outbox)
        if not channel.backlog:
            peer.own_bytes = 0
    peer.outbox.clear()


def _may_read(channel: Channel, peer: Peer, destination: Channel | None) -> bool:
    """Back-pressure: a peer is not read while what it has caused is still unsent."""
    peer.own_bytes = min(peer.own_bytes, channel.backlog)
    return max(peer.own_bytes, destination.backlog if destination else 0) < MAX_BACKLOG
