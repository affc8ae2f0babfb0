"""Arguments checked against the tool's own input schema."""

from jsonschema import Draft202012Validator
from jsonschema.exceptions import ValidationError, best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from broker.policy import Rule, Stage, Subject

_MAX_DETAIL = 200


class CheckSchema(Rule):
    name = "check-schema"
    stage = Stage.ARGUMENTS
    needs_definition = True

    def objection(self, subject: Subject) -> str | None:
        schema = subject.definition.get("inputSchema")
        if not isinstance(schema, dict):
            return "the tool has no input schema"
        # Without a registry of our own, jsonschema downloads references.
        validator = validator_for(schema, default=Draft202012Validator)(schema, registry=Registry())
        arguments = {} if subject.arguments is None else subject.arguments
        try:
            first = next(validator.iter_errors(arguments), None)  # type: ignore[arg-type]
        except Unresolvable:
            return "the input schema refers to a document that herkos does not fetch"
        return None if first is None else _describe(best_match([first]))


def _describe(error: ValidationError) -> str:
    """Built from the schema alone: the library's own message quotes the value."""
    place = "/".join(map(str, error.absolute_schema_path))
    expectation = f"{place} is {error.validator_value!r}"[:_MAX_DETAIL]
    return f"the arguments do not fit the input schema, where {expectation}"
