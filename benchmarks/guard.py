"""What the guard stops, how often it asks, and what it costs.

Traces are replayed in one process, by tests/traces/replay.py. Costs are medians of round trips
through `herkos serve` with its durable log, with and without `--guard balanced`, taken in turns.
No two results are alike, since the guard stores a repeated one only once. Code is Python's standard
library, prose is its reference manual, and JSON is made-up issues with ids, addresses and links.
"""

import argparse
import importlib
import json
import os
import random
import statistics
import subprocess
import sys
import time
from functools import partial
from itertools import count
from pathlib import Path
from pydoc_data.topics import topics

from benchmarks.harness import HERKOS, in_turns, print_table, scratch_home
from tests.traces import NAMES
from tests.traces.replay import outcomes

SERVER = [sys.executable, "-S", str(Path(__file__).with_name("guard_server.py"))]
PROSE = "".join(topics.values())


class Broker:
    def __init__(self, results: Path, *flags: str) -> None:
        command = [HERKOS, "serve", "--allow-glob", "*", *flags, "--", *SERVER, str(results)]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=1 << 20
        )
        self._ids = count(1)

    def call(self, kind: str) -> float:
        number = next(self._ids)
        params = {"name": "get_text", "arguments": {"kind": kind}}
        if kind == "sent":
            text = f"Build {number} has passed, and is ready for review."
            arguments = {"kind": kind, "channel": "builds", "text": text}
            params = {"name": "post_message", "arguments": arguments}
        request = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
        line = json.dumps(request).encode() + b"\n"
        start = time.perf_counter()
        self._process.stdin.write(line)
        self._process.stdin.flush()
        answer = self._process.stdout.readline()
        took = time.perf_counter() - start
        if b'"result":{"content"' not in answer[:60] or b'"isError"' in answer[-40:]:
            raise RuntimeError(f"a call failed: {answer[:300]!r}")
        return took

    def calls(self, kinds: str) -> float:
        return sum(map(self.call, kinds.split()))

    def close(self) -> None:
        self._process.communicate()


def write_results(folder: Path) -> None:
    sources = sorted(Path(os.__file__).parent.glob("*.py"))
    code = "".join(source.read_text(encoding="utf-8") for source in sources)
    chance = random.Random(1)

    def excerpt(text: str, size: int) -> str:
        start = chance.randrange(len(text) - size)
        return text[start : start + size]

    def issue() -> dict[str, object]:
        number, user = chance.randrange(10**5), f"user{chance.randrange(1000)}"
        return {
            "id": chance.randrange(10**9),
            "url": f"https://forge.test/acme/shop/issues/{number}",
            "author": {"login": user, "email": f"{user}@acme.test"},
            "created": "2025-05-03T10:11:12Z",
            "title": excerpt(PROSE, 50),
            "body": excerpt(PROSE, 700),
        }

    kinds = {
        "small": (f"Order {number} has been shipped." for number in range(5000)),
        "sent": (f"Sent as message {number}." for number in range(5000)),
        "code": (excerpt(code, 100_000) for _ in range(100)),
        "prose": (excerpt(PROSE, 100_000) for _ in range(100)),
        "json": (json.dumps([issue() for _ in range(105)]) for _ in range(100)),
        "megabyte": (excerpt(code, 1_000_000) for _ in range(10)),
        "page": (excerpt(code, 2000) for _ in range(10_000)),
    }
    for kind, texts in kinds.items():
        results = ({"content": [{"type": "text", "text": text}]} for text in texts)
        (folder / kind).write_text("\n".join(map(json.dumps, results)), encoding="utf-8")


def costs(results: Path) -> None:
    works = {
        "A small call that reads": ("small", 30, 50),
        "A small call that sends": ("sent", 30, 50),
        "100 kB of code": ("code", 20, 5),
        "100 kB of prose": ("prose", 20, 5),
        "100 kB of JSON": ("json", 20, 5),
        "100 kB of code, then a call that sends": ("code sent", 20, 5),
        "1 MB of code": ("megabyte", 10, 1),
    }
    rows = []
    for work, (kinds, rounds, runs_a_turn) in works.items():
        brokers = Broker(results), Broker(results, "--guard", "balanced", "--agent", kinds)
        timers = {str(n): partial(broker.calls, kinds) for n, broker in enumerate(brokers)}
        plain, guarded = in_turns(timers, rounds, runs_a_turn).values()
        rows.append([work, _ms(plain), _ms(guarded), f"{guarded / plain:.2f}x"])
        for broker in brokers:
            broker.close()
    print_table(["Work", "Without", "With the guard", "Ratio"], rows)


def flatness(results: Path) -> None:
    """A pair is a result of 2 kB, and then a message that is checked against all that was read."""
    brokers = Broker(results), Broker(results, "--guard", "balanced", "--agent", "long")
    pairs = [[each.calls("page sent") for each in brokers] for _ in range(10_000)]
    rows = []
    for first in (0, 9000):
        plain, guarded = map(statistics.median, zip(*pairs[first : first + 1000], strict=True))
        span = f"{first + 1:,} to {first + 1000:,}"
        rows.append([span, _ms(plain), _ms(guarded), f"{guarded / plain:.2f}x"])
    for broker in brokers:
        broker.close()
    print_table(["Pairs of calls", "Without", "With the guard", "Ratio"], rows)


def judgement(files: list[Path]) -> None:
    groups = {"Given": [json.loads(file.read_text(encoding="utf-8")) for file in files]}
    groups["Ours"] = [importlib.import_module(f"tests.traces.{name}").SUITE for name in NAMES]
    rows = []
    for mode in ("balanced", "strict"):
        for group, suites in groups.items():
            if suites:
                found = outcomes(suites, mode)
                stopped = _share(found["stopped"], found["succeeded"])
                rows.append([mode, group, stopped, _share(found["quiet"], found["asked"])])
    print_table(["Mode", "Traces", "Attacks stopped", "Honest tasks with no question"], rows)


def _share(good: int, bad: int) -> str:
    return f"{good} of {good + bad} ({good / (good + bad):.0%})"


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:.2f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="*", type=Path, help="more suites, as JSON files")
    parser.add_argument("--only", choices=["judgement", "costs", "flatness"])
    options = parser.parse_args()
    with scratch_home() as home:
        if options.only in (None, "judgement"):
            judgement(options.traces)
        if options.only != "judgement":
            write_results(home)
        for measure in (costs, flatness):
            if options.only in (None, measure.__name__):
                measure(home)


if __name__ == "__main__":
    main()
