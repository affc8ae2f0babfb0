"""The steps of `init`. A project's config may be a stranger's, so nothing starts before a yes."""

import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

import click

from herkos.clients.configs.reader import find_configs
from herkos.clients.settings.files import find_settings
from herkos.errors import HerkosError, expected_failures
from herkos.hooks.rules import DEFAULT_RULES, rules_path
from herkos.scanning import scan
from herkos.setup.hooks.clients import HookedClient, present_clients
from herkos.setup.hooks.install import CannotHook, install, plan_installation
from herkos.setup.status import overview
from herkos.setup.status_output import coverage_lines
from herkos.state.folders import default_key, default_receipts
from herkos.text import advise, counted, first_few, say, say_all, shell_command, short_path
from herkos.wraps.edit.saving import tried
from herkos.wraps.entries import label, not_understood, open_configs
from herkos.wraps.register.apply import carry_out
from herkos.wraps.register.context_setup import set_up_projects
from herkos.wraps.register.discovery import discover_tools
from herkos.wraps.register.plan import Job, WrapPlan, WrapRequest, plan_wraps
from herkos.wraps.register.protection import MEANINGS, protections
from herkos.wraps.register.report import Advise
from receipts.format.keys import load_or_create
from scanner.audits import exposure
from scanner.detect.secrets import mask_secrets


class InitOptions(NamedTuple):
    """The flags of `init`, and whether the user is at the terminal."""

    yes: bool
    protect: bool
    hooks: bool
    live_spans: bool
    configs: tuple[str, ...]
    remotes: bool
    login: bool | None
    probe_timeout: float
    can_ask: bool


def initialise(options: InitOptions) -> bool:
    """Returns whether every file could be read, and all that was chosen hooked and wrapped."""
    paths, asks = options.configs, options.can_ask and not options.yes
    request = WrapRequest(
        remotes=options.remotes or asks or bool(options.login),
        protect=options.protect,
        login=options.login if asks else bool(options.login),
        is_brief=True,
    )
    if not os.path.exists(default_key()):
        say(f"made a key to sign your logs: {short_path(default_key())}")
    load_or_create(default_key())
    present = [] if paths else present_clients()
    clients, are_hookable = _plan_hooks(present if options.hooks else [], request)
    configs, unreadable = open_configs(paths, remembered=False)
    for error in unreadable.values():
        advise(f"left alone: {error}")
    is_done = are_hookable and not unreadable
    plans = [plan_wraps(config, request) for config in configs]
    _show(plans, has_clients=bool(present))
    if request.protect:
        _say_protections(clients, plans)
    _say_what_scan_finds(paths, request.protect)
    has_work = bool(clients or _jobs(plans))
    if has_work and not options.yes and not _agrees(clients, plans, options.can_ask):
        return is_done

    advice: list[str] = []  # Several configs, or several edits of one, bring the same advice.
    try:
        is_done &= _wrap(plans, options.probe_timeout, advice.append)
        if options.live_spans:
            is_done &= _set_up_live_spans(options, advice.append)
        # Gemini CLI has its servers in the file of its hooks, and `unregister` goes the other way.
        is_done &= _hook(clients, request)
    finally:
        for line in dict.fromkeys(advice):
            advise(line)
    for client in () if options.hooks else present:
        client.note_declined(not os.path.exists(rules_path(client.name)))
    _conclude(paths, has_work or options.live_spans)
    return is_done


def _plan_hooks(
    clients: Sequence[HookedClient], request: WrapRequest
) -> tuple[list[HookedClient], bool]:
    """Show what each client needs. Returns those with a need, and whether all could be read."""
    due, are_readable = [], True
    if clients:
        say("the clients' own tools (shell, files, web)")
    for client in clients:
        try:
            installation = plan_installation(client, request)
        except CannotHook as reason:
            say(f"  {client.name}: skip: {reason}")
            continue
        except (HerkosError, OSError) as error:
            advise(f"  {client.name}: left alone: {error}")
            are_readable = False
            continue
        if installation.changes_settings:
            say(f"  {client.name}: add hooks to {short_path(client.path)}")
        elif installation.rules.is_changed:
            say(f"  {client.name}: update its rules")
        else:
            say(f"  {client.name}: already hooked")
            continue
        due.append(client)
    return due, are_readable


def _hook(clients: Sequence[HookedClient], request: WrapRequest) -> bool:
    """One client whose files cannot be written does not stop the others."""
    hooked = [c.name for c in clients if tried(f"could not hook {c.name}", install, c, request)]
    if hooked:
        say(f"hooked {', '.join(hooked)}")
    return len(hooked) == len(clients)


def _conclude(paths: tuple[str, ...], needs_restart: bool) -> None:
    """What is protected now and what is not, as `status` would find it, and the next step."""
    found = open_configs(paths, remembered=False)
    clients = [] if paths else present_clients()
    facts = overview(default_key(), default_receipts(), found, clients)
    say_all(coverage_lines(facts))
    step = facts["next_step"]
    is_hooked = any(client["hooked"] for client in facts["clients"])
    if needs_restart and (is_hooked or any(server["brokered"] for server in facts["servers"])):
        advise("`herkos unregister --all` undoes this.")
        advise(f"Restart the clients, then {step}." if step else "Restart the clients.")
    elif step:
        advise(f"Next: {step}.")


def _set_up_live_spans(options: InitOptions, conclude: Advise) -> bool:
    question = "Add the context server, and let only the code that it shows leave?"
    if options.yes or (options.can_ask and _confirm(question, default=True)):
        return set_up_projects(options.configs, conclude)
    advise("Live spans were not set up. `herkos init --live-spans --yes` does it without asking.")
    return True


def _jobs(plans: Sequence[WrapPlan]) -> list[Job]:
    return [job for plan in plans for job in plan.live]


def _show(plans: Sequence[WrapPlan], has_clients: bool) -> None:
    for plan in plans:
        say(f"{short_path(plan.config.path)} ({plan.config.client.name})")
        for job in plan.jobs:
            say(f"  {label(job.server)}: {_action(job)}")
        for other in not_understood(plan.config):
            say(f"  {other.name}: skip: {other.reason}")
    if not plans and not has_clients:
        say("found no config with MCP servers; name one with --config FILE")


def _action(job: Job) -> str:
    server = job.server
    if not job.is_live:
        return f"skip: {job.skipped or job.failure}"
    launch = shell_command(server.command) if server.command else server.url or ""
    action = "update its wrap" if server.brokered else "wrap"
    return f"{'start and ' * job.needs_tools}{action}: {mask_secrets(launch)}"


def _say_what_scan_finds(paths: tuple[str, ...], will_guard: bool) -> None:
    if not (paths or find_configs() or find_settings()):
        return
    try:
        report = scan(paths)
    except expected_failures() as error:
        advise(f"scan did not run: {error}")
        return
    for warning in () if will_guard else exposure.warnings(report.servers):
        advise(warning)
    # That a server is not wrapped is what this command is here to change.
    found = [each for each in (*report.findings, *report.unchecked) if each.kind != "unbrokered"]
    if not found:
        return
    say(f"scan found {counted(len(found), 'thing')} to look at; `herkos scan` has the fixes:")
    servers = {(server.file, server.name) for server in report.servers}
    subjects: dict[str, list[str]] = {}
    for each in found:
        place = "" if (each.file, each.server) in servers else f" in {short_path(each.file)}"
        subjects.setdefault(f"{each.kind} ({each.severity})", []).append(each.server + place)
    for kind, named in subjects.items():
        say(f"  {kind}: {first_few(dict.fromkeys(named))}")


def _say_protections(clients: Sequence[HookedClient], plans: Sequence[WrapPlan]) -> None:
    covered = [(job.server.name, list(protections(job.server))) for job in _jobs(plans)]
    # For a client's own tools, the guard asks about secrets where a server's rules refuse.
    covered += [(client.name, list(DEFAULT_RULES)) for client in clients]
    if covered:
        say("herkos will")
    for field, meaning in MEANINGS.items():
        names = [name for name, fields in covered if field in fields]
        if names:
            whose = "" if len(names) == len(covered) else f" ({first_few(dict.fromkeys(names))})"
            say(f"  {meaning}{whose}")


def _agrees(clients: Sequence[HookedClient], plans: Sequence[WrapPlan], can_ask: bool) -> bool:
    if not can_ask:
        again = shell_command(["herkos", *sys.argv[1:], "--yes"])
        advise(f"No config was changed, since there is no terminal to ask at. Run `{again}`.")
        return False
    deeds = [f"hook {counted(len(clients), 'client')}"] if clients else []
    if jobs := _jobs(plans):
        deeds.append(f"start and wrap {counted(len(jobs), 'server')}")
    if _confirm(f"{', and '.join(deeds).capitalize()}?", default=False):
        return True
    advise("No config was changed. `herkos init --config FILE` does one file.")
    return False


def _confirm(question: str, default: bool) -> bool:
    sys.stdout.flush()
    return click.confirm(question, default=default, err=True)


def _wrap(plans: Sequence[WrapPlan], timeout: float, conclude: Advise) -> bool:
    """One config that cannot be written does not stop the others."""
    for plan in plans:
        plan.jobs = plan.live
    discover_tools(plans, timeout)
    due = (plan for plan in plans if plan.jobs)
    outcomes = [tried("left alone", carry_out, p, dry_run=False, conclude=conclude) for p in due]
    return all(outcomes)
