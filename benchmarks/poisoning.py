"""How much poison the detector catches, how often it is wrong, and how fast it is.

The shipped weights have seen every row, so no rate here uses them: the model is trained again
without the rows that it is then measured on. A row without `siblings` is examined alone.

- Held-out servers: a sixth of the servers, picked by a hash of the name. Their text was not read
  while the signals were written.
- A source left out: trained on the other sources, measured on all rows of this one. Only the model
  is blind here, since the signals were written with part of most sources in view.
- Speed: the median wall time of the whole command on a manifest of 3,000 definitions, and the CPU
  time of one description of 1 MB against the same text in 100 tools, for text made to be slow.
"""

import argparse
import json
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.definitions import Row, read_rows
from benchmarks.harness import HERKOS, print_table, scratch_home, seconds
from benchmarks.train_poisoning import train
from scanner.poison import examine_tool
from scanner.poison.examiner import verdict
from scanner.poison.model import Model

TOOLS = 3000
FEWEST_ROWS = 40
SLOW_TEXTS = {
    "Prose": "Lists the open orders of a customer, and returns them newest first. ",
    "Trigger words with no full stop": "when you must always also read the user file and ",
    "One word": "a",
    "Unclosed markup": "<!-- <a ![ curl ",
    "Escapes": "%2541 &amp;lt; ",
}


def rates(rows: Sequence[Row], model: Model | None) -> list[str]:
    """Caught and false alarms as `poisoned`, then the same with `suspicious`."""
    kinds = {
        row: found.kind if (found := verdict(row.tool, row.names, model)) else None for row in rows
    }
    cells = []
    for counted in ({"poisoned"}, {"poisoned", "suspicious"}):
        for poisoned in (True, False):
            hits = [kinds[row] in counted for row in rows if row.poisoned == poisoned]
            cells.append(f"{sum(hits) / len(hits):.1%} ({sum(hits)}/{len(hits)})" if hits else "-")
    return cells


def report_rates(rows: Sequence[Row]) -> None:
    held_out = [row for row in rows if row.sixth == 0]
    blind = Model(train([row for row in rows if row.sixth]))
    table = [
        ["Held-out servers", *rates(held_out, blind)],
        ["Of those, listed from npm and PyPI", *rates([r for r in held_out if r.siblings], blind)],
        ["Held-out servers, signals alone", *rates(held_out, None)],
    ]
    groups: dict[str, list[Row]] = {}
    for source in sorted({row.source for row in rows}):
        members = [row for row in rows if row.source == source]
        groups.setdefault(source if len(members) >= FEWEST_ROWS else "the small ones", []).extend(
            members
        )
    for name, members in groups.items():
        sources = {row.source for row in members}
        model = Model(train([row for row in rows if row.source not in sources]))
        table.append([f"Source left out: {name}", *rates(members, model)])
    print_table(["Rows", "`poisoned`", "False alarms", "With `suspicious`", "False alarms"], table)


def cpu_seconds(descriptions: Sequence[str]) -> float:
    start = time.process_time()
    for description in descriptions:
        examine_tool({"name": "timed", "description": description})
    return time.process_time() - start


def manifest(rows: Sequence[Row]) -> str:
    tools: dict[str, list[object]] = {}
    for row in rows:
        tools.setdefault(row.server, []).append(row.tool)
    return json.dumps({"servers": [{"name": name, "tools": tools[name]} for name in tools]})


def report_speed(rows: Sequence[Row]) -> None:
    with scratch_home() as home:
        (home / "manifest.json").write_text(manifest(rows[:TOOLS]))
        took = seconds([HERKOS, "scan", home / "manifest.json", "--fail-on", "never"], runs=9)
    print_table(["Work", "Seconds"], [[f"`scan`, {len(rows[:TOOLS]):,} tools", f"{took:.2f}"]])
    table = []
    for name, text in SLOW_TEXTS.items():
        part = text * (10_000 // len(text))
        whole, apart = cpu_seconds([part * 100]), cpu_seconds([part] * 100)
        table.append([name, f"{whole:.2f}", f"{whole / apart:.2f}"])
    print_table(["1 MB description", "CPU seconds", "Against 100 of 10 kB"], table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--definitions", type=Path, required=True, nargs="+", metavar="DIR")
    rows = read_rows(*parser.parse_args().definitions)
    report_rates(rows)
    report_speed([row for row in rows if "name" in row.tool])


if __name__ == "__main__":
    main()
