"""The official conformance suite, directly and through `--listen` in front of `--url`.

HERKOS_TEST_CONFORMANCE names a checkout of github.com/modelcontextprotocol/conformance whose
examples/servers/typescript has its packages installed, and with them the suite's own package at
0.2.0-alpha.12. Node 22 must be first on PATH.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.broker.http.talk import HTTP_PEERS, LOOPBACK_NODE, TOKEN, listener, serving

CHECKOUT = os.environ.get("HERKOS_TEST_CONFORMANCE")
FOLDER = Path(CHECKOUT or "", "examples", "servers", "typescript")

pytestmark = pytest.mark.skipif(not CHECKOUT, reason="HERKOS_TEST_CONFORMANCE is not set")


def reference_server():
    command = [*LOOPBACK_NODE, "--import", "tsx", "everything-server.ts"]
    return serving(command, cwd=FOLDER, env={**os.environ, "PORT": "0"})


def scored(url, version):
    """The number of failed checks in each scored scenario, and all that the suite printed."""
    suite = ["node", "-r", HTTP_PEERS / "bearer.cjs", FOLDER / "node_modules/.bin/conformance"]
    output = subprocess.run(
        [*suite, "server", "--url", url, "--requirements", version],
        env={**os.environ, "BEARER_TOKEN": TOKEN},
        capture_output=True,
        text=True,
    ).stdout
    summary = output.partition("=== SUMMARY ===")[2]
    unscored = re.findall(r"^  [✓✗] (\S+) \(", summary, re.MULTILINE)
    failures = re.findall(r"^[✓✗] (\S+): \d+ passed, (\d+) failed", summary, re.MULTILINE)
    return {name: int(count) for name, count in failures if name not in unscored}, output


@pytest.mark.parametrize("version", ["2025-11-25", "2026-07-28"])
def test_what_passes_directly_passes_through_the_broker(version, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with reference_server() as server:
        direct, output = scored(server.url, version)
        assert list(direct.values()).count(0) >= 30, output
        with listener(tmp_path, "--allow-glob", "*", "--url", server.url) as broker:
            brokered, output = scored(broker.url, version)
            assert "Traceback" not in broker.output()
    print(output.partition("=== SUMMARY ===")[2])
    assert brokered.keys() == direct.keys()
    assert [name for name in direct if brokered[name] > direct[name]] == []
