"""Rules on what the server says about a tool."""

from broker.policy.rule import Deny, Rule, Stage, Subject
from broker.protocol.frames import as_object


class ReadOnly(Rule):
    name = "read-only"
    stage = Stage.DEFINITION
    needs_definition = True

    def check(self, subject: Subject) -> Deny | None:
        annotations = as_object(subject.definition.get("annotations"))
        if annotations.get("readOnlyHint") is True:
            return None
        return Deny("the server does not mark the tool as read-only")
