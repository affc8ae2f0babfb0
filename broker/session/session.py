"""One MCP session as a state machine with no I/O.

The driver feeds it lines, the time and outside events. It commits the journal before it sends
anything from the two outboxes, which is what puts a call's record on disk before the call leaves.
"""

from broker.limits import MAX_BANNER
from broker.policy.approvals import ApprovalStore
from broker.policy.journal import Journal
from broker.policy.judge import Judge
from broker.policy.policy import Policy
from broker.policy.rule import Decision, SessionInfo
from broker.protocol import replies
from broker.protocol.frames import (
    CALL,
    CLIENT_INFO_KEY,
    LISTEN,
    VERSION_KEY,
    Id,
    Json,
    Message,
    as_object,
    read_client_frame,
    read_server_frame,
)
from broker.protocol.id_recovery import claims_in, ends_of, is_meant_as_message
from broker.protocol.lines import Line
from broker.protocol.strict_json import Unreadable
from broker.session.calls import Calls
from broker.session.catalog import Catalog
from broker.session.forms import Forms
from broker.session.list_changes import ListChanges
from broker.session.messages import Messages
from broker.session.peer import Peer
from broker.session.requests import Phase, Request
from broker.session.results import Results
from broker.session.roots import Roots
from broker.session.state import State
from broker.session.tasks import Tasks


class Session:
    """The driver empties `client.outbox`, `server.outbox`, `notices` and `jobs`."""

    def __init__(
        self,
        policy: Policy,
        journal: Journal,
        server_name: str = "server",
        info: SessionInfo | None = None,
        store: ApprovalStore | None = None,
    ) -> None:
        state = self._state = State(Judge(policy, journal, info or SessionInfo(), store))
        self.journal, self.client, self.server = journal, state.client, state.server
        self.notices, self.jobs = state.notices, state.jobs
        self.next_deadline = state.timers.next_deadline
        catalog, forms = Catalog(state), Forms(state, server_name)
        self._roots, self._tasks, self._changes = Roots(state), Tasks(state), ListChanges(state)
        self._calls = Calls(state, catalog, self._roots, forms, self._tasks)
        self._results = Results(state, catalog, forms, self._tasks, self._changes)
        self._messages = Messages(state, catalog, self._tasks, self._results, self._changes)
        self._identity: tuple[object, object] | None = None
        self._client_is_gone = False
        self._failure: str | None = None

    def from_client(self, line: Line, now: float) -> None:
        self._state.now = now
        try:
            message = read_client_frame(line)
            if message.method is not None and message.id is not None:
                self.client.check_new_id(message.id)
        except Unreadable as problem:
            if isinstance(line, tuple) or line.strip():
                self._refuse(self.client, line, str(problem))
            return
        if message.method == "initialize" or "_meta" in message.params:
            self._identify_client(message)
        if self._failure:
            self._turn_away(message, self._failure)
        elif message.method == CALL:
            self._calls.admit(message)
        elif message.method is not None:
            if message.method == "notifications/roots/list_changed":
                self._roots.forget()
            self._messages.pass_on(self.client, message)
        elif message.id is None or self._match(self.client, message):
            self._messages.respond(message)

    def from_server(self, line: Line, now: float) -> None:
        self._state.now = now
        try:
            may_be_judged = CALL in self._state.judge.policy.on_result
            message = read_server_frame(line, may_be_judged=may_be_judged)
            if message.method is not None and message.id is not None:
                self.server.check_new_id(message.id)
        except Unreadable as problem:
            if is_meant_as_message(line):
                self._refuse(self.server, line, str(problem))
            elif banner := ends_of(line)[0][:MAX_BANNER].strip():
                self.notices.append(f"the server printed: {banner.decode(errors='replace')}")
            return
        if message.method is not None:
            if self._client_is_gone and message.id is not None:
                self.server.fail(message.id, replies.INTERNAL_ERROR, "the client has left")
            else:
                self._messages.pass_on(self.server, message)
        elif message.id is None:
            self.client.outbox.append(message.frame)
        elif (request := self._match(self.server, message)) and not (
            request.wants_tool_changes and self._changes.adopt(request, message)
        ):
            self._results.deliver(request, message)

    def tick(self, now: float) -> None:
        self._state.now = now
        self._state.timers.fire(now)

    def job_done(self, request: Request, decision: Decision, now: float) -> None:
        self._state.now = now
        self._state.resume(request, decision)

    def policy_changed(self, policy: Policy | None, event: Json) -> None:
        """Without a `policy`, the new rules could not be read and the old ones stay."""
        self.journal.event("policy", **event)
        if policy and not self._failure:
            self._state.judge.policy = policy
            self._changes.tell()

    def client_left(self, now: float) -> None:
        """It sends no more, so nothing may wait on it. It may still be reading."""
        self._state.now, self._state.client_capabilities = now, {}
        self._client_is_gone = True
        for request_id in list(self.client.asked):
            self._answer_is_lost(self.client, request_id, "the client has left")
        for request in list(self.server.pending.values()):
            self._fail(self.server, request, "the client has left")

    def owes_answers(self) -> bool:
        waiting = self.client.pending.values()
        return bool(self._state.held) or any(request.method != LISTEN for request in waiting)

    def abort(self, reason: str, now: float) -> None:
        """Answer every waiting request, and every later one, with an error."""
        self._state.now, self._failure = now, reason
        for request in list(self.client.pending.values()):
            self._fail(self.client, request, reason)
        for request in list(self._state.held):
            self._state.withdraw(request, "unavailable", reason)
        self._tasks.close()
        self.server.outbox.clear()
        self.jobs.clear()

    def _identify_client(self, message: Message) -> None:
        if message.method == "initialize":
            self._state.client_capabilities = as_object(message.params.get("capabilities"))
            info, protocol = message.params.get("clientInfo"), message.params.get("protocolVersion")
        else:
            info, protocol = message.meta.get(CLIENT_INFO_KEY), message.meta.get(VERSION_KEY)
        # It can change: a handshake may follow a probe, and modern clients share a listener's log.
        if protocol is not None and (info, protocol) != self._identity:
            self._identity = info, protocol
            name, version = (str(as_object(info).get(key, "")) for key in ("name", "version"))
            self.journal.event("client", name=name, version=version, protocol=str(protocol))

    def _turn_away(self, message: Message, reason: str) -> None:
        if message.method == CALL:
            call = self._state.call_in(message)
            self.journal.call(call, False, "unavailable", {"detail": reason})
        if message.method is not None and message.id is not None:
            self.client.fail(message.id, replies.INTERNAL_ERROR, reason)

    def _match(self, sender: Peer, response: Message) -> Request | None:
        """The other peer's request that a response answers. The broker's own are settled here."""
        assert response.id is not None
        if sender.asked and (on_answer := sender.asked.pop(response.id, None)):
            on_answer(response)
            return None
        request = self._state.other(sender).match(response.id)
        if request is None:
            self._state.record_refusal(sender, response.frame, "it answers no waiting request")
        return request

    def _fail(self, asker: Peer, request: Request, reason: str) -> None:
        assert request.id is not None
        if request.flow:
            self._state.withdraw(request, "unavailable", reason)
        else:
            self._state.finish(asker.pending.pop(request.id), "lost")
            asker.fail(request.id, replies.INTERNAL_ERROR, reason)

    def _refuse(self, sender: Peer, line: Line, problem: str) -> None:
        reason = self._state.record_refusal(sender, ends_of(line)[0], problem)
        for claim in claims_in(line):
            if claim.asks:
                sender.fail(claim.ids[-1], replies.INVALID_REQUEST, reason)
            if claim.answers:
                for request_id in claim.ids:
                    if isinstance(request_id, int | str):
                        self._answer_is_lost(sender, request_id, reason)

    def _answer_is_lost(self, sender: Peer, request_id: Id, reason: str) -> None:
        asker = self._state.other(sender)
        if on_answer := sender.asked.pop(request_id, None):
            on_answer(reason)
        elif (request := asker.pending.get(request_id)) and request.phase is Phase.SENT:
            self._fail(asker, request, reason)
