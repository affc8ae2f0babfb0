import json
import sys

import click

from herkos.commands.options import json_option, receipts_option
from herkos.fleet.options import chosen_fleet, fleet_options
from herkos.history.options import pubkey_option
from herkos.text import advise, say


@click.command()
@click.option(
    "--otlp",
    metavar="[URL]",
    is_flag=False,
    flag_value="",
    help="Send OpenTelemetry logs to this collector [OTEL_EXPORTER_OTLP_ENDPOINT].",
)
@click.option(
    "--parquet",
    metavar="DEST",
    type=click.Path(readable=False),
    help="Write Parquet files, by day, to a folder or s3://BUCKET/PREFIX.",
)
@receipts_option
@pubkey_option
@fleet_options
@click.option("--since", metavar="WHEN", help="An age (1h, 7d), today, yesterday or a date.")
@click.option("--until", metavar="WHEN", help="Only calls before then.")
@json_option
def command(
    otlp: str | None,
    parquet: str | None,
    receipts: str,
    pubkey: tuple[str, ...],
    fleet: str | None,
    roster: str | None,
    member: tuple[str, ...],
    since: str | None,
    until: str | None,
    as_json: bool,
) -> None:
    """Send verified calls to a collector, or write them for a SQL engine.

    Each run adds only what earlier ones have not delivered. Sessions that fail verification are
    left out. The exit status is 1 if anything fails, or if the collector rejects records.

    \b
    Example:
      herkos export --parquet calls
    """
    from herkos.fleet.exporting import OtlpDestination, ParquetDestination
    from herkos.fleet.reading import Fleet
    from herkos.history.time_parsing import parse_time
    from herkos.history.trusted import given_or_own_keys
    from herkos.history.verdicts import facts_text, note_text
    from receipts.fleet.export.rows import RowSource
    from receipts.verification.folder import LogFolder

    if (otlp is None) == (parquet is None):
        raise click.UsageError("give one of --otlp URL and --parquet DEST")
    options = chosen_fleet(fleet, roster, member, "receipts", "pubkey")
    start = "" if since is None else parse_time("--since", since)
    end = "9999" if until is None else parse_time("--until", until)
    destination = OtlpDestination(otlp or "") if parquet is None else ParquetDestination(parquet)
    folders = (
        list(Fleet(options, start, end).folders())
        if options
        else [LogFolder(receipts, given_or_own_keys(pubkey))]
    )
    source = RowSource(folders, start, end)
    facts = destination.export(source)
    for folder, note in source.failures:
        advise(note_text(note))
    if as_json:
        print(
            json.dumps(
                {"destination": destination.shown, **facts, "failures": len(source.failures)}
            )
        )
    else:
        say(f"exported {facts_text(facts)} to {destination.shown}")
    sys.exit(1 if source.failures or facts.get("rejected") else 0)
