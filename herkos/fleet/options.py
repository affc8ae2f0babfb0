"""The click options with which `verify`, `log`, `report` and `export` read a whole team."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

import click

# The parameters for a machine's own logs, which --fleet leaves no use for.
_LOCAL = ("receipts", "paths", "pubkey", "tip", "root")


class FleetOptions(NamedTuple):
    store: str
    roster: str
    members: tuple[str, ...]


def fleet_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command one keyword argument `fleet`: `FleetOptions`, or None without --fleet."""

    @click.option(
        "--fleet",
        metavar="STORE",
        type=click.Path(readable=False),
        help="Read a team's shipped logs: a folder or s3://BUCKET/PREFIX.",
    )
    @click.option(
        "--roster", type=click.Path(dir_okay=False), help="With --fleet: whose keys are whose."
    )
    @click.option("--member", metavar="NAME", multiple=True, help="With --fleet: only this member.")
    @wraps(command)
    def with_fleet(
        fleet: str | None, roster: str | None, member: tuple[str, ...], **others: Any
    ) -> None:
        command(fleet=_chosen(fleet, roster, member), **others)

    return with_fleet


def _chosen(fleet: str | None, roster: str | None, member: tuple[str, ...]) -> FleetOptions | None:
    if fleet is None:
        if roster is not None or member:
            raise click.UsageError("--roster and --member go with --fleet STORE")
        return None
    if roster is None:
        raise click.UsageError("--fleet needs --roster FILE, which says whose keys to trust")
    context = click.get_current_context()
    for parameter in context.command.params:
        source = context.get_parameter_source(parameter.name or "")
        if parameter.name in _LOCAL and source is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--fleet and {parameter.opts[0]} exclude each other")
    return FleetOptions(fleet, roster, member)
