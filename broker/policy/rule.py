"""The one interface that every rule has, and the order in which rules are asked."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import ClassVar, NamedTuple

from broker.protocol.frames import Json


class Stage(Enum):
    """What a rule looks at. NAME and DEFINITION also decide which tools a list shows."""

    METHOD = auto()
    NAME = auto()
    DEFINITION = auto()
    ARGUMENTS = auto()
    CONTENT = auto()


class Subject(NamedTuple):
    """What is known of a message. `definition` is empty unless a rule asks for it."""

    method: str = ""
    tool: str = ""
    definition: Json = {}  # noqa: RUF012 (never changed)
    arguments: object = None
    body: object = None


class Rule:
    name: ClassVar[str]
    stage: ClassVar[Stage]
    needs_definition: ClassVar[bool] = False

    def objection(self, subject: Subject) -> str | None:
        """Why the subject may not pass. The text is logged and sent, so it repeats no content."""
        raise NotImplementedError


class Denial(NamedTuple):
    rule: str
    detail: str
    stage: Stage

    def __str__(self) -> str:
        return f"denied by rule {self.rule}: {self.detail}"


class Interrupted(BaseException):
    """A rule was cut short, because the session must end now."""


class Policy:
    def __init__(self, rules: Iterable[Rule]) -> None:
        ordered = sorted(rules, key=lambda rule: rule.stage.value)

        def of(*stages: Stage) -> list[Rule]:
            return [rule for rule in ordered if rule.stage in stages]

        self.on_method = of(Stage.METHOD)
        self.on_outgoing = of(Stage.METHOD, Stage.CONTENT)
        self.on_listed_tool = of(Stage.NAME, Stage.DEFINITION)
        self.on_call_name = of(Stage.METHOD, Stage.NAME)
        self.on_call_body = of(Stage.DEFINITION, Stage.ARGUMENTS, Stage.CONTENT)
        self.needs_definitions = any(rule.needs_definition for rule in ordered)
        self._judging = False

    def judge(self, rules: list[Rule], subject: Subject) -> Denial | None:
        try:
            self._judging = True
            for rule in rules:
                try:
                    detail = rule.objection(subject)
                except Exception as error:  # Fail closed, and keep the session.
                    detail = f"it could not be checked ({type(error).__name__})"
                if detail is not None:
                    return Denial(rule.name, detail, rule.stage)
            return None
        finally:
            self._judging = False

    def interrupt(self) -> None:
        """For a signal handler. Rules can be slow, and they change nothing, so it is safe."""
        if self._judging:
            self._judging = False
            raise Interrupted
