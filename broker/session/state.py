"""What the parts of a session share, and the running of flows that have to wait."""

from collections import deque
from collections.abc import Generator
from contextlib import suppress
from typing import Any

from broker.limits import MAX_HELD_BYTES, MAX_REMEMBERED
from broker.policy.policy import Denial, Policy, PolicyVerdict
from broker.policy.rule import Rule, SessionInfo, Subject, Wait
from broker.protocol.frames import Json, Message
from broker.session.journal import Journal, digest
from broker.session.peer import Peer
from broker.session.requests import Flow, Request, Withdrawn
from broker.session.timers import Timers

_LOGGED_METHODS = ("resources/", "prompts/")


class State:
    def __init__(self, policy: Policy, journal: Journal, info: SessionInfo) -> None:
        self.policy = policy  # The only reference that a session keeps, so that it can be swapped.
        self.journal = journal
        self.info = info
        self.client = Peer("client")
        self.server = Peer("server")
        self.client_capabilities: Json = {}
        self.now = 0.0
        self.timers = Timers()
        self.notices: list[str] = []
        self.jobs: deque[tuple[Request, Wait]] = deque()
        self.held: dict[Request, Peer] = {}
        self._held_bytes = 0
        self._reported: set[str] = set()

    def other(self, peer: Peer) -> Peer:
        return self.server if peer is self.client else self.client

    def run(self, asker: Peer, request: Request, flow: Flow, answer: object = None) -> None:
        """Run a flow as far as it can go. While it waits, its request is held and pending."""
        try:
            job = flow.send(answer)
        except StopIteration:
            return
        request.flow = flow
        self.held[request] = asker
        if request.id is not None:
            asker.pending[request.id] = request
        self._held_bytes += request.size
        if self._held_bytes - request.size > MAX_HELD_BYTES:
            self.withdraw(request, "limit", "too many messages are waiting")
        elif job:
            self.jobs.append((request, job))

    def resume(self, request: Request, answer: object = None) -> None:
        """Does nothing if the request has been withdrawn meanwhile."""
        if request.flow:
            asker, flow = self._release(request)
            self.run(asker, request, flow, answer)

    def withdraw(self, request: Request, cause: str, detail: str) -> None:
        with suppress(StopIteration):
            self._release(request)[1].throw(Withdrawn(cause, detail))

    def _release(self, request: Request) -> tuple[Peer, Flow]:
        assert request.flow
        asker, flow, request.flow = self.held.pop(request), request.flow, None
        self._held_bytes -= request.size
        if request.id is not None:
            del asker.pending[request.id]
        return asker, flow

    def finish(
        self,
        request: Request,
        outcome: str,
        response: Message | None = None,
        extra: Json | None = None,
    ) -> None:
        """Log how a call ended, unless that is done."""
        if request.timeout:
            self.timers.cancel(request)
        self.journal.result(request, self.now, outcome, response, extra)

    def judge(
        self,
        sender: Peer,
        message: Message,
        method: str,
        rules: list[Rule],
        request: Request | None = None,
    ) -> Generator[Wait, Any, Denial | None]:
        """Judge and record a message that is no tool call. None lets it pass."""
        verdict = PolicyVerdict()
        subject = Subject(self.info, method, body=message.body, size=len(message.frame))
        yield from self.policy.evaluate(rules, subject, verdict)
        what = method or "a response"
        self.report(what, verdict)
        is_logged = sender is self.client and method.startswith(_LOGGED_METHODS)
        if verdict.denial or verdict.observed or is_logged:
            seq = self.journal.request(sender.name, method or "response", message, verdict)
            if request:
                request.record = seq
        if verdict.denial:
            self.notices.append(f"{what} {verdict.denial}")
        return verdict.denial

    def record_refusal(self, sender: Peer, frame: bytes, problem: str) -> str:
        reason = f"refused a frame from the {sender.name}: {problem}"
        self.journal.event("refused", **{"from": sender.name}, reason=problem, hash=digest(frame))
        self.notices.append(reason)
        return reason

    def report(self, what: str, verdict: PolicyVerdict) -> None:
        if verdict.observed and not verdict.denial:
            self.notices.append(f"OBSERVE: {what} passed, but would be {verdict.observed}")
        self.log_events(verdict)

    def log_events(self, verdict: PolicyVerdict) -> None:
        """Each once: a client may list the same changed tool again and again."""
        for event in verdict.events:
            key = digest(repr(event).encode())
            if key in self._reported:
                continue
            is_drift = event["event"] == "drift"
            if len(self._reported) < MAX_REMEMBERED:
                self._reported.add(key)
            elif is_drift:
                continue
            self.journal.event(**event)
            if is_drift:
                where = event["tool"] or "the instructions"
                self.notices.append(f"drift in {where}: {event['detail']}")
