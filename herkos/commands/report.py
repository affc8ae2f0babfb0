import os
from typing import TYPE_CHECKING

import click

from herkos.commands.options import json_option
from herkos.errors import HerkosError
from herkos.history.options import filter_options, folders_option, pubkey_option
from herkos.text import advise

if TYPE_CHECKING:
    from receipts.history.filters import CallFilter


@click.command()
@folders_option
@click.option("--out", type=click.Path(dir_okay=False), required=True, help="The page to write.")
@filter_options
@pubkey_option
@json_option
def command(
    receipts: tuple[str, ...],
    out: str,
    wanted: "CallFilter",
    pubkey: tuple[str, ...],
    as_json: bool,
) -> None:
    """Write one self-contained HTML page on the logs, for a reviewer.

    It prints the verdict that heads the page, and exits 0 whichever that is. The filters choose
    the calls; the verdict is always on all the logs.

    \b
    Example:
      herkos report --since 7d --out report.html
    """
    from herkos.files import write_atomically
    from herkos.history.folders import open_folders
    from herkos.history.report.page import render
    from herkos.history.report.statistics import Statistics
    from herkos.history.trusted import given_or_own_keys
    from herkos.history.verdicts import advise_on_keys, print_verdict
    from receipts.history.reader import HistoryReader

    if out.endswith(".jsonl") or (os.path.exists(out) and not os.path.isfile(out)):
        raise HerkosError(f"--out would replace {out}; name a file such as report.html")
    trust = given_or_own_keys(pubkey)
    statistics = Statistics(HistoryReader(open_folders(receipts, trust), wanted))
    write_atomically(out, render(statistics, trust.keys | trust.successors).encode())
    print_verdict(statistics.verdict, as_json)
    advise_on_keys(statistics.verdict.notes)
    advise(f"wrote {out}")
