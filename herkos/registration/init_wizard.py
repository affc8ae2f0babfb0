"""The steps of `init`. A project's config may be a stranger's, so nothing starts before a yes."""

import shlex
import sys

import click

from herkos.configs import Server
from herkos.default_paths import default_key
from herkos.errors import HerkosError
from herkos.registration.discovering import discover_tools
from herkos.registration.plan import Plan, Request, plan_wraps
from herkos.registration.registering import carry_out
from herkos.registration.selection import label, open_configs
from herkos.text import advise, counted, say
from receipts.format.keys import load_or_create
from scanner.secrets import mask_secrets


def show_plans(paths: tuple[str, ...], remotes: bool) -> tuple[list[Plan], bool]:
    """Returns the plans that have something to wrap, and whether every config could be read."""
    key = load_or_create(default_key())
    say(f"key ready at {default_key()}")
    say(f"public: {key.public_hex}")
    configs, unreadable = open_configs(paths)
    for error in unreadable.values():
        advise(f"left alone: {error}")
    plans = [plan_wraps(config, Request(remotes=remotes)) for config in configs]
    for plan in plans:
        say(f"{plan.config.path} ({plan.config.client.name})")
        for job in plan.jobs:
            reason = job.skipped or job.failure
            action = f"skip: {reason}" if reason else f"start and wrap: {_launch(job.server)}"
            say(f"  {label(job.server)}: {action}")
        plan.jobs = [job for job in plan.jobs if job.is_live]
    if not configs:
        say("found no config with MCP servers; name one with --config FILE")
    elif not any(plan.jobs for plan in plans):
        say("nothing to wrap")
    return [plan for plan in plans if plan.jobs], not unreadable


def ask(plans: list[Plan]) -> list[Plan]:
    if not (sys.stdin and sys.stdin.isatty()):
        advise(
            "No config was changed, since there is no terminal to ask at. Run `herkos init --yes`."
        )
        return []
    sys.stdout.flush()
    count = sum(len(plan.jobs) for plan in plans)
    if click.confirm(f"Start and wrap {counted(count, 'server')}?", err=True):
        return plans
    advise("No config was changed. `herkos init --config FILE` does one file.")
    return []


def wrap(plans: list[Plan], timeout: float) -> bool:
    """One config that cannot be written does not stop the others."""
    discover_tools(plans, timeout)
    is_all_wrapped = True
    for plan in plans:
        try:
            is_all_wrapped &= carry_out(plan, dry_run=False)
        except (HerkosError, OSError) as error:
            advise(f"left alone: {error}")
            is_all_wrapped = False
    return is_all_wrapped


def _launch(server: Server) -> str:
    return mask_secrets(shlex.join(server.command) or server.url or "")
