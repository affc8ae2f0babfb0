"""The click options that the commands on logs share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from herkos.default_paths import default_receipts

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
    @click.option("--server", metavar="NAME", multiple=True, help="Only this server, or a glob.")
    @click.option("--tool", metavar="NAME", multiple=True, help="Only this tool, or a glob.")
    @click.option("--denied", is_flag=True, help="Only what a rule stopped, or would have.")
    @wraps(command)
    def with_filter(
        since: str | None,
        until: str | None,
        server: tuple[str, ...],
        tool: tuple[str, ...],
        denied: bool,
        **others: Any,
    ) -> None:
        from herkos.history.time_parsing import parse_period
        from receipts.history.filters import CallFilter

        command(wanted=CallFilter(*parse_period(since, until), server, tool, denied), **others)

    return with_filter
