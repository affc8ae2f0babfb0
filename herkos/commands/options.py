"""click options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from herkos.default_paths import default_key, default_receipts
from herkos.settings.schema import DEFAULTS, FLAGS, spelling

Command = TypeVar("Command", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
key_option = click.option(
    "--key",
    type=click.Path(dir_okay=False),
    default=default_key,
    help="The signing key [config folder].",
)
receipts_option = click.option(
    "--receipts",
    metavar="DIR",
    type=click.Path(file_okay=False),
    default=default_receipts,
    help="The log folder [state folder].",
)


def serve_options(command: Command) -> Command:
    """Give a command every flag of `serve`, as keyword arguments named as in `Settings`."""
    for field, flag in reversed(FLAGS.items()):
        if DEFAULTS[field] is False:
            option = click.option(spelling(field), is_flag=True, help=flag.help)
        else:
            option = click.option(
                spelling(field),
                metavar=flag.metavar,
                multiple=DEFAULTS[field] == (),
                type=flag.number or (click.Path() if flag.is_path else str),
                help=flag.help,
            )
        command = option(command)
    return command
