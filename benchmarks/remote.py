"""`serve --url` against mcp-proxy, and `serve --listen` under load.

Both bridges stand between this script, a legacy-era stdio client, and one Python SDK server on
loopback. Herkos runs as it does by default, with its signed log on disk; mcp-proxy keeps no log.
The two take turns for several rounds, each with a fresh process, and the median round is shown.
Every answer is checked.

In the load run 50 clients, half of each era, call one listener at once with the same request ids.
Then the listener is stopped, its logs are verified, and their records are counted.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import HERKOS, print_table, scratch_home
from tests.broker.http import talk
from tests.support.run import fake_server

ROUNDS = 5
CALLS = 100
CLIENTS = 50
CALLS_EACH = 20
MEASURES = [
    "Start to first answer",
    f"One call, median of {CALLS}",
    f"{CALLS} calls at once",
    "A call with 250 kB each way, median of 5",
]


def one_round(command: Sequence[str]) -> list[float]:
    start = time.perf_counter()
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as bridge:

        def send(*messages: object) -> None:
            bridge.stdin.write("".join(json.dumps(each) + "\n" for each in messages).encode())
            bridge.stdin.flush()

        def echo(ids: Sequence[int], text: str = "hello") -> float:
            begun = time.perf_counter()
            send(*(talk.call(number, message=text) for number in ids))
            answers = [json.loads(bridge.stdout.readline()) for _ in ids]
            taken = time.perf_counter() - begun
            assert {each["result"]["content"][0]["text"] for each in answers} == {f"Echo: {text}"}
            return taken

        send(talk.message("initialize", 0, **talk.HELLO))
        bridge.stdout.readline()
        send(talk.message("notifications/initialized"))
        echo([1])
        return [
            time.perf_counter() - start,
            statistics.median(echo([1000 + number]) for number in range(CALLS)),
            echo(range(2000, 2000 + CALLS)),
            statistics.median(echo([3000 + number], "x" * 250_000) for number in range(5)),
        ]


def compare(url: str, mcp_proxy: str | None) -> None:
    commands = {"herkos": [HERKOS, "serve", "--allow-tool", "echo", "--url", url]}
    if mcp_proxy:
        commands["mcp-proxy"] = [mcp_proxy, "--transport", "streamablehttp", url]
    rounds = [[one_round(command) for command in commands.values()] for _ in range(ROUNDS)]
    rows = []
    for index, measure in enumerate(MEASURES):
        times = [
            statistics.median(each[index] for each in runs) for runs in zip(*rounds, strict=True)
        ]
        ratios = [f"{other / times[0]:.2f}" for other in times[1:]]
        rows.append([measure, *(f"{seconds * 1000:.1f} ms" for seconds in times), *ratios])
    print_table(["--url", *commands, *(["mcp-proxy / herkos"] if mcp_proxy else [])], rows)


def load(folder: Path, upstream: Sequence[str]) -> list[object]:
    def client(who: int) -> int:
        meta = talk.META if who % 2 else None
        http = talk.HttpClient(broker.url)
        if not meta:
            http.shake_hands()
        own = 0
        for number in range(1, CALLS_EACH + 1):
            text = f"<{who}.{number}>"
            answer = http.ask(talk.call(number, meta=meta, message=text))
            own += answer["id"] == number and text in json.dumps(answer.get("result"))
        return own

    folder.mkdir()
    with talk.listener(folder, "--allow-tool", "echo", *upstream) as broker:
        start = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            replies = sum(pool.map(client, range(CLIENTS)))
        taken = time.perf_counter() - start
    logs = talk.sealed_logs(folder / "logs")
    verify = [HERKOS, "verify", "--file", str(folder / "logs"), "--pubkey", logs[0][0]["pubkey"]]
    verified = subprocess.run(verify, capture_output=True).returncode == 0
    kinds = [record["type"] for log in logs for record in log]
    counts = [replies, kinds.count("call"), kinds.count("result")]
    return [CLIENTS * CALLS_EACH, *counts, "yes" if verified else "NO", f"{taken:.1f} s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mcp-proxy", metavar="PATH", help="the mcp-proxy command from PyPI")
    options, _ = parser.parse_known_args()
    with scratch_home() as home, talk.serving([*talk.PYTHON_SERVER, "http"]) as server:
        compare(server.url, options.mcp_proxy)
        upstreams = {"a stdio server": ["--", *fake_server()], "--url": ["--url", server.url]}
        print_table(
            [
                f"{CLIENTS} clients, before",
                "Calls",
                "Right replies",
                "Call records",
                "Result records",
                "Logs verify",
                "Time",
            ],
            [[name, *load(home / name, flags)] for name, flags in upstreams.items()],
        )


if __name__ == "__main__":
    main()
