"""Listing the tools of entries that may need a sign-in first, and offering that sign-in."""

import subprocess
import sys
from collections.abc import Sequence

import click

from herkos.clients.configs.launch import expanded, own_account
from herkos.clients.configs.mcp_remote import read_mcp_remote
from herkos.clients.configs.oauth_settings import declares_oauth
from herkos.errors import HerkosError
from herkos.settings.check import check_settings
from herkos.settings.managed.status import managed_problem
from herkos.text import printable, shell_command
from herkos.wraps.entries import label
from herkos.wraps.login_status import account_of, has_token, login_of, login_words, store_of
from herkos.wraps.obstacles import exposure, holds_secret
from herkos.wraps.probe import Outcome, ProbeFailure, confined_target_of, probe_all
from herkos.wraps.register.plan import Job


def probe_with_logins(jobs: Sequence[Job], timeout: float) -> dict[Job, Outcome]:
    """A job that cannot go on without a login is ended here, and has no result."""
    # For each mcp-remote line that herkos is to take the place of, the wrap to fall back on.
    local = {job: job.settings for job in jobs}
    for job in jobs:
        _prepare(job)
    results = {}
    # Once as it is, once more after a sign-in, and last as a local server.
    pending = [job for job in jobs if job.is_live and job.needs_tools]
    may_offer = True
    while pending:
        targets = [(label(j.server), confined_target_of(j.server, j.in_force)) for j in pending]
        probed, pending = zip(pending, probe_all(targets, timeout), strict=True), []
        for job, found in probed:
            needs_login = isinstance(found, ProbeFailure) and found.needs_oauth
            if needs_login and may_offer and _signs_in(job):
                pending.append(job)
            elif isinstance(found, ProbeFailure) and _replaces_mcp_remote(job):
                job.settings = local[job]
                _keep_mcp_remote(job, _how_to_sign_in(job) if needs_login else found.reason)
                pending.append(job)
            elif needs_login:
                _leave(job)
            else:
                results[job] = found
        may_offer = False
    _note_shared_logins(jobs)
    return results


def _prepare(job: Job) -> None:
    """An entry that works today must not be wrapped into one that waits for a login."""
    server = job.server
    if job.plan.is_new_entry and job.settings.url:
        _give_account(job)
    if server.brokered or job.plan.is_new_entry:
        return
    if server.transport == "remote":
        _give_account(job)
        if declares_oauth(server) and not _signs_in(job):
            _leave(job)
    elif line := read_mcp_remote(server.command):
        direct = line.as_settings()[0].flags_given()
        local, job.settings = job.settings, job.settings._replace(command=(), **direct)
        _give_account(job)
        unsupported = line.unsupported and line.unsupported.partition("=")[0][:40]
        obstacle = f"herkos has nothing like its {unsupported}" if unsupported else None
        if obstacle := obstacle or _obstacle(job):
            job.settings = local
            _keep_mcp_remote(job, obstacle)


def _give_account(job: Job) -> None:
    """Keep two entries with one URL from being put on one account unasked."""
    if not (job.in_force.account or "account" in job.plan.request.unset):
        job.settings = job.settings._replace(account=own_account(job.server))


def _note_shared_logins(jobs: Sequence[Job]) -> None:
    """Entries in different files are taken for one account, so say where their names differ."""
    first_users: dict[str, Job] = {}
    for job in jobs:
        if not (job.is_live and job.settings.url):
            continue
        account = job.in_force.account or ""
        if (store := store_of(job.server, account)) and login_of(job.server, account):
            first = first_users.setdefault(store.name, job).server
            if first.name != job.server.name:
                job.notes.append(
                    f"it shares one login with {label(first)}; for another account, register it"
                    " with --account NAME"
                )


def _obstacle(job: Job) -> str | None:
    """Why `job.settings` cannot stand in for its mcp-remote line."""
    try:
        settings = job.in_force
        check_settings(settings)
    except HerkosError as error:
        return str(error)
    url = settings.url or ""
    if holds_secret(url):
        return "its URL holds a secret"
    launched = settings._replace(url=expanded(job.server, url))
    if problem := exposure(settings) or managed_problem(launched):
        return problem
    # With no probe to show that it works, a login or a token has to.
    if job.needs_tools or _signs_in(job):
        return None
    return f"it may need a login; {_advice(job)}"


def _replaces_mcp_remote(job: Job) -> bool:
    return bool(job.settings.url and job.server.command)


def _keep_mcp_remote(job: Job, reason: str) -> None:
    job.notes.append(f"mcp-remote stays in its launch line: {reason}")


def _is_signed_in(job: Job) -> bool:
    state = login_of(job.server, job.in_force.account or "")
    return has_token(job.in_force) or bool(state and not state.problem)


def _signs_in(job: Job) -> bool:
    """Whether the user is signed in, perhaps for another entry with this URL, or does so now."""
    if _is_signed_in(job):
        return True
    wanted = job.plan.request.login
    if wanted is None:
        sys.stdout.flush()
        question = f"Sign in to {printable(label(job.server))} with OAuth now?"
        wanted = click.confirm(question, default=True, err=True)
    # In a process of its own, whose wait for a pasted answer cannot swallow a later question's.
    command = [sys.executable, "-P", "-m", "herkos", *_login_words(job)]
    return wanted and subprocess.call(command) == 0


def _login_words(job: Job) -> list[str]:
    if job.plan.is_new_entry:
        words, usual = ["login", "--url", expanded(job.server, job.settings.url or "")], ""
    else:
        words, usual = login_words(job.server), account_of(job.server)
    # A line that stays with mcp-remote for now has no account in its settings.
    account = (job.in_force.account or "") if job.settings.url else usual
    return words if account == usual else [words[0], f"--account={account}", *words[1:]]


def _leave(job: Job) -> None:
    if job.plan.request.is_for_all:
        job.skipped = _how_to_sign_in(job)
    else:
        job.failure = _how_to_sign_in(job)


def _how_to_sign_in(job: Job) -> str:
    return f"it signs in with OAuth; {_advice(job)}"


def _advice(job: Job) -> str:
    return f"run `{shell_command(['herkos', *_login_words(job)])}` first, or add --login"
