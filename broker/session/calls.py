"""A tool call's way to the server: judged, held if need be, recorded, and only then sent."""

from collections.abc import Callable

from broker.policy.rule import Denial, Stage, Subject
from broker.policy.rules.names import Allowlist, matches_loosely
from broker.protocol import replies
from broker.protocol.frames import CALL, Id, Json, Message
from broker.session import confirmation
from broker.session.config import Terms
from broker.session.journal import Journal, digest
from broker.session.peer import Request, Side
from broker.session.tools import Tools

MAX_HELD_BYTES = 128 * 1024 * 1024
CONFIRM_RULE = "confirm-tool"
_UNCONFIRMED = {
    "decline": "the user declined",
    "cancel": "the user gave no answer",
    "invalid": "the approval has expired, was used, or is for another call; call again",
    "unsupported": "it needs the user's approval, and this client cannot ask for it",
}


class Calls:
    def __init__(
        self,
        terms: Terms,
        journal: Journal,
        tools: Tools,
        client: Side,
        server: Side,
        notify: Callable[[str], None],
    ) -> None:
        self._terms = terms
        self._policy = terms.policy
        self._journal = journal
        self._tools = tools
        self._client = client
        self._server = server
        self._notify = notify
        self._tickets = confirmation.Tickets()
        self._held: dict[Id, Message] = {}
        self._held_bytes = 0
        self._awaiting_list: dict[Id, bool] = {}  # Whether each is confirmed already.
        self.questions: dict[Id, Id] = {}  # Our elicitation's id, and its call's.
        self.deadlines: dict[Id, float] = {}  # In order, since every call gets the same time.
        self.client_capabilities: Json = {}

    def admit(
        self, call: Message, now: float, *, confirmed: bool = False, listed: bool = False
    ) -> None:
        assert call.id is not None
        policy, name = self._policy, call.params["name"]
        subject = Subject(CALL, name, {}, call.params.get("arguments"), call.body)
        denial = policy.judge(policy.on_call_name, subject)
        if denial is None and policy.needs_definitions and not (listed or self._tools.knows(name)):
            if self._hold(call, now):
                self._awaiting_list[call.id] = confirmed
                self._tools.start_listing(call, now)
            return
        if denial is None and policy.on_call_body:
            denial = self._judge_body(subject)
        globs = self._terms.confirm_globs
        if denial is None and globs and not confirmed and matches_loosely(name, globs):
            self._confirm(call, now)
        elif denial is None:
            rule, extra = (CONFIRM_RULE, {"confirmed": True}) if confirmed else (Allowlist.name, {})
            self._forward(call, now, rule, extra)
        else:
            self._object(call, now, denial)

    def _judge_body(self, subject: Subject) -> Denial | None:
        if self._policy.needs_definitions:
            definition = self._tools.definition(subject.tool)
            if isinstance(definition, Denial):
                return definition
            subject = subject._replace(definition=definition)
        denial = self._policy.judge(self._policy.on_call_body, subject)
        self._tools.note_drift(subject.tool, denial)
        return denial

    def _forward(self, call: Message, now: float, rule: str, extra: Json) -> None:
        assert call.id is not None
        approved = confirmation.fingerprint(call) if rule == CONFIRM_RULE else None
        request = self._client.pending[call.id] = Request(CALL, now, approved)
        request.call = self._journal.call(call, True, rule, extra)
        self._server.outbox.append(call.frame)
        if self._terms.timeout:
            self.deadlines[call.id] = now + self._terms.timeout

    def _object(self, call: Message, now: float, denial: Denial) -> None:
        if self._terms.observe:
            self._notify(f"OBSERVE: {call.params['name']} passed, but would be {denial}")
            self._forward(call, now, denial.rule, {"detail": denial.detail, "observed": True})
            return
        self._notify(f"{call.params['name']} {denial}")
        self.record_unsent(call, denial.rule, denial.detail)
        if denial.stage in (Stage.ARGUMENTS, Stage.CONTENT):
            self._client.tell(replies.tool_error(call.id, str(denial)))
        else:
            self._client.fail(call.id, replies.INVALID_PARAMS, str(denial))

    def record_unsent(self, call: Message, rule: str, detail: str) -> None:
        self._journal.call(call, False, rule, {"detail": detail})

    def _confirm(self, call: Message, now: float) -> None:
        assert call.id is not None
        if self._terms.observe:
            self._object(call, now, Denial(CONFIRM_RULE, "it needs approval", Stage.ARGUMENTS))
        elif not confirmation.can_ask(call, self.client_capabilities):
            self._conclude(call, now, "unsupported")
        elif not confirmation.is_modern(call):
            if self._hold(call, now):
                question_id = replies.private_id()
                self.questions[question_id] = call.id
                question = confirmation.question(call, self._terms.server)
                self._client.tell(replies.encode(id=question_id, **question))
        elif self._tickets.is_approved_retry(call, now):
            self._forward(call, now, CONFIRM_RULE, {"confirmed": True})
        elif answer := self._tickets.answer_carried_by(call, now):
            self._conclude(confirmation.without_ticket(call), now, answer)
        else:
            self._record_answer(call, "asked")
            self._client.tell(self._tickets.ask(call, self._terms.server, now))

    def hear_answer(self, question_id: Id, result: object, now: float) -> None:
        call = self._release(self.questions.pop(question_id))
        self._conclude(call, now, confirmation.answer_in(result))

    def _conclude(self, call: Message, now: float, answer: str) -> None:
        self._record_answer(call, answer)
        if answer == "accept":
            # Judged again: definitions and links may have changed while the human thought.
            self.admit(call, now, confirmed=True)
        else:
            self._object(call, now, Denial(CONFIRM_RULE, _UNCONFIRMED[answer], Stage.ARGUMENTS))

    def _record_answer(self, call: Message, answer: str) -> None:
        tool = call.params["name"]
        self._journal.event("confirmation", tool=tool, req_hash=digest(call.frame), answer=answer)

    def hear_result(self, request: Request, result: Json, now: float) -> None:
        if isinstance(request.subject, str) and result.get("resultType") == "input_required":
            self._tickets.carry_approval(request.subject, result, now)

    def resume_after_listing(self, now: float) -> None:
        waiting, self._awaiting_list = self._awaiting_list, {}
        for call_id, confirmed in waiting.items():
            self.admit(self._release(call_id), now, confirmed=confirmed, listed=True)

    def is_held(self, call_id: Id) -> bool:
        return call_id in self._held

    def withdraw(self, call_id: Id, rule: str, detail: str) -> None:
        """End a held call, which the server has never seen."""
        self._awaiting_list.pop(call_id, None)
        for question_id in [key for key, value in self.questions.items() if value == call_id]:
            del self.questions[question_id]
            self._client.tell(replies.cancellation(question_id, detail))
        self.record_unsent(self._release(call_id), rule, detail)

    def _hold(self, call: Message, now: float) -> bool:
        assert call.id is not None
        if self._held_bytes > MAX_HELD_BYTES:
            self._object(call, now, Denial("limit", "too many calls are waiting", Stage.ARGUMENTS))
            return False
        self._held[call.id] = call
        self._held_bytes += len(call.frame)
        self._client.pending[call.id] = Request(CALL, now)
        return True

    def _release(self, call_id: Id) -> Message:
        call = self._held.pop(call_id)
        self._held_bytes -= len(call.frame)
        del self._client.pending[call_id]
        return call
