"""Rules on what the server says about a tool."""

from collections.abc import Mapping
from typing import Any, Protocol

from broker.policy.rule import Rule, Stage, Subject
from broker.protocol.frames import as_object


class ReadOnly(Rule):
    name = "read-only"
    stage = Stage.DEFINITION
    needs_definition = True

    def objection(self, subject: Subject) -> str | None:
        annotations = as_object(subject.definition.get("annotations"))
        if annotations.get("readOnlyHint") is True:
            return None
        return "the server does not mark the tool as read-only"


class Pins(Protocol):
    """What was approved for one server. Each method gives the difference, or None."""

    def tool_drift(self, tool: Mapping[str, Any]) -> str | None: ...

    def instructions_drift(self, text: str) -> str | None: ...


class Baseline(Rule):
    name = "baseline"
    stage = Stage.DEFINITION
    needs_definition = True

    def __init__(self, pins: Pins, review_command: str) -> None:
        self._pins = pins
        self._advice = f"review it with `{review_command}`, and approve with --update-baseline"

    def objection(self, subject: Subject) -> str | None:
        drift = self._pins.tool_drift(subject.definition)
        return drift and f"{drift}; {self._advice}"

    def instructions_objection(self, instructions: object) -> str | None:
        if not isinstance(instructions, str):
            return "the instructions are not text"
        drift = self._pins.instructions_drift(instructions)
        return drift and f"{drift}; {self._advice}"
