"""The keywords that jsonschema reads in Python's way, read as JSON Schema defines them.

Patterns are ECMAScript's, where `$` does not match before a line feed and `\\d` is ASCII. Numbers
are decimal, so 19.99 is a multiple of 0.01.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import Any

import regress
from jsonschema.exceptions import ValidationError

Errors = Iterator[ValidationError]


@lru_cache(maxsize=1024)
def _compile(pattern: str) -> Callable[[str], object]:
    for flags in ("u", ""):
        with suppress(regress.RegressError):
            return regress.Regex(pattern, flags).find
    # Servers that are written in Python publish patterns in its own dialect.
    return re.compile(pattern).search


def _matches(pattern: str, text: str) -> bool:
    return _compile(pattern)(text.encode(errors="replace").decode()) is not None


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Errors:
    if isinstance(instance, str) and not _matches(pattern, instance):
        yield ValidationError("no match")


def _pattern_properties(validator: Any, patterns: Any, instance: Any, schema: Any) -> Errors:
    if isinstance(instance, dict):
        for pattern, subschema in patterns.items():
            for key in (key for key in instance if _matches(pattern, key)):
                yield from validator.descend(instance[key], subschema, key, pattern)


def _additional_properties(validator: Any, subschema: Any, instance: Any, schema: Any) -> Errors:
    named, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
    for key in instance if isinstance(instance, dict) else ():
        if key in named or any(_matches(pattern, key) for pattern in patterns):
            continue
        if subschema is False:
            yield ValidationError("not allowed")
        else:
            yield from validator.descend(instance[key], subschema, key)


def _multiple_of(validator: Any, step: float, instance: Any, schema: Any) -> Errors:
    if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(step)):
        yield ValidationError("not a multiple")


KEYWORDS = {
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "multipleOf": _multiple_of,
}
