"""Carrying out a plan: the edit, the baseline, and the report."""

from herkos.configs import Config, ConfigError, Server
from herkos.configs.launch import path_in
from herkos.configs.syntax.editor import Editor
from herkos.files import ChangedMeanwhile, ensure_unchanged
from herkos.registration import cautions, changes, local, remote
from herkos.registration.paths import launcher_for
from herkos.registration.plan import Job, Plan, add_entry, make_plan
from herkos.registration.selection import label
from herkos.text import advise, counted, say


def carry_out(plan: Plan, dry_run: bool) -> bool:
    """Returns whether no entry failed."""
    if any(job.needs_tools for job in plan.jobs):
        _catch_up(plan)
    if any(job.is_live for job in plan.jobs):
        editor, result, edited = _edit(plan)
        is_changed = result.document.data != plan.config.document.data
        if dry_run and is_changed:
            for line in changes.diff(plan.config, result, editor.splices):
                say(line)
        elif not dry_run:
            _approve(edited)
            if is_changed:
                changes.save(plan.config, result)
    _report(plan, dry_run)
    return not any(job.failure for job in plan.jobs)


def _catch_up(plan: Plan) -> None:
    """Clients save these files at any time. Go on with the new text if our entries are the same."""
    try:
        ensure_unchanged(plan.config.path, plan.config.document.data)
    except ChangedMeanwhile:
        fresh = make_plan(plan.config.path, plan.request)
        now = {job.server.place: job.server for job in fresh.jobs}
        for job in (job for job in plan.jobs if job.is_live):
            server = now.get(job.server.place)
            if server is None or server.entry.value != job.server.entry.value:
                raise
            job.server = server
        plan.config = fresh.config


def _edit(plan: Plan) -> tuple[Editor, Config, list[tuple[Job, Server]]]:
    """Also gives each job's server as it is in the edited text."""
    config = plan.config
    if plan.is_new_entry:
        editor, result, server = add_entry(config, plan.request, plan.jobs[0].settings)
        return editor, result, [(plan.jobs[0], server)]
    editor, expected = Editor(config.document), {}
    for job in (job for job in plan.jobs if job.is_live):
        server, launcher = job.server, launcher_for(config, job.server)
        wrap = local.wrap if server.command_node else remote.wrap
        try:
            with changes.all_or_nothing(editor):
                expected[server] = wrap(editor, server, launcher, job.settings)
        except ConfigError as error:
            job.failure = str(error)
    result = changes.checked_result(config, editor, expected)
    after = dict(zip(config.servers, result.servers, strict=True))
    return editor, result, [(job, after[job.server]) for job in plan.jobs if job.is_live]


def _approve(edited: list[tuple[Job, Server]]) -> None:
    for job, server in edited:
        if job.discovery and job.settings.baseline:
            from herkos.baselines import record

            record(path_in(server, job.settings.baseline), server, job.discovery)


def _report(plan: Plan, dry_run: bool) -> None:
    config = plan.config
    for other in config.others if plan.request.is_for_all else ():
        say(f"skipped {other.name}: {other.reason}")
    for job in plan.jobs:
        if job.skipped:
            say(f"skipped {label(job.server)}: {job.skipped}")
        elif job.failure:
            advise(f"could not wrap {label(job.server)} (line {job.server.line}): {job.failure}")
        else:
            say(
                f"{_verb(plan, job, dry_run)} {label(job.server)} in {config.path}: {_allowed(job)}"
            )
        for note in job.notes:
            (advise if job.failure else say)(f"  {note}")
    live = [job for job in plan.jobs if job.is_live]
    for caution in cautions.cautions(config, live):
        advise(f"warning: {caution}")
    if live and not dry_run:
        advise(
            f"Restart the client to use it. `herkos unregister --config {config.path}` undoes it."
        )


def _verb(plan: Plan, job: Job, dry_run: bool) -> str:
    if plan.is_new_entry:
        return "would add" if dry_run else "added"
    if job.server.brokered:
        return "would update" if dry_run else "updated"
    return "would wrap" if dry_run else "wrapped"


def _allowed(job: Job) -> str:
    settings = job.settings
    names = ", ".join([*settings.allow_tool, *settings.allow_glob])
    if job.discovery:
        return f"pinned {counted(len(settings.allow_tool), 'tool')}" + (names and f" ({names})")
    return f"allows {names or f'what {settings.policy} does'}"
