"""Rules that hold a server to the definitions and instructions that the user approved."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from broker.policy.rule import Deny, Rewrite, Rule, Stage, Subject
from broker.protocol.frames import HANDSHAKES, Json

# Told of each definition that is judged, and whether it differs from what was approved.
Recorder = Callable[[Mapping[str, Any], bool], None]


class ApprovedDefinitions(Protocol):
    """What was approved for one server. A `drift` is the difference in words, or None."""

    def knows(self, name: str) -> bool: ...

    def tool_drift(self, tool: Mapping[str, Any]) -> str | None: ...

    def instructions_drift(self, text: str) -> str | None: ...


class BaselineRule(Rule):
    name = "baseline"
    stage = Stage.DEFINITION
    needs_definition = True
    result_methods = HANDSHAKES

    def __init__(
        self, pins: ApprovedDefinitions, advice: str, record: Recorder = lambda *_: None
    ) -> None:
        self._pins = pins
        self._advice = advice
        self._record = record

    def check(self, subject: Subject) -> Deny | None:
        drift = self._pins.tool_drift(subject.definition)
        if subject.definition:
            self._record(subject.definition, drift is not None)
        if not drift:
            return None
        detail = f"{drift}; {self._advice}"
        change = "changed" if self._pins.knows(subject.tool) else "new"
        return Deny(detail, event=_drift(subject.tool, change, detail))

    def check_result(self, subject: Subject, result: Json) -> Rewrite | None:
        instructions = result.get("instructions")
        if not instructions:
            return None
        detail = "the instructions are not text"
        if isinstance(instructions, str):
            drift = self._pins.instructions_drift(instructions)
            if not drift:
                return None
            detail = f"{drift}; {self._advice}"
        rest = {key: value for key, value in result.items() if key != "instructions"}
        return Rewrite(rest, detail, event=_drift(None, "changed", detail))


class NewTools(BaselineRule):
    """Reports a listed tool that the baseline lacks, before the allowlist hides it in silence."""

    stage = Stage.NAME
    result_methods = frozenset[str]()

    def check(self, subject: Subject) -> Deny | None:
        is_new = subject.definition and not self._pins.knows(subject.tool)
        return super().check(subject) if is_new else None


class NoteDrift(Rule):
    """Records the listed tools that are `kept_out` by name, since no later rule sees those."""

    name = "baseline"
    stage = Stage.NAME
    is_permissive = True

    def __init__(
        self, pins: ApprovedDefinitions, record: Recorder, kept_out: Callable[[str], object]
    ) -> None:
        self._pins = pins
        self._record = record
        self._kept_out = kept_out

    def check(self, subject: Subject) -> None:
        if subject.definition and self._kept_out(subject.tool):
            self._record(subject.definition, self._pins.tool_drift(subject.definition) is not None)


def _drift(tool: str | None, change: str, detail: str) -> Json:
    return {"event": "drift", "tool": tool, "detail": detail, "change": change}
