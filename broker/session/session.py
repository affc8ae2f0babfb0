"""One MCP session as a state machine with no I/O.

The driver feeds it lines and the time. It commits the journal before it sends anything from the
two outboxes, which is what puts a call's record on disk before the call leaves.
"""

from broker.policy.rule import Denial, Rule, Stage, Subject
from broker.protocol import replies
from broker.protocol.frames import (
    CALL,
    CANCELLED,
    CLIENT_INFO_KEY,
    LIST,
    VERSION_KEY,
    Id,
    Message,
    as_object,
    is_id,
    read_client_frame,
    read_server_frame,
)
from broker.protocol.id_recovery import claims_in, ends_of, is_meant_as_message
from broker.protocol.lines import Line
from broker.protocol.strict_json import Unreadable, read_strictly, refuse_variants
from broker.session.calls import Calls
from broker.session.config import Terms
from broker.session.journal import Journal, digest
from broker.session.peer import Request, Side
from broker.session.tools import Tools

_HANDSHAKES = ("initialize", "server/discover")
_LOGGED_METHODS = ("resources/", "prompts/")
_NEVER_ANSWERED = "subscriptions/listen"
_MAX_BANNER = 1000


class Session:
    def __init__(self, terms: Terms, journal: Journal) -> None:
        self.journal = journal
        self.client = Side("client")
        self.server = Side("server")
        self.notices: list[str] = []
        self._terms = terms
        self._policy = terms.policy
        self._tools = Tools(terms, journal, self.server, self.notices.append)
        self._calls = Calls(
            terms, journal, self._tools, self.client, self.server, self.notices.append
        )
        self._identity: tuple[object, object] | None = None
        self._client_is_gone = False
        self._failure: str | None = None

    def from_client(self, line: Line, now: float) -> None:
        try:
            message = read_client_frame(line)
            if message.method is not None and message.id is not None:
                self.client.check_new_id(message.id)
        except Unreadable as problem:
            if isinstance(line, tuple) or line.strip():
                self._refuse(self.client, line, str(problem), now)
            return
        if message.method == "initialize" or "_meta" in message.params:
            self._meet_client(message)
        if self._failure:
            self._turn_away(message, self._failure)
        elif message.method == CALL:
            self._calls.admit(message, now)
        elif message.method is None:
            self._client_responds(message, now)
        else:
            self._pass_on(self.client, message, self._policy.on_outgoing, now)

    def from_server(self, line: Line, now: float) -> None:
        try:
            message = read_server_frame(line)
            if message.method is not None and message.id is not None:
                self.server.check_new_id(message.id)
        except Unreadable as problem:
            if is_meant_as_message(line):
                self._refuse(self.server, line, str(problem), now)
            elif banner := ends_of(line)[0][:_MAX_BANNER].strip():
                self.notices.append(f"the server printed: {banner.decode(errors='replace')}")
            return
        if message.method is None:
            self._server_responds(message, now)
            return
        if message.method == "notifications/tools/list_changed":
            self._tools.forget()
        if self._client_is_gone and message.id is not None:
            self.server.fail(message.id, replies.INTERNAL_ERROR, "the client has left")
        else:
            self._pass_on(self.server, message, self._policy.on_method, now)

    def next_deadline(self) -> float | None:
        """When `tick` has something to do."""
        call = next(iter(self._calls.deadlines.values()), None)
        listing = self._tools.listing
        if listing and (call is None or listing.deadline < call):
            return listing.deadline
        return call

    def tick(self, now: float) -> None:
        if self._tools.listing and self._tools.listing.deadline <= now:
            self._fail_listing("no answer came in time", now)
        deadlines = self._calls.deadlines
        while deadlines and next(iter(deadlines.values())) <= now:
            call_id = next(iter(deadlines))
            self._give_up(self.client, call_id, "timeout", now)
            self.client.expect_late_answer(call_id, None)
            detail = f"no answer within {self._terms.timeout:g} s; the call may have had an effect"
            self.client.tell(replies.tool_error(call_id, f"cancelled by rule timeout: {detail}"))
            self.server.tell(replies.cancellation(call_id, "timeout"))

    def client_left(self, now: float) -> None:
        """It sends no more, so nothing may wait on it. It may still be reading."""
        self._client_is_gone = True
        for question_id in list(self._calls.questions):
            self._calls.hear_answer(question_id, None, now)
        self._calls.client_capabilities = {}
        for request_id in list(self.server.pending):
            self._fail_request(self.server, request_id, "the client has left", now)

    def owes_answers(self) -> bool:
        return any(request.method != _NEVER_ANSWERED for request in self.client.pending.values())

    def abort(self, reason: str, now: float) -> None:
        """Answer every waiting request, and every later one, with an error."""
        self._failure = reason
        self.server.outbox.clear()
        for request_id in list(self.client.pending):
            self._fail_request(self.client, request_id, reason, now)

    def _meet_client(self, message: Message) -> None:
        if message.method == "initialize":
            self._calls.client_capabilities = as_object(message.params.get("capabilities"))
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
            self._calls.record_unsent(message, "unavailable", reason)
        if message.method is not None and message.id is not None:
            self.client.fail(message.id, replies.INTERNAL_ERROR, reason)

    def _other(self, side: Side) -> Side:
        return self.server if side is self.client else self.client

    def _pass_on(self, sender: Side, message: Message, rules: list[Rule], now: float) -> None:
        """A request or notification that is no tool call."""
        assert message.method is not None
        if message.method == CANCELLED and not self._cancel(sender, message, now):
            return
        if denial := self._denial(sender, message, rules, message.method):
            if message.id is not None:
                by_method = denial.stage is Stage.METHOD
                code = replies.METHOD_NOT_FOUND if by_method else replies.INVALID_PARAMS
                sender.fail(message.id, code, str(denial))
            return
        if message.id is not None:
            subject = message.params.get("cursor" if message.method == LIST else "taskId")
            sender.pending[message.id] = Request(message.method, now, subject)
        self._other(sender).outbox.append(message.frame)

    def _denial(
        self, sender: Side, message: Message, rules: list[Rule], method: str
    ) -> Denial | None:
        """Judge and record a message. None lets it pass."""
        denial = self._policy.judge(rules, Subject(method, body=message.body)) if rules else None
        passes = denial is None or self._terms.observe
        if denial or (sender is self.client and method.startswith(_LOGGED_METHODS)):
            self.journal.request(sender.name, method or "response", message, denial, passes)
        if denial:
            what = method or "a response"
            self.notices.append(
                f"OBSERVE: {what} passed, but would be {denial}" if passes else f"{what} {denial}"
            )
        return None if passes else denial

    def _cancel(self, sender: Side, message: Message, now: float) -> bool:
        """Stop waiting for a request. False if the other side never saw it."""
        request_id = message.params.get("requestId", "")
        if not is_id(request_id) or request_id not in sender.pending:
            return True
        if sender is self.client and self._calls.is_held(request_id):
            self._calls.withdraw(request_id, "cancelled", "the client cancelled the call")
            return False
        sender.expect_late_answer(request_id, self._give_up(sender, request_id, "cancelled", now))
        return True

    def _give_up(self, asker: Side, request_id: Id, outcome: str, now: float) -> Request:
        request = asker.pending.pop(request_id)
        self.journal.unanswered(request, now, outcome)
        request.call = None
        if asker is self.client:
            self._calls.deadlines.pop(request_id, None)
        return request

    def _fail_request(self, asker: Side, request_id: Id, reason: str, now: float) -> None:
        if asker is self.client and self._calls.is_held(request_id):
            self._calls.withdraw(request_id, "unavailable", reason)
        else:
            self._give_up(asker, request_id, "lost", now)
        asker.fail(request_id, replies.INTERNAL_ERROR, reason)

    def _match(self, asker: Side, response: Message) -> Request | None:
        """The request that a response answers. An id matches exactly, and once."""
        request_id = response.id
        assert request_id is not None
        if self._was_sent(asker, request_id):
            return asker.pending.pop(request_id)
        if request_id in asker.abandoned:
            return asker.abandoned.pop(request_id)
        self._record_refusal(self._other(asker), response.frame, "it answers no waiting request")
        return None

    def _was_sent(self, asker: Side, request_id: Id) -> bool:
        is_held = asker is self.client and self._calls.is_held(request_id)
        return request_id in asker.pending and not is_held

    def _client_responds(self, response: Message, now: float) -> None:
        if response.id is not None and response.id in self._calls.questions:
            self._calls.hear_answer(response.id, response.result, now)
        elif response.id is None or self._match(self.server, response):
            denial = self._denial(self.client, response, self._policy.on_outgoing, "")
            if denial is None:
                self.server.outbox.append(response.frame)
            elif response.id is not None:
                # The detail names files, which are not the server's to know.
                self.server.fail(response.id, replies.INTERNAL_ERROR, f"denied by {denial.rule}")

    def _server_responds(self, response: Message, now: float) -> None:
        listing = self._tools.listing
        if response.id is None:
            self.client.outbox.append(response.frame)
        elif listing and response.id == listing.request_id:
            self._tools.continue_listing(response)
            if self._tools.listing is None:
                self._calls.resume_after_listing(now)
        elif request := self._match(self.client, response):
            self._calls.deadlines.pop(response.id, None)
            self.journal.answered(request, now, response)
            try:
                self.client.outbox.append(self._as_client_may_see(request, response, now))
            except Unreadable as problem:
                reason = self._record_refusal(self.server, response.frame, str(problem))
                self.client.fail(response.id, replies.INTERNAL_ERROR, reason)

    def _as_client_may_see(self, request: Request, response: Message, now: float) -> bytes:
        if "result" not in response.body:
            return response.frame
        if self._policy.on_method and (denial := self._deny_embedded_requests(response)):
            return replies.error(response.id, replies.INTERNAL_ERROR, str(denial))
        if request.method == CALL:
            self._calls.hear_result(request, response.result, now)
        elif request.method == LIST:
            return self._tools.show(response, is_first_page=request.subject is None)
        elif request.method in _HANDSHAKES:
            return self._tools.introduce(response)
        return response.frame

    def _deny_embedded_requests(self, response: Message) -> Denial | None:
        """A modern server's requests to the client travel inside a result."""
        refuse_variants(response.result, ["inputRequests"])
        if "inputRequests" not in response.result:
            return None
        read_strictly(response.frame.decode())
        for embedded in map(as_object, as_object(response.result["inputRequests"]).values()):
            refuse_variants(embedded, ["method"])
            method = str(embedded.get("method"))
            if denial := self._denial(self.server, response, self._policy.on_method, method):
                return denial
        return None

    def _refuse(self, sender: Side, line: Line, problem: str, now: float) -> None:
        reason = self._record_refusal(sender, ends_of(line)[0], problem)
        for claim in claims_in(line):
            if claim.asks:
                sender.fail(claim.ids[-1], replies.INVALID_REQUEST, reason)
            if claim.answers:
                for request_id in claim.ids:
                    if isinstance(request_id, int | str):
                        self._answer_is_lost(self._other(sender), request_id, reason, now)

    def _answer_is_lost(self, asker: Side, request_id: Id, reason: str, now: float) -> None:
        listing = self._tools.listing
        if self._was_sent(asker, request_id):
            self._fail_request(asker, request_id, reason, now)
        elif asker is self.server and request_id in self._calls.questions:
            self._calls.hear_answer(request_id, None, now)
        elif asker is self.client and listing and request_id == listing.request_id:
            self._fail_listing(reason, now)

    def _fail_listing(self, problem: str, now: float) -> None:
        self._tools.fail_listing(problem)
        self._calls.resume_after_listing(now)

    def _record_refusal(self, sender: Side, frame: bytes, problem: str) -> str:
        reason = f"refused a frame from the {sender.name}: {problem}"
        self.journal.event("refused", **{"from": sender.name}, reason=problem, hash=digest(frame))
        self.notices.append(reason)
        return reason
