"""All that `doctor` found, as text and as JSON."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from broker.sandbox.support import Support, describe_support
from herkos.health.doctor import Checkup, Problem, check_keys, check_servers
from herkos.health.status import identity
from herkos.registration.selection import label, open_configs
from herkos.text import counted


class Diagnosis(NamedTuple):
    sandbox: Support
    # Those of no one server.
    problems: list[Problem]
    checkups: list[Checkup]

    @property
    def problem_count(self) -> int:
        return len(self.problems) + sum(len(checkup.problems) for checkup in self.checkups)

    def as_json(self) -> dict[str, Any]:
        servers = [
            identity(checkup.server)
            | {
                "ok": not checkup.problems,
                "tools": checkup.tools,
                "problems": [problem._asdict() for problem in checkup.problems],
            }
            for checkup in self.checkups
        ]
        return {
            "ok": not self.problem_count,
            "sandbox": self.sandbox._asdict(),
            "problems": [problem._asdict() for problem in self.problems],
            "servers": servers,
        }

    def lines(self) -> Iterator[str]:
        state = "available" if self.sandbox.available else "not available"
        yield f"sandbox: {state} ({self.sandbox.detail})"
        for problem in self.problems:
            yield from _problem_lines("", problem)
        for server, problems, shown in self.checkups:
            subject = f"{label(server)} in {server.file}: "
            if not problems:
                yield f"ok: {subject}{counted(len(shown or ()), 'tool')}"
            for problem in problems:
                yield from _problem_lines(subject, problem)
        if not self.checkups:
            yield "no enabled server is wrapped, so none was started; `herkos init` wraps them"


def diagnose(paths: tuple[str, ...], timeout: float) -> Diagnosis:
    configs, unreadable = open_configs(paths)
    servers = [
        server
        for config in configs
        for server in config.servers
        if (server.brokered or server.wrap_fault) and not server.disabled
    ]
    problems = [Problem("config", error, "correct the file") for error in unreadable.values()]
    problems += check_keys(servers)
    return Diagnosis(describe_support(), problems, check_servers(servers, timeout))


def _problem_lines(subject: str, problem: Problem) -> Iterator[str]:
    yield f"PROBLEM: {subject}{problem.detail}"
    yield from (f"  | {line}" for line in problem.stderr.splitlines())
    yield f"  fix: {problem.fix}"
