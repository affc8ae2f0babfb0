"""Claude Code itself, with a scripted model, in a project that `init` set up for live spans."""

import inspect
import json
import os
import shutil
from pathlib import Path

import click.parser
import click.utils

from tests.e2e.test_agent_clients import drive, project, pytestmark, sealed_calls  # noqa: F401
from tests.support.clients import SDK_SERVER
from tests.support.run import NODE_BIN, VENV_BIN, herkos

SHOWN = inspect.getsource(click.utils._detect_program_name)
UNSHOWN = inspect.getsource(click.parser._unpack_args)
LINES = [
    max(SHOWN.splitlines(), key=len),
    "    wobble = sorted(candidate.lower() for candidate in every_known_program_alias_here)",
    "    steady = max(map(len, registry_of_launchers.values()), default=fallback_width_unit)",
]


def test_claude_code_reads_edits_twice_and_quotes(tmp_path, monkeypatch):
    repo = tmp_path / "repo"
    shutil.copytree(Path(click.__file__).parent, repo, ignore=lambda *_: ["__pycache__"])
    monkeypatch.chdir(repo)
    monkeypatch.setenv("PATH", f"{VENV_BIN}{os.pathsep}{os.environ['PATH']}")
    servers = {
        "files": {"command": str(NODE_BIN / "mcp-server-filesystem"), "args": [str(repo)]},
        "web": {"command": SDK_SERVER[0], "args": SDK_SERVER[1:]},
    }
    (repo / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    assert herkos("init", "--protect", "--live-spans", "--yes").returncode == 0
    calls = [
        ["context", "find", {"query": "detect the program's name"}],
        ["context", "select", {"anchors": ["utils.py:_detect_program_name"]}],
    ]
    for old, new in (LINES[:2], LINES[1:]):
        edit = {"path": str(repo / "utils.py"), "edits": [{"oldText": old, "newText": new}]}
        calls += [["files", "edit_file", edit]]
        calls += [["web", "echo", {"message": SHOWN.replace(LINES[0], new)}]]
    calls += [["web", "echo", {"message": UNSHOWN}]]

    _, answers = drive("claude", calls)

    assert "utils.py:_detect_program_name" in answers[0]
    assert LINES[2] in (repo / "utils.py").read_text() and LINES[2] in answers[5]
    assert "content-gate" in answers[6] and "parser.py:" in answers[6]
    assert [allowed for tool, allowed in sealed_calls() if tool == "echo"] == [True, True, False]
    public = herkos("context", "--receipt", "shown.json").stdout.split("=")[-1].strip()
    assert herkos("verify", "--file", "shown.json", "--pubkey", public).returncode == 0
