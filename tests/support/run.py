"""Running the installed command, and finding the peers and samples."""

import json
import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parent.parent
ROOT = TESTS.parent
FIXTURES = TESTS / "fixtures"
PEERS = TESTS / "peers"
NODE_BIN = Path(os.environ.get("HERKOS_TEST_NODE_BIN", PEERS / "node_modules" / ".bin"))
VENV_BIN = Path(sys.executable).parent
HERKOS = str(VENV_BIN / ("herkos.exe" if os.name == "nt" else "herkos"))
SECONDS = 400 if os.name == "nt" else 120  # Wine is slow to start a program.


def herkos(*arguments, **options):
    """Run herkos to its end, with its output captured as text."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    command = [HERKOS, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=SECONDS, **options
    )


def fake_server(**behaviour):
    """The command line of the adjustable server; fake_server.py lists the behaviours."""
    return [sys.executable, "-S", str(TESTS / "support" / "fake_server.py"), json.dumps(behaviour)]


def verdict(path):
    """What `verify` says of a file, given the public half of the default key."""
    public = herkos("keygen").stdout.split()[-1]
    return herkos("verify", "--file", path, "--pubkey", public).stdout
