"""Arguments checked against the tool's own input schema.

The server writes the schema, and a pattern or a chain of references can take for ever. A thread
cannot be stopped, so the check runs in a process of its own.
"""

import json
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from broker.policy.rule import Rule, Stage, Subject

MAX_SECONDS = 2.0
_BOOT = f"import sys; sys.path = sys.argv[1:]; import {__name__}_checker as it; it.main()"


class CheckSchema(Rule):
    name = "check-schema"
    stage = Stage.ARGUMENTS
    needs_definition = True

    def __init__(self, seconds: float = MAX_SECONDS) -> None:
        self._seconds = seconds
        self._lock = threading.Lock()  # A listener's sessions share their rules.
        self._checker = _start_checker()

    def objection(self, subject: Subject) -> str | None:
        schema = subject.definition.get("inputSchema")
        if not isinstance(schema, dict):
            return "the tool has no input schema"
        arguments = {} if subject.arguments is None else subject.arguments
        question = json.dumps([self._seconds, schema, arguments]).encode() + b"\n"
        with self._lock:
            if answer := self._ask(question):
                objection: str | None = json.loads(answer)
                return objection
            ended, self._checker = self._checker, _start_checker()
        with suppress(BrokenPipeError), ended:
            ended.wait()
        if ended.returncode == -signal.SIGPROF:
            return f"checking against the input schema took more than {self._seconds:g} s"
        return f"the process that checks schemas ended with status {ended.returncode}; try again"

    def _ask(self, question: bytes) -> bytes:
        assert self._checker.stdin and self._checker.stdout
        with suppress(BrokenPipeError):
            self._checker.stdin.write(question)
            self._checker.stdin.flush()
        return self._checker.stdout.readline()


def _start_checker() -> "subprocess.Popen[bytes]":
    """It ends when its input closes. The variables meant for the server must not steer it."""
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _BOOT, *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
