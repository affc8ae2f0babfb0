"""The click options that the commands on logs share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from herkos.cli.options import is_given, together
from herkos.logs.fleet import FleetOptions
from herkos.state.folders import default_receipts

FILTER_HEADING = {"Choose the calls": "--since --until --chat --server --tool --denied"}
SOURCE_HEADINGS = {
    "Read other logs than your own": "--receipts --pubkey",
    "Read a team's logs": "--fleet --roster --member",
}

folders_option = click.option(
    "--receipts",
    metavar="DIR",
    type=click.Path(file_okay=False),
    multiple=True,
    default=lambda: [default_receipts()],
    help="The log folder; repeat it for several [state folder].",
)
pubkey_option = click.option(
    "--pubkey",
    metavar="HEX|FILE",
    type=click.Path(),
    multiple=True,
    help="Trust this public key, from `herkos keygen`; repeat it for several [your own key].",
)
since_option = click.option(
    "--since", metavar="WHEN", help="An age (1h, 7d), today, yesterday or a date."
)
until_option = click.option("--until", metavar="WHEN", help="Only what came before then.")


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the filters, as one keyword argument `wanted`, a `CallFilter`."""

    @since_option
    @until_option
    @click.option("--chat", metavar="ID", help="Only this chat, over its hooks and brokers.")
    @click.option("--server", metavar="NAME", multiple=True, help="Only this server, or a glob.")
    @click.option("--tool", metavar="NAME", multiple=True, help="Only this tool, or a glob.")
    @click.option("--denied", is_flag=True, help="Only what a rule stopped, or would have.")
    @wraps(command)
    def with_filter(
        since: str | None,
        until: str | None,
        chat: str | None,
        server: tuple[str, ...],
        tool: tuple[str, ...],
        denied: bool,
        **others: Any,
    ) -> None:
        from herkos.logs.time_parsing import parse_period
        from receipts.history.filters import CallFilter

        wanted = CallFilter(*parse_period(since, until), server, tool, denied, chat=chat or "")
        command(wanted=wanted, **others)

    return with_filter


# The parameters for a machine's own logs, which --fleet leaves no use for.
_LOCAL = ("receipts", "paths", "pubkey", "tip", "root")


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
        if fleet is None:
            if roster is not None or member:
                raise click.UsageError("--roster and --member go with --fleet STORE")
            return command(fleet=None, **others)
        if roster is None:
            raise click.UsageError("--fleet needs --roster FILE, which says whose keys to trust")
        for parameter in click.get_current_context().command.params:
            if parameter.name in _LOCAL and is_given(parameter.name):
                raise click.UsageError(f"--fleet and {parameter.opts[0]} exclude each other")
        return command(fleet=FleetOptions(fleet, roster, member), **others)

    return with_fleet


source_options = together(folders_option, pubkey_option, fleet_options)
