"""The click option that `log` and `report` share."""

import click

pubkey_option = click.option(
    "--pubkey",
    metavar="HEX|FILE",
    type=click.Path(),
    multiple=True,
    help="Trust this public key; repeat it for several [your own key].",
)
