"""The click options with which `verify`, `log`, `report` and `export` read a whole team."""

from typing import NamedTuple

import click

from herkos.commands.options import Command


class FleetOptions(NamedTuple):
    store: str
    roster: str
    members: tuple[str, ...]


def fleet_options(command: Command) -> Command:
    """Give a command the arguments `fleet`, `roster` and `member`."""
    store = click.option(
        "--fleet",
        metavar="STORE",
        type=click.Path(readable=False),
        help="Read a team's shipped logs: a folder or s3://BUCKET/PREFIX.",
    )
    roster = click.option(
        "--roster", type=click.Path(dir_okay=False), help="With --fleet: whose keys are whose."
    )
    member = click.option(
        "--member", metavar="NAME", multiple=True, help="With --fleet: only this member."
    )
    return store(roster(member(command)))


def chosen_fleet(
    fleet: str | None, roster: str | None, member: tuple[str, ...], *replaced: str
) -> FleetOptions | None:
    """None without --fleet. `replaced` names the command's parameters that it leaves no use for."""
    if fleet is None:
        if roster is not None or member:
            raise click.UsageError("--roster and --member go with --fleet STORE")
        return None
    if roster is None:
        raise click.UsageError("--fleet needs --roster FILE, which says whose keys to trust")
    context = click.get_current_context()
    for parameter in context.command.params:
        source = context.get_parameter_source(parameter.name or "")
        if parameter.name in replaced and source is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--fleet and {parameter.opts[0]} exclude each other")
    return FleetOptions(fleet, roster, member)
