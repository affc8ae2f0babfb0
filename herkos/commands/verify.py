import os
import sys

import click

from herkos.commands.options import json_option
from herkos.default_paths import default_receipts
from herkos.errors import HerkosError
from herkos.history.options import pubkey_option

EXIT_CODES = {"VERIFIED": 0, "FAILED": 1, "INCOMPLETE": 3}


@click.command()
@click.option(
    "--file",
    "--receipts",
    "paths",
    metavar="FILE|DIR",
    type=click.Path(),
    multiple=True,
    help="A log, a receipt or a log folder; repeat it for several [your own log folder].",
)
@pubkey_option
@click.option("--tip", metavar="HASH", help="A tip kept from earlier, which must still be there.")
@click.option(
    "--root",
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="For a span receipt: also check that the spans in DIR still have that content.",
)
@json_option
def command(
    paths: tuple[str, ...],
    pubkey: tuple[str, ...],
    tip: str | None,
    root: str | None,
    as_json: bool,
) -> None:
    """Check a log, a receipt or a whole log folder, offline.

    The first word is VERIFIED (exit 0), FAILED (1), or INCOMPLETE (3) for a log that is sound
    as far as it goes but was not sealed. Of several, it is the worst.

    \b
    Example:
      herkos verify
      herkos keygen > me.pub
      herkos verify --file ~/.local/state/herkos/receipts --pubkey me.pub
    """
    from herkos.history.folders import NO_LOGS_ADVICE, distinct
    from herkos.history.trusted import own_keys
    from herkos.history.verdicts import print_verdict
    from herkos.verifying import verify
    from receipts.verification.verdict import combined

    if not paths and not os.path.isdir(default_receipts()):
        raise HerkosError(f"no logs yet in {default_receipts()}; {NO_LOGS_ADVICE}")
    targets = distinct(paths) or [default_receipts()]
    if tip is not None and len(targets) > 1:
        raise HerkosError("a tip belongs to one log or folder: give --tip with one --file")
    keys = pubkey or own_keys()
    if not keys:
        raise HerkosError("you have no key of your own here; give the signer's with --pubkey")
    verdict = combined([(path, verify(path, keys, tip=tip, root=root)) for path in targets])
    print_verdict(verdict, as_json)
    sys.exit(EXIT_CODES[verdict.status])
