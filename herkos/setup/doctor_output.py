"""What `doctor` says, as text."""

from collections.abc import Iterator

from herkos.setup.status import Facts
from herkos.text import counted, short_path
from herkos.wraps.entries import scoped_name


def doctor_lines(facts: Facts) -> Iterator[str]:
    clients, servers = facts["clients"], facts["servers"]
    yield from (f"fixed: {line}" for line in facts["fixed"])
    yield from _problem_lines("", facts["problems"])
    for client in clients:
        if client["ok"]:
            yield f"ok: {client['name']}: its hooks are active"
        yield from _problem_lines(f"{client['name']}: ", client["problems"])
    for server in servers:
        subject = f"{scoped_name(server['name'], server['scope'])} in {short_path(server['file'])}"
        if server["ok"]:
            yield f"ok: {subject}: {counted(len(server['tools']), 'tool')}"
        yield from _problem_lines(f"{subject}: ", server["problems"])
    if facts["sandbox"]["available"]:
        yield "ok: this machine can sandbox a server, with --isolate"
    else:
        yield f"note: this machine cannot sandbox a server: {facts['sandbox']['detail']}"
    yield from (f"warning: {line}" for line in facts["warnings"])
    kinds = {problem["kind"] for server in servers for problem in server["problems"]}
    if "launcher" in kinds and not facts["fixed"]:
        yield "`herkos doctor --fix` points every moved launcher at this herkos"
    if not servers and not clients:
        yield "no enabled server is wrapped, so none was started; `herkos init` wraps them"


def _problem_lines(subject: str, problems: list[Facts]) -> Iterator[str]:
    for problem in problems:
        yield f"PROBLEM: {subject}{problem['detail']}"
        yield from (f"  | {line}" for line in problem["stderr"].splitlines())
        yield f"  fix: {problem['fix']}"
