"""A tool call's way to the server: judged, held if need be, recorded, and only then sent."""

from collections.abc import Generator
from functools import partial
from typing import Any

from broker.policy.policy import Denial, PolicyVerdict
from broker.policy.rule import Stage, Subject, Wait
from broker.policy.rules.names import Allowlist
from broker.protocol import replies
from broker.protocol.frames import CALL, Json, Message, protocol_meta
from broker.session.approvals import RETRY_KEYS, Approvals, fingerprint
from broker.session.catalog import Catalog
from broker.session.journal import digest
from broker.session.requests import Flow, Phase, Request, Withdrawn
from broker.session.roots import Roots
from broker.session.state import State
from broker.session.tasks import Tasks

_HIDING_STAGES = (Stage.METHOD, Stage.NAME, Stage.DEFINITION)


class Calls:
    def __init__(
        self, state: State, catalog: Catalog, roots: Roots, approvals: Approvals, tasks: Tasks
    ) -> None:
        self._state = state
        self._catalog = catalog
        self._roots = roots
        self._approvals = approvals
        self._tasks = tasks

    def admit(self, call: Message) -> None:
        state, policy = self._state, self._state.policy
        request = Request(call.id, CALL, state.now)
        request.tool = call.params["name"]
        is_plain = not policy.on_call_body and RETRY_KEYS.isdisjoint(call.params)
        if is_plain and policy.allows_name(state.info, request.tool):
            self._forward(request, call, call.frame, Allowlist.name, None)
        else:
            request.size = len(call.frame)
            request.is_task_call = "task" in call.params and not call.is_modern
            state.run(state.client, request, self._flow(request, call))

    def _flow(self, request: Request, call: Message) -> Flow:
        state = self._state
        if state.policy.allows_name(state.info, request.tool) and self._roots.ask_by_retry(call):
            return
        call = self._roots.take_from_retry(request, call)
        try:
            call, answer = self._approvals.answer_in_retry(call)
            verdict = yield from self._judge(request, call)
            if verdict.asks and not verdict.denial and answer is None:
                state.log_events(verdict)
                answer = yield from self._approvals.ask(request, call, verdict)
                if answer is None:
                    return
                if not answer.denial:
                    # Rules, definitions and links may have changed while the user thought.
                    verdict = yield from self._judge(request, call)
        except Withdrawn as withdrawn:
            state.journal.call(call, False, withdrawn.cause, {"detail": withdrawn.detail})
            state.client.fail_withdrawn(call.id, withdrawn)
            return
        state.report(request.tool, verdict)
        extra = {**answer.record, **verdict.record} if answer else verdict.record
        if denial := (answer and answer.denial) or verdict.denial:
            self._deny(request, call, denial, extra)
            return
        rule = Allowlist.name
        if answer:
            rule, extra["confirmed"] = answer.rule, True
            request.approval = fingerprint(call), rule
        if verdict.observed:
            rule = verdict.observed.rule
            extra.update(detail=verdict.observed.detail, observed=True)
        self._dispatch(request, call, verdict, rule, extra)

    def _judge(self, request: Request, call: Message) -> Generator[Wait | None, Any, PolicyVerdict]:
        """By one policy throughout, even if another takes its place while the call waits."""
        state, policy, verdict = self._state, self._state.policy, PolicyVerdict()
        if not policy.allows_name(state.info, request.tool):
            verdict = policy.evaluate_now(
                policy.on_call_name, Subject(state.info, CALL, request.tool)
            )
            if verdict.denial:
                return verdict
        definition: Json = {}
        if policy.needs_definitions:
            found = yield from self._catalog.find(request, call)
            if isinstance(found, Denial):
                policy.add_denial(found, verdict, policy.insists_on_definitions)
            else:
                definition = found
        if verdict.denial:
            return verdict
        info = (yield from self._roots.fetch(request, call)) if policy.needs_roots else state.info
        arguments = call.params.get("arguments")
        subject = Subject(info, CALL, request.tool, definition, arguments, call.body, request.size)
        yield from policy.evaluate(policy.on_call_body, subject, verdict)
        return verdict

    def _dispatch(
        self, request: Request, call: Message, verdict: PolicyVerdict, rule: str, extra: Json
    ) -> None:
        state, frame = self._state, call.frame
        if verdict.rewrite:
            params = {**call.params, "arguments": verdict.rewrite[1].value}
            frame = call.with_body({**call.body, "params": params}).frame
            extra["sent_hash"] = digest(frame)
        request.since = state.now
        self._forward(request, call, frame, rule, extra)
        if verdict.timeout:
            request.timeout, request.protocol_meta = verdict.timeout, protocol_meta(call.meta)
            state.timers.set(request, state.now + request.timeout, partial(self._expire, request))

    def _forward(
        self, request: Request, call: Message, frame: bytes, rule: str, extra: Json | None
    ) -> None:
        assert call.id is not None
        state = self._state
        request.record = state.journal.call(call, True, rule, extra)
        request.phase, request.is_outcome_owed = Phase.SENT, True
        if CALL in state.policy.on_result:
            request.arguments = call.params.get("arguments")
        state.client.pending[call.id] = request
        state.server.outbox.append(frame)

    def _deny(self, request: Request, call: Message, denial: Denial, extra: Json) -> None:
        self._state.notices.append(f"{request.tool} {denial}")
        self._state.journal.call(call, False, denial.rule, {**extra, "detail": denial.detail})
        self._refuse(request, str(denial), is_hidden=denial.stage in _HIDING_STAGES)

    def _refuse(self, request: Request, text: str, *, is_hidden: bool = False) -> None:
        if is_hidden or request.is_task_call:
            self._state.client.fail(request.id, replies.INVALID_PARAMS, text)
        else:
            self._state.client.tell(replies.tool_error(request.id, text))

    def _expire(self, request: Request) -> None:
        assert request.id is not None
        state = self._state
        detail = f"no answer within {request.timeout:g} s; the call may have had an effect"
        text = f"cancelled by rule timeout: {detail}"
        if request.phase is Phase.TASK:
            self._tasks.expire(request, text)
        elif request.phase is Phase.SENT:
            state.finish(request, "timeout")
            state.client.give_up(request, Phase.TIMED_OUT)
            self._refuse(request, text)
            state.server.tell(replies.cancellation(request.id, "timeout"))
