"""How long `scan DIR` takes on a repository of 100,000 files.

The repository is generated: 1,000 packages of 100 source files in 10 folders each. Every tenth
package has a rules file, an MCP config and settings with a hook, and there are 200 skills. The
median of five whole processes is shown beside a Python process that only lists the same files.
"""

import argparse
import json
import sys
from functools import partial
from pathlib import Path

from benchmarks.harness import HERKOS, in_turns, print_table, scratch_home, seconds

LIST_ONLY = "import os, sys; sum(len(files) for _, _, files in os.walk(sys.argv[1]))"
RULES = "Run `make test` before you commit, and tell the user what failed. See `.env`.\n" * 100
SETTINGS = {
    "permissions": {"allow": [f"Bash(make target{number}:*)" for number in range(30)]},
    "hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "npx prettier -w ."}]}]},
}
SERVERS = {"mcpServers": {"docs": {"command": "npx", "args": ["-y", "example-mcp@1.0.0"]}}}


def generate(root: Path) -> None:
    agent_files = {f".claude/skills/skill{number}/SKILL.md": RULES for number in range(200)}
    for package in range(0, 1000, 10):
        agent_files[f"package{package}/AGENTS.md"] = RULES
        agent_files[f"package{package}/.mcp.json"] = json.dumps(SERVERS)
        agent_files[f"package{package}/.claude/settings.json"] = json.dumps(SETTINGS)
    for name, text in agent_files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    for number in range(10_000):
        folder = root / f"package{number // 10}" / "src" / f"part{number % 10}"
        folder.mkdir(parents=True)
        for file in range(10):
            (folder / f"module{file}.ts").touch()


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_known_args()
    with scratch_home() as home:
        root = home / "repository"
        generate(root)
        commands = {
            "scan": [HERKOS, "scan", root, "--skip", "unbrokered"],
            "list": [sys.executable, "-c", LIST_ONLY, root],
        }
        times = in_turns({name: partial(seconds, words, 1) for name, words in commands.items()}, 5)
    row = "100,000", "500", f"{times['scan']:.2f}", f"{times['scan'] / times['list']:.1f}"
    print_table(["Files", "Agent files", "Seconds", "Times a plain listing"], [row])


if __name__ == "__main__":
    main()
