"""What reaches a session from outside its two peers: a worker's verdict, or a changed file."""

from collections import deque
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

from broker.limits import MAX_WORKERS
from broker.platform.streams import Wakeup
from broker.policy.rule import Decision, Deny, Wait
from broker.session.requests import Request
from broker.session.session import Session

if TYPE_CHECKING:
    from queue import SimpleQueue

Event = Callable[[Session], None]
_SKIPPED = Deny("it was withdrawn before it was checked")


class Inbox:
    """Any thread may post. The relay's thread applies the events, in their order."""

    def __init__(self) -> None:
        self.wakeup = Wakeup()
        self._events: deque[Event] = deque()

    def post(self, event: Event) -> None:
        self._events.append(event)
        self.wakeup.set()

    def apply(self, session: Session) -> None:
        self.wakeup.clear()
        while self._events:
            self._events.popleft()(session)


class Workers:
    """Threads for slow rules, started as needed. None keeps the process alive."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._jobs: SimpleQueue[tuple[Request, Wait] | None] | None = None
        self._threads = 0
        self.unfinished = 0

    def submit(self, request: Request, job: Wait) -> bool:
        """False if it has to wait for a thread."""
        from queue import SimpleQueue  # Most sessions never get here, and these are slow to load.
        from threading import Thread

        if self._jobs is None:
            self._jobs = SimpleQueue()
        self.unfinished += 1
        if self._threads < min(self.unfinished, MAX_WORKERS):
            self._threads += 1
            Thread(target=self._work, args=(self._jobs,), daemon=True).start()
        self._jobs.put((request, job))
        return self.unfinished <= MAX_WORKERS

    def close(self) -> None:
        for _ in range(self._threads):
            assert self._jobs
            self._jobs.put(None)

    def _work(self, jobs: "SimpleQueue[tuple[Request, Wait] | None]") -> None:
        for request, job in iter(jobs.get, None):
            is_wanted = request.flow is not None
            self._inbox.post(partial(self._finish, request, job.work() if is_wanted else _SKIPPED))

    def _finish(self, request: Request, decision: Decision, session: Session) -> None:
        self.unfinished -= 1
        session.job_done(request, decision, monotonic())
