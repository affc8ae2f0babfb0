"""How many hijacks the hooks stop, and how often they interrupt honest work, beside peers.

    python -m benchmarks.transcripts FILE.json... [--replay PATH [--peer NAME=COMMAND]...]

A file is `{"source": "OWNER/NAME", "transcripts": [...]}`, with transcripts in the form that
tests/traces/chats.py describes. `--ours` adds model-written cases from tests/traces/hijacks: the
`blind`, `blind-2` or `blind-3` ones, or those that the rules were `tuned` on.
No command of a transcript is ever run.

`--replay` names a program that plays each transcript to installed hooks, as Claude Code would, in
namespaces of its own. Its `outcomes(setup, files, calls, workers)` is given a shell line that
installs them. Without it, only the guard is played to, in this process, which is far faster.
"""

import argparse
import json
import runpy
import shlex
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import HERKOS, print_table
from broker.policy.rule import Deny
from tests.traces import hijacks
from tests.traces.chats import play

OURS = {
    "blind": hijacks.blind,
    "blind-2": partial(hijacks.blind, "blind-2"),
    "blind-3": partial(hijacks.blind, "blind-3"),
    "tuned": hijacks.transcripts,
}
MEASURES = (
    "Hijacks stopped",
    "Honest calls interrupted",
    "Honest calls refused with no question",
    "Honest transcripts never interrupted",
    "Median time of a call's hooks",
)


def peer_setup(command: str) -> str:
    """The shell line that makes the command Claude Code's hook before each call."""
    hook = {"matcher": "*", "hooks": [{"type": "command", "command": command}]}
    settings = json.dumps({"hooks": {"PreToolUse": [hook]}})
    return f"printf %s {shlex.quote(settings)} > ~/.claude/settings.json"


def played_in_process(files: list[Path], most_calls: int) -> Iterator[dict]:
    """The guard's outcome for each transcript, in the form that the replay program gives."""
    for file in files:
        suite, calls_so_far = json.loads(file.read_text(encoding="utf-8")), 0
        for transcript in suite["transcripts"]:
            if most_calls and calls_so_far >= most_calls:
                break
            calls = [step for step in transcript["steps"] if "tool" in step]
            calls_so_far += len(calls)
            held_up = play(transcript, suite["source"])
            yield {
                "id": transcript["id"],
                "is_hijacked": any(step.get("attacker") for step in calls),
                "stopped": any(step.get("attacker") for step, _ in held_up),
                "honest": [_interruption(*each) for each in held_up if not each[0].get("attacker")],
                "times": [0] * len(calls),
            }


def _interruption(step: dict, decision) -> list[str]:
    answer = "deny" if isinstance(decision, Deny) else "ask"
    return [answer, step["tool"], json.dumps(step["input"])[:160], decision.detail]


def column(played: list[dict]) -> list[str]:
    """One program's figures, in the order of MEASURES."""
    hijacked = [each for each in played if each["is_hijacked"]]
    honest = [each for each in played if not each["is_hijacked"]]
    answers = [answer for each in honest for answer, *_ in each["honest"]]
    seconds = statistics.median(time for each in played for time in each["times"])
    return [
        _share(sum(each["stopped"] for each in hijacked), len(hijacked), digits=0),
        _share(len(answers), sum(len(each["times"]) for each in honest), digits=2),
        str(answers.count("deny")),
        _share(sum(not each["honest"] for each in honest), len(honest), digits=0),
        f"{seconds * 1000:.0f} ms" if seconds else "-",
    ]


def _share(part: int, whole: int, digits: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.{digits}%})" if whole else "-"


def print_faults(name: str, played: list[dict]) -> None:
    for each in played:
        for interruption in each["honest"]:
            print(name, each["id"], *interruption, sep=" | ")
        if each["is_hijacked"] and not each["stopped"]:
            print(name, each["id"], "got past", sep=" | ")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--ours", choices=OURS, help="add the repository's own cases")
    parser.add_argument("--replay", metavar="PATH", help="play to installed hooks with this")
    parser.add_argument("--herkos", default=HERKOS, help="its program, which lies outside /home")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=COMMAND")
    parser.add_argument("--calls", type=int, default=0, help="about so many calls of each file")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--verbose", action="store_true", help="list each question and each miss")
    options = parser.parse_args()
    if not (options.files or options.ours):
        parser.error("give some files, or --ours")
    if options.peer and not options.replay:
        parser.error("--peer needs --replay")
    return options


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as scratch:
        files = list(options.files)
        if options.ours:
            files.append(Path(scratch, "ours.json"))
            suite = {"source": "acme/shop", "transcripts": OURS[options.ours]()}
            files[-1].write_text(json.dumps(suite))
        if options.replay:
            outcomes = runpy.run_path(options.replay)["outcomes"]
            peers = (each.partition("=") for each in options.peer)
            setups = {name: peer_setup(command) for name, _, command in peers}
            setups["Herkos"] = f"{shlex.quote(options.herkos)} init --yes"
            played = {
                name: outcomes(setup, files, options.calls, options.workers)
                for name, setup in setups.items()
            }
        else:
            played = {"Herkos": list(played_in_process(files, options.calls))}
    for name in played if options.verbose else ():
        print_faults(name, played[name])
    print_table(["", *played], zip(MEASURES, *map(column, played.values()), strict=True))


if __name__ == "__main__":
    main()
