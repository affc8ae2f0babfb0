"""Starting the servers that have no allowlist yet, and deciding which of their tools go on it."""

from collections.abc import Sequence

from broker.transport.discovery import Discovery
from herkos.probing.probe import ProbeFailure, probe_all
from herkos.registration import remote
from herkos.registration.confinement import confined_target_of
from herkos.registration.flags import is_plain
from herkos.registration.paths import default_baseline, portable
from herkos.registration.plan import Job, Plan
from herkos.registration.selection import label

_STDERR_LINES = 15


def discover_tools(plans: Sequence[Plan], timeout: float) -> None:
    work = [(plan, job) for plan in plans for job in plan.jobs if job.is_live and job.needs_tools]
    targets = [(label(job.server), confined_target_of(job.server, job.settings)) for _, job in work]
    for (plan, job), found in zip(work, probe_all(targets, timeout), strict=True):
        if isinstance(found, Discovery):
            _pin(plan, job, found)
        elif found.needs_oauth and plan.request.is_for_all:
            job.skipped = remote.OAUTH
        else:
            job.failure = remote.OAUTH if found.needs_oauth else found.reason
            job.notes += stderr_lines(found)


def stderr_lines(failure: ProbeFailure) -> list[str]:
    return [f"| {line}" for line in failure.stderr.splitlines()[-_STDERR_LINES:]]


def _pin(plan: Plan, job: Job, found: Discovery) -> None:
    from scanner.poison import examine_instructions, examine_tool

    names = [tool["name"] for tool in found.tools]
    refused = {}
    for tool in found.tools:
        verdict = examine_tool(tool, names)
        if verdict and verdict.kind == "poisoned":
            refused[tool["name"]] = f"poisoned: {verdict.reason}: {verdict.quote}"
        elif not is_plain(tool["name"]):
            refused[tool["name"]] = "a client could expand or split its name; use a --policy file"
    job.notes += [f"left off {name[:100]}: {reason}" for name, reason in refused.items()]
    verdict = examine_instructions(found.instructions or "", names)
    if verdict and verdict.kind == "poisoned":
        job.notes.append(f"withheld its instructions: poisoned: {verdict.reason}: {verdict.quote}")
        found = found._replace(instructions=None)
    job.discovery = found
    job.settings = job.settings._replace(
        name=job.settings.name or job.server.serve_name,
        allow_tool=tuple(dict.fromkeys(name for name in names if name not in refused)),
        baseline=job.settings.baseline
        or portable(plan.config, job.server, default_baseline(plan.config)),
    )
