"""What the session writes in its log, and when the driver must make it durable."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Protocol

from broker.policy.rule import Denial
from broker.protocol.frames import Json, Message, as_object
from broker.session.peer import MAX_REMEMBERED, Request

MAX_LOGGED_TEXT = 256
MAX_SERVER_EVENTS = 1000  # Or a server could fill the disk with frames that are refused.
_TASK_OUTCOMES = {"completed": "ok", "failed": "error", "cancelled": "cancelled"}

Fields = Mapping[str, object]


class Log(Protocol):
    """The `add` methods only buffer; `commit` raises OSError if the records cannot be written."""

    def add(self, kind: str, fields: Fields) -> int: ...

    def add_call(
        self, tool: str, request_hash: str, allowed: bool, rule: str, extra: Fields | None = None
    ) -> int: ...

    def add_result(
        self,
        call: int,
        outcome: str,
        duration_ms: float,
        response_hash: str | None,
        extra: Fields | None = None,
    ) -> object: ...

    def commit(self, durable: bool) -> None: ...

    def seal(self, reason: str) -> str: ...


def digest(frame: bytes) -> str:
    return hashlib.sha256(frame).hexdigest()


class Journal:
    """With no log, as under --no-receipts, it records nothing."""

    def __init__(
        self, log: Log | None, show_arguments: Callable[[object], str] | None = None
    ) -> None:
        self._log = log
        self._show_arguments = show_arguments
        self._finished: list[tuple[int, float, str, Message | None]] = []
        self._tasks: dict[str, Request] = {}
        self._server_events = 0
        self.must_commit = False
        self.has_unwritten = False

    def call(self, message: Message, allowed: bool, rule: str, extra: Json) -> int | None:
        if self._log is None:
            return None
        self.must_commit = True
        if self._show_arguments:
            extra["args"] = self._show_arguments(message.params.get("arguments"))
        tool = message.params["name"][:MAX_LOGGED_TEXT]
        return self._log.add_call(tool, digest(message.frame), allowed, rule, extra)

    def event(self, event: str, **fields: object) -> None:
        if fields.get("from") == "server":
            self._server_events += 1
            if self._server_events > MAX_SERVER_EVENTS:
                return
        if self._log is not None:
            self.must_commit = True
            short = {
                key: value[:MAX_LOGGED_TEXT] if isinstance(value, str) else value
                for key, value in fields.items()
            }
            self._log.add("event", {"event": event, **short})

    def request(
        self, sender: str, method: str, message: Message, denial: Denial | None, passed: bool
    ) -> None:
        """A message other than a tool call."""
        verdict: Json = {"from": sender, "allowed": passed, "rule": ""}
        if denial:
            verdict.update(rule=denial.rule, detail=denial.detail)
        if denial and passed:
            verdict["observed"] = True
        self.event("request", method=method, req_hash=digest(message.frame), **verdict)

    def unanswered(self, request: Request, now: float, outcome: str) -> None:
        self._finish(request, now, outcome, None)

    def answered(self, request: Request, now: float, response: Message) -> None:
        result = response.result
        if request.call is not None:
            task = _task_in(result)
            self._finish(request, now, "task" if task else _outcome(response), response)
            if task and len(self._tasks) < MAX_REMEMBERED:
                self._tasks[task] = request
        elif isinstance(request.subject, str) and request.subject in self._tasks:
            outcome = _task_outcome(request.method, response)
            if outcome:
                self._finish(self._tasks.pop(request.subject), now, outcome, response)

    def _finish(self, request: Request, now: float, outcome: str, response: Message | None) -> None:
        if request.call is not None:
            self._finished.append((request.call, now - request.since, outcome, response))
            self.has_unwritten = True

    def settle(self) -> None:
        """Add the `result` records. Hashing is slow, so this waits until the replies have left."""
        for call, seconds, outcome, response in self._finished:
            assert self._log is not None
            extra = {"task": _task_in(response.result)} if response and outcome == "task" else None
            self._log.add_result(
                call, outcome, seconds * 1000, digest(response.frame) if response else None, extra
            )
        self._finished.clear()

    def commit(self) -> None:
        self.settle()
        durable, self.must_commit, self.has_unwritten = self.must_commit, False, False
        if self._log is not None:
            self._log.commit(durable)

    def seal(self, reason: str) -> str | None:
        """The log's tip. Nothing is recorded after this."""
        self.settle()
        log, self._log, self.must_commit = self._log, None, False
        return log.seal(reason) if log else None


def _outcome(response: Message) -> str:
    if "result" not in response.body:
        return "error"
    if response.result.get("resultType") == "input_required":
        return "input_required"
    return "tool_error" if response.result.get("isError") is True else "ok"


def _task_in(result: Json) -> str | None:
    handle = result if result.get("resultType") == "task" else result.get("task")
    task = as_object(handle).get("taskId")
    return task[:MAX_LOGGED_TEXT] if isinstance(task, str) else None


def _task_outcome(method: str, response: Message) -> str | None:
    if method == "tasks/result":
        return _outcome(response)
    if as_object(response.result.get("result")).get("isError") is True:
        return "tool_error"
    status = response.result.get("status")
    # A legacy `tasks/get` says only that the result is ready to be fetched.
    if status == "completed" and "result" not in response.result:
        return None
    return _TASK_OUTCOMES.get(str(status))
