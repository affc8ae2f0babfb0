"""SpanGate's speed on Python's standard library, and its growth at ten times the repository.

Commands are timed whole, as a user runs them, and those that are compared take turns. Each figure
is a median of wall times. A gated `serve` is timed from its launch to the answer to `initialize`,
with an anchor to select. Calls carry 10 KB of another project's code, a different stretch each
time, to a server that answers at once, with the log on. A call that the gate refuses is left out,
since its check ends early. For growth, the repository is ten copies of the library; memory is the
peak of the largest process.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sysconfig
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from benchmarks.harness import HERKOS, in_turns, print_table, scratch_home
from tests.support.run import fake_server

ANCHOR = "shutil.py:copytree"
WARM_ANCHORS = """
    json/decoder.py:JSONDecoder.decode argparse.py:ArgumentParser.parse_known_args
    shutil.py:copytree tarfile.py:TarFile.extractall http/client.py:HTTPConnection.getresponse
    subprocess.py:run logging/__init__.py:basicConfig urllib/request.py:urlopen tempfile.py:mkstemp
    inspect.py:getsource smtplib.py:SMTP.sendmail difflib.py:unified_diff asyncio/runners.py:run
    pprint.py:pformat traceback.py:print_exception configparser.py:RawConfigParser.read
"""
COPIES = 10
INITIALIZE = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "benchmark", "version": "1"},
}


def copy_standard_library(target):
    library = Path(sysconfig.get_path("stdlib"))
    for folder, folders, files in os.walk(library):
        if folder == str(library):
            folders[:] = set(folders) - {"site-packages", "test"}
        for file in (Path(folder, name) for name in files if name.endswith(".py")):
            copy = target / file.relative_to(library)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


@contextmanager
def session(*words):
    """Yields a function that makes a request and returns its seconds, or None if refused."""
    command = [HERKOS, *map(str, words)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **pipes) as broker:

        def request(method, params):
            line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
            start = time.perf_counter()
            broker.stdin.write(line.encode() + b"\n")
            broker.stdin.flush()
            answer = broker.stdout.readline()
            elapsed = time.perf_counter() - start
            assert answer, "serve ended"
            return None if b"herkos: " in answer else elapsed

        request("initialize", INITIALIZE)
        yield request


def serve(*flags):
    return session("serve", "--allow-tool", "echo", *flags, "--", *fake_server())


def start_time(*flags):
    start = time.perf_counter()
    with serve(*flags):
        return time.perf_counter() - start


def call_times(gate_flags, size):
    """The median seconds of an ungated call, and of a gated one."""
    folder = Path(find_spec("rich").origin).parent
    code = "".join(file.read_text("utf-8") for file in sorted(folder.glob("[a-z]*.py")))
    times = []
    with serve() as ungated, serve(*gate_flags) as gated:
        for start in range(0, len(code) - size, 10_000):
            params = {"name": "echo", "arguments": {"size": 1, "text": code[start : start + size]}}
            times.append([request("tools/call", params) for request in (ungated, gated)])
    passed = [pair for pair in times if None not in pair]
    return [statistics.median(column) for column in zip(*passed, strict=True)]


def warm_select_times(index, anchors):
    """The median seconds of a `select` call on a running `context`, and of the command, in turns.

    Each anchor is new to the server, whose index and imports one other call has loaded.
    """
    with session("context", "--index", index, "--max-lines", 10**6) as request:

        def call(anchor):
            return request("tools/call", {"name": "select", "arguments": {"anchors": [anchor]}})

        call(anchors[0])
        times = [
            (
                call(anchor),
                call(anchor),
                once(HERKOS, "select", "--index", index, "--anchor", anchor)[0],
            )
            for anchor in anchors[1:]
        ]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def once(*command):
    """The seconds and the peak megabytes of one run."""
    start = time.perf_counter()
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen([str(word) for word in command], **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def index_times(root, index, folder, rounds, original):
    peaks = []

    def afresh():
        index.unlink(missing_ok=True)
        elapsed, peak = once(HERKOS, "index", root)
        peaks.append(peak)
        return elapsed

    def after_an_edit():
        with open(root / folder / "argparse.py", "a") as file:
            file.write(f"EDIT_{len(peaks)} = 1\n")
        return once(HERKOS, "index", root)[0]

    timers = {"index": afresh, "index again after one edit": after_an_edit}
    if original:
        command = (original, "index", root, "--out", root.parent / "go-index")
        timers["the original's index"] = lambda: once(*command)[0]
    return in_turns(timers, rounds) | {
        "index, memory (MB)": max(peaks),
        "index, file (MB)": index.stat().st_size / 2**20,
    }


def measure(root, folder, index_rounds, original=None):
    """`folder` is where, under the root, a copy of the library lies."""
    index = root / ".herkos" / "index"
    flags = ("--index", index, "--anchor", folder + ANCHOR)
    figures = index_times(root, index, folder, index_rounds, original)
    starts = {
        "herkos --version": lambda: once(HERKOS, "--version")[0],
        "select": lambda: once(HERKOS, "select", *flags)[0],
        "start of a gated serve": lambda: start_time(*flags),
    }
    figures |= in_turns(starts, 15)
    ungated, gated = call_times(flags, 10_000)
    warm = warm_select_times(index, [folder + anchor for anchor in WARM_ANCHORS.split()])
    names = ("warm select call", "warm select call, repeated", "select, same anchors")
    return (
        figures
        | dict(zip(names, warm, strict=True))
        | {
            "select, memory (MB)": once(HERKOS, "select", *flags)[1],
            "ungated 10 KB call": ungated,
            "gated 10 KB call": gated,
            "gated 100 KB call": call_times(flags, 100_000)[1],
        }
    )


def shown(name, figure):
    return f"{figure:.0f}" if name.endswith("(MB)") else f"{figure * 1000:.1f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--original", help="the Go original's binary")
    parser.add_argument("--growth", action="store_true", help=f"also time {COPIES} copies")
    options = parser.parse_known_args()[0]
    with scratch_home() as home:
        copy_standard_library(home / "one")
        one = measure(home / "one", "", index_rounds=5, original=options.original)
        print_ratios(one)
        if options.growth:
            for number in range(COPIES):
                copy_standard_library(home / "ten" / f"copy{number}")
            print_growth(one, measure(home / "ten", "copy0/", index_rounds=1))


def print_ratios(one):
    pairs = [
        ("index", "the original's index"),
        ("index again after one edit", "index"),
        ("select", "herkos --version"),
        ("warm select call", "select, same anchors"),
        ("warm select call, repeated", "select, same anchors"),
        ("start of a gated serve", "herkos --version"),
        ("gated 10 KB call", "ungated 10 KB call"),
        ("gated 100 KB call", "gated 10 KB call"),
    ]
    print_table(
        ["Standard library", "Time", "Against", "Its time", "Ratio"],
        [
            [a, shown(a, one[a]), b, shown(b, one[b]), f"{one[a] / one[b]:.2f}"]
            for a, b in pairs
            if b in one
        ],
    )


def print_growth(one, ten):
    del ten["herkos --version"]
    print_table(
        ["Growth", "Standard library", f"{COPIES} copies", f"Ratio (linear is {COPIES})"],
        [[n, shown(n, one[n]), shown(n, ten[n]), f"{ten[n] / one[n]:.1f}"] for n in ten],
    )


if __name__ == "__main__":
    main()
