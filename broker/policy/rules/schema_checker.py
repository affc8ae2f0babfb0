"""The process that validates arguments: a JSON line in, and a JSON line out."""

import json
import sys
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import ValidationError, best_match
from jsonschema.validators import extend, validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from broker.platform.cpu_limit import limit_time
from broker.policy.rules.schema_keywords import KEYWORDS

_MAX_DETAIL = 200


def main() -> None:
    for line in sys.stdin.buffer:
        seconds, schema, arguments = json.loads(line)
        # The timer ends this process, even if the broker is gone.
        limit_time(seconds)
        objection = _objection(schema, arguments)
        limit_time(0)
        print(json.dumps(objection), flush=True)


def _objection(schema: dict[str, Any], arguments: Any) -> str | None:
    try:
        dialect = _corrected(validator_for(schema, default=Draft202012Validator))
        # A reference to a root that names its dialect would bring back the uncorrected one.
        schema.pop("$schema", None)
        # Without a registry of our own, jsonschema downloads references.
        validator = dialect(schema, registry=Registry())
        first = next(validator.iter_errors(arguments), None)
    except Unresolvable:
        return "the input schema refers to a document that herkos does not fetch"
    except Exception as error:
        return f"the input schema could not be applied ({type(error).__name__})"
    return None if first is None else _describe(best_match([first]))


@cache
def _corrected(dialect: Any) -> Any:
    return extend(dialect, KEYWORDS)  # type: ignore[no-untyped-call]


def _describe(error: ValidationError) -> str:
    """Built from the schema alone: the library's own message quotes the value."""
    place = "/".join(map(str, error.absolute_schema_path))
    expectation = f"{place} is {error.validator_value!r}"[:_MAX_DETAIL]
    return f"the arguments do not fit the input schema, where {expectation}"
