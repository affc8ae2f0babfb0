"""How long `register`, `unregister` and `status` take on a 20 MB ~/.claude.json.

The file is generated: thousands of projects, each with a prompt history, and one in fifty with a
server. It is written indented, as Claude Code does, and on one line. Each command is a whole
process, run five times, and the median is shown beside a Python process that only loads and saves
the same file with the standard library. `--allow-tool` is given, so no server is started.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path

from benchmarks.harness import HERKOS, print_table, scratch_home, seconds

SIZE = 20_000_000
LOAD_AND_SAVE = "import json, sys; json.dumps(json.load(open(sys.argv[1], 'rb')))"


def claude_state(indent: int | None) -> bytes:
    server = {"type": "stdio", "command": "npx", "args": ["-y", "example-mcp@1.0.0"], "env": {}}
    prompt = {"display": 'Explain "café.py" // and fix the tests. ' * 3, "pastedContents": {}}
    project = {"allowedTools": [], "history": [prompt] * 20, "lastCost": 0.1 + 0.2}
    count = SIZE // len(json.dumps([[project]], indent=indent, ensure_ascii=False).encode())
    projects = {
        f"/home/dev/project-{number}": {
            **project,
            "mcpServers": {} if number % 50 else {"docs": server},
        }
        for number in range(count)
    }
    state = {"numStartups": 212, "mcpServers": {"clock": server}, "projects": projects}
    return json.dumps(state, indent=indent, ensure_ascii=False).encode()


def measure(path: Path, original: bytes, choice: list[str]) -> tuple[float, float]:
    times = []
    for _ in range(5):
        wrap = seconds([HERKOS, "register", "--config", path, *choice, "--allow-tool", "a"], 1)
        assert path.read_bytes() != original
        unwrap = seconds([HERKOS, "unregister", "--config", path], 1)
        assert path.read_bytes() == original
        times.append((wrap, unwrap))
    wraps, unwraps = zip(*times, strict=True)
    return statistics.median(wraps), statistics.median(unwraps)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_known_args()
    rows = []
    with scratch_home() as home:
        path = home / ".claude.json"
        for layout, indent in (("indented", 2), ("one line", None)):
            original = claude_state(indent)
            path.write_bytes(original)
            plain = seconds([sys.executable, "-c", LOAD_AND_SAVE, path])
            wrap_one, _ = measure(path, original, ["--server", "clock"])
            wrap_all, unwrap_all = measure(path, original, ["--all"])
            times = {
                "register --server": wrap_one,
                "register --all": wrap_all,
                "unregister": unwrap_all,
                "status": seconds([HERKOS, "status", "--config", path]),
            }
            file = f"{len(original) / 1e6:.1f} MB, {layout}"
            rows += [(file, name, f"{t:.2f}", f"{t / plain:.1f}") for name, t in times.items()]
    print_table(["File", "Command", "Seconds", "Times a plain load and save"], rows)


if __name__ == "__main__":
    main()
