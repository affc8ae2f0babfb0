"""Getting the user's approval of a call: through the client in either era, or else from outside."""

import json
from collections.abc import Generator
from functools import partial
from typing import NamedTuple, Protocol

from broker.limits import APPROVAL_SECONDS, MAX_REMEMBERED
from broker.policy.policy import Denial, PolicyVerdict
from broker.policy.rule import Grant
from broker.protocol import elicitation, replies
from broker.protocol.frames import Json, Message, as_object
from broker.session.journal import digest
from broker.session.requests import Request, Withdrawn
from broker.session.state import State

_INPUT_KEY = "herkos-confirm"
RETRY_KEYS = frozenset({"requestState", "inputResponses"})
_WHY_NOT = {
    "decline": "the user declined",
    "cancel": "the user gave no answer",
    "invalid": "the approval has expired, was used, or is for another call; call again",
    "unsupported": "it needs the user's approval, and this client cannot ask for it",
}
_ASK_OUTSIDE = "ask the user to run `herkos approve` in their own terminal, then repeat the call"
_NEXT_STEP = {
    "decline": "do not try another way; a user who did not mean to can run `herkos approve`",
    "cancel": _ASK_OUTSIDE,
    "unsupported": _ASK_OUTSIDE,
}


class Question(NamedTuple):
    """All that the rules ask about one call. `rule` is the first one's."""

    fingerprint: str
    rule: str
    detail: str
    reasons: tuple[str, ...]
    lasting: tuple[Grant, ...]
    record: Json


class ApprovalStore(Protocol):
    """Questions and lasting approvals, kept where the user can reach them without the client."""

    def post(self, question: Question, tool: str, arguments: object) -> str | None:
        """Leave a question, and give its id. None if it could not be kept."""

    def redeem(self, fingerprint: str) -> str | None:
        """Use up the approval of exactly this call, and give its question's id."""

    def grant(self, grants: tuple[Grant, ...]) -> None: ...


class Answer(NamedTuple):
    """Without a `denial`, the call is approved."""

    rule: str
    record: Json
    denial: Denial | None = None


class Approvals:
    def __init__(self, state: State, server: str, store: ApprovalStore | None) -> None:
        self._state = state
        self._server = server
        self._store = store
        # Modern-era state between rounds. A ticket is bound to one call, expires and is used once.
        self._tickets: dict[tuple[str, str], tuple[float, Question | Answer]] = {}

    def answer_in_retry(self, call: Message) -> tuple[Message, Answer | None]:
        """What a modern retry says to our question, and the call as the server should get it."""
        if not self._tickets or RETRY_KEYS.isdisjoint(call.params):
            return call, None
        key = fingerprint(call), str(call.params.get("requestState"))
        expiry, ticket = self._tickets.pop(key, (0.0, None))
        if ticket is None or expiry <= self._state.now:
            return call, None
        if isinstance(ticket, Answer):
            return call, ticket
        result = as_object(call.params.get("inputResponses")).get(_INPUT_KEY)
        call = without_retry(call)
        return call, self._conclude(call, ticket, elicitation.answer_in(result))

    def carry_over(self, request: Request, result: Json) -> None:
        """The server has a question of its own: the retry that answers it is already approved."""
        if request.approval:
            call_fingerprint, rule = request.approval
            self._issue(call_fingerprint, str(result.get("requestState")), Answer(rule, {}))

    def ask(
        self, request: Request, call: Message, verdict: PolicyVerdict
    ) -> Generator[None, Message | str, Answer | None]:
        """None if the client has been told to ask its user and then call again."""
        state, question = self._state, _question(call, verdict)
        if _INPUT_KEY in as_object(call.params.get("inputResponses")):
            return self._conclude(call, question, "invalid")
        if self._store and (question_id := self._store.redeem(question.fingerprint)):
            self._record(call, question, "accept", question_id)
            return Answer(question.rule, question.record)
        if not elicitation.can_ask(call, state.client_capabilities):
            return self._conclude(call, question, "unsupported")
        lasting = " and ".join(f"the {grant.kind} {grant.value}" for grant in question.lasting)
        form = elicitation.form(call, self._server, question.reasons, lasting)
        if call.is_modern:
            self._ask_by_retry(call, question, form)
            return None
        asked = state.client.ask(elicitation.METHOD, form, partial(state.resume, request))
        try:
            response = yield None
        except Withdrawn as withdrawn:
            del state.client.asked[asked]
            state.client.tell(replies.cancellation(asked, withdrawn.detail))
            raise
        result = None if isinstance(response, str) else response.result
        return self._conclude(call, question, elicitation.answer_in(result))

    def _ask_by_retry(self, call: Message, question: Question, form: Json) -> None:
        token = replies.private_id()
        self._issue(question.fingerprint, token, question)
        self._record(call, question, "asked")
        requests = {_INPUT_KEY: {"method": elicitation.METHOD, "params": form}}
        self._state.client.tell(replies.input_required(call.id, requests, requestState=token))

    def _issue(self, call_fingerprint: str, token: str, ticket: Question | Answer) -> None:
        self._tickets[call_fingerprint, token] = self._state.now + APPROVAL_SECONDS, ticket
        if len(self._tickets) > MAX_REMEMBERED:
            del self._tickets[next(iter(self._tickets))]

    def _conclude(self, call: Message, question: Question, answer: str) -> Answer:
        if answer == "always" and self._store and question.lasting:
            self._store.grant(question.lasting)
        if answer not in _WHY_NOT:
            self._record(call, question, answer)
            return Answer(question.rule, question.record)
        question_id, detail = None, _WHY_NOT[answer]
        # Some clients decline by themselves when they run unattended, so that is kept too.
        if self._store and answer in _NEXT_STEP:
            tool, arguments = call.params["name"], call.params.get("arguments")
            question_id = self._store.post(question, tool, arguments)
        if question.reasons:
            detail += f" ({question.detail})"
        if question_id:
            detail += f"; {_NEXT_STEP[answer]}"
        self._record(call, question, answer, question_id)
        return Answer(question.rule, question.record, Denial(question.rule, detail))

    def _record(
        self, call: Message, question: Question, answer: str, question_id: str | None = None
    ) -> None:
        fields: Json = {"tool": call.params["name"], "req_hash": digest(call.frame)}
        if question_id:
            fields["question"] = question_id
        self._state.journal.event("confirmation", **fields, answer=answer, rule=question.rule)


def without_retry(call: Message) -> Message:
    """Servers reject state that they did not issue."""
    params = {key: value for key, value in call.params.items() if key not in RETRY_KEYS}
    return call.with_body({**call.body, "params": params})


def fingerprint(call: Message) -> str:
    """The same for each retry of one call."""
    subject = [call.params["name"], call.params.get("arguments") or {}]
    return digest(json.dumps(subject, sort_keys=True).encode())


def _question(call: Message, verdict: PolicyVerdict) -> Question:
    asks = [ask for _, ask in verdict.asks]
    rule, first = verdict.asks[0]
    reasons = tuple(dict.fromkeys(ask.question for ask in asks if ask.question))
    lasting = tuple(dict.fromkeys(grant for ask in asks for grant in ask.lasting))
    detail = next((ask.detail for ask in asks if ask.question), first.detail)
    return Question(fingerprint(call), rule, detail, reasons, lasting, verdict.record)
