"""Installed outside the checkout, as a user would, with only the declared dependencies."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.run import NODE_BIN, ROOT
from tests.support.wire import call, session_logs

PACKAGES = ["broker", "herkos", "index", "receipts", "scanner"]
# Read before each test's HOME becomes a scratch folder: pip needs its own settings and cache.
INSTALLER_ENV = dict(os.environ)


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def from_wheel(source):
    run(sys.executable, "-m", "build", source, env=INSTALLER_ENV)
    (wheel,) = (source / "dist").glob("*.whl")
    return wheel


def from_git(source):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
        run("git", *words, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.timeout(900)
@pytest.mark.parametrize("requirement", [from_wheel, from_git])
def test_the_installed_command_does_its_main_jobs(tmp_path, requirement):
    source, venv, work = tmp_path / "source", tmp_path / "venv", tmp_path / "work"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("*.pyc"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv]
    run(*pip, "install", "--no-compile", requirement(source), env=INSTALLER_ENV)
    shutil.rmtree(source)
    work.mkdir()

    def herkos(*words, **options):
        return run(venv / "bin" / "herkos", *words, cwd=work, **options)

    flags = ["--allow-tool", "echo", "--receipts", "logs", "--check-schema"]
    request = call(1, message="hi").decode()
    answer = herkos("serve", *flags, "--", NODE_BIN / "mcp-server-everything", input=request)
    assert "Echo: hi" in answer
    public = herkos("keygen").split()[-1]
    (log,) = session_logs(work / "logs")
    assert herkos("verify", "--file", log, "--pubkey", public).startswith("VERIFIED")

    # These need the files that ship beside the code: a page, queries and the detector's data.
    herkos("report", "--receipts", "logs", "--out", "report.html")
    (work / "a.py").write_text("def f():\n    pass\n")
    herkos("index", ".")
    assert herkos("select", "--index", ".herkos/index", "--anchor", "f") == "a.py:1-3\n"
    manifest = {"servers": [{"name": "a", "tools": [{"name": "b", "description": "Adds."}]}]}
    (work / "manifest.json").write_text(json.dumps(manifest))
    assert "0 poisoned" in herkos("scan", "manifest.json")
