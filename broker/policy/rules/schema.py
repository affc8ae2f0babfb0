"""Arguments checked against the tool's own input schema.

The server writes the schema, and a pattern or a chain of references can take for ever. A thread
cannot be stopped, so the check runs in a process of its own.
"""

import json
import os
import sys
from contextlib import suppress
from functools import cache

from broker.limits import SCHEMA_SECONDS
from broker.platform.child import start_detached
from broker.platform.cpu_limit import OVERRUN_STATUS
from broker.policy.rule import Deny, Rule, Stage, Subject, Wait

_BOOT = f"import sys; sys.path = sys.argv[1:]; import {__name__}_checker as it; it.main()"


class CheckSchema(Rule):
    name = "check-schema"
    stage = Stage.ARGUMENTS
    needs_definition = True

    def __init__(self, seconds: float = SCHEMA_SECONDS) -> None:
        self._seconds = seconds
        self._idle = [_Checker()]

    def check(self, subject: Subject) -> Deny | Wait:
        schema = subject.definition.get("inputSchema")
        if not isinstance(schema, dict):
            return Deny("the tool has no input schema")
        arguments = {} if subject.arguments is None else subject.arguments
        return Wait(lambda: self._validate(schema, arguments))

    def _validate(self, schema: object, arguments: object) -> Deny | None:
        try:
            checker = self._idle.pop()
        except IndexError:
            checker = _Checker()
        if answer := checker.ask(json.dumps([self._seconds, schema, arguments])):
            self._idle.append(checker)
            detail = json.loads(answer)
            return Deny(detail) if detail else None
        status = checker.close()
        if status == OVERRUN_STATUS:
            return Deny(f"checking against the input schema took more than {self._seconds:g} s")
        return Deny(f"the process that checks schemas ended with status {status}; try again")


class _Checker:
    """It ends when its input closes. The variables meant for the server must not steer it."""

    def __init__(self) -> None:
        self._process = start_detached(
            [sys.executable, "-I", "-S", "-c", _BOOT, *sys.path], os.environ
        )
        # Wait for its imports, or the first call would be slow enough for others to overtake it.
        self.ask(json.dumps([SCHEMA_SECONDS, {}, {}]))

    def ask(self, question: str) -> bytes:
        assert self._process.stdin and self._process.stdout
        with suppress(OSError):
            self._process.stdin.write(question.encode() + b"\n")
            self._process.stdin.flush()
        return self._process.stdout.readline()

    def close(self) -> int:
        with suppress(OSError), self._process:
            self._process.wait()
        return self._process.returncode


@cache
def shared_schema_rule() -> CheckSchema:
    """One for every policy of this process, so that changing the rules starts no more checkers."""
    return CheckSchema()
