import sys

import click

from herkos.commands.options import json_option

EXIT_CODES = {"VERIFIED": 0, "FAILED": 1, "INCOMPLETE": 3}


@click.command()
@click.option(
    "--file",
    "path",
    metavar="FILE|DIR",
    type=click.Path(),
    required=True,
    help="A log, a receipt or a log folder.",
)
@click.option(
    "--pubkey",
    metavar="HEX|FILE",
    type=click.Path(),
    multiple=True,
    required=True,
    help="The signer's public key, from `herkos keygen`. Repeat it for several signers.",
)
@click.option("--tip", metavar="HASH", help="A tip kept from earlier, which must still be there.")
@click.option(
    "--root",
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="For a span receipt: also check that the spans in DIR still have that content.",
)
@json_option
def command(
    path: str, pubkey: tuple[str, ...], tip: str | None, root: str | None, as_json: bool
) -> None:
    """Check a log, a receipt or a whole log folder, offline.

    The first word is VERIFIED (exit 0), FAILED (1), or INCOMPLETE (3) for a log that is sound
    as far as it goes but was not sealed.

    \b
    Example:
      herkos keygen > me.pub
      herkos verify --file ~/.local/state/herkos/receipts --pubkey me.pub
    """
    from herkos.history.verdicts import print_verdict
    from herkos.verifying import verify

    verdict = verify(path, pubkey, tip=tip, root=root)
    print_verdict(verdict, as_json)
    sys.exit(EXIT_CODES[verdict.status])
