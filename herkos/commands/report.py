import os

import click

from herkos.commands.options import json_option, receipts_option
from herkos.errors import HerkosError
from herkos.history.options import pubkey_option
from herkos.text import advise


@click.command()
@receipts_option
@click.option("--out", type=click.Path(dir_okay=False), required=True, help="The page to write.")
@pubkey_option
@json_option
def command(receipts: str, out: str, pubkey: tuple[str, ...], as_json: bool) -> None:
    """Write one self-contained HTML page on the logs, for a reviewer.

    It prints the verdict that heads the page, and exits 0 whichever that is.

    \b
    Example:
      herkos report --out report.html
    """
    from herkos.files import write_atomically
    from herkos.history.report.figures import Figures
    from herkos.history.report.page import render
    from herkos.history.trusted import given_or_own_keys
    from herkos.history.verdicts import advise_on_keys, print_verdict
    from receipts.verification.folder import LogFolder

    if out.endswith(".jsonl") or (os.path.exists(out) and not os.path.isfile(out)):
        raise HerkosError(f"--out would replace {out}; name a file such as report.html")
    folder = LogFolder(receipts, given_or_own_keys(pubkey))
    figures = Figures(folder)
    write_atomically(out, render(folder, figures).encode())
    print_verdict(figures.verdict, as_json)
    advise_on_keys(figures.verdict.notes)
    advise(f"wrote {out}")
