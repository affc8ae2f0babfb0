import os
import time

import click

from herkos.commands.options import json_option, receipts_option
from herkos.default_paths import default_receipts
from herkos.errors import HerkosError
from herkos.history.options import pubkey_option
from herkos.text import advise


@click.command()
@receipts_option
@click.option("--since", metavar="WHEN", help="An age (1h, 7d), today, yesterday or a date.")
@click.option("--server", metavar="NAME", help="Only this server's calls.")
@click.option("--tool", metavar="NAME", help="Only this tool's calls.")
@click.option("--denied", is_flag=True, help="Only calls that a rule denied, or would have.")
@click.option("--follow", is_flag=True, help="Go on printing calls as they are made.")
@click.option("--suggest", is_flag=True, help="Print the allowlists that cover what was used.")
@pubkey_option
@json_option
def command(
    receipts: str,
    since: str | None,
    server: str | None,
    tool: str | None,
    denied: bool,
    follow: bool,
    suggest: bool,
    pubkey: tuple[str, ...],
    as_json: bool,
) -> None:
    """List what your agents called, oldest first.

    Only signed records are shown. A call is marked if its session is running, unsealed,
    tampered with or signed by a key that you do not trust.

    \b
    Example:
      herkos log --since 1h --denied
      herkos log --since 7d --suggest
    """
    from herkos.history.printer import FOLLOW_POLL_SECONDS, LogPrinter
    from herkos.history.time_parsing import parse_time
    from herkos.history.trusted import given_or_own_keys
    from receipts.history.calls import CallFilter
    from receipts.history.reader import HistoryReader
    from receipts.verification.folder import LogFolder

    if suggest and (follow or denied or tool is not None):
        raise HerkosError(
            "--suggest needs every past call: leave out --follow, --denied and --tool"
        )
    start = "" if since is None else parse_time("--since", since)
    if not os.path.exists(receipts) and (follow or receipts == default_receipts()):
        advise(f"no logs yet in {receipts}")
        if not follow:
            return
    while follow and not os.path.exists(receipts):
        time.sleep(FOLLOW_POLL_SECONDS)
    folder = LogFolder(receipts, given_or_own_keys(pubkey))
    watch = HistoryReader(folder, CallFilter(start, server, tool, denied))
    if suggest:
        from herkos.history.suggestion import print_suggestions

        print_suggestions(watch, as_json)
        return
    listing = LogPrinter(watch, as_json)
    if not listing.print_past():
        advise(f"no calls to show from {receipts}")
    if follow:
        listing.follow()
