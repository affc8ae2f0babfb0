"""The official conformance suite's client `auth/` scenarios. `make test-conformance` runs them."""

import re
import subprocess
import sys

import pytest

from tests.broker.http.talk import HTTP_PEERS, LOOPBACK_NODE
from tests.support.fake_oauth import BROWSER
from tests.support.run import PEERS

SUITE = PEERS / "conformance" / "node_modules" / "@modelcontextprotocol" / "conformance"
CLIENT = f"{sys.executable} {HTTP_PEERS / 'conformance_client.py'}"


def can_run():
    return SUITE.exists() and int(subprocess.check_output(["node", "-v"])[1:].split(b".")[0]) >= 22


pytestmark = pytest.mark.skipif(not can_run(), reason="needs Node 22 and `make test-conformance`")


def scenarios():
    """Those that each revision requires, client credentials, and the two for 2025-03-26."""
    for version in ("2025-11-25", "2026-07-28") if SUITE.exists() else ():
        required = (SUITE / "requirements" / f"{version}.yaml").read_text(encoding="utf-8")
        names = re.findall(r"(?m)^ *- auth/(\S+)", required)
        assert len(names) >= 14
        yield from ((version, name) for name in names)
        yield from ((version, f"client-credentials-{kind}") for kind in ("basic", "jwt"))
    yield "2025-03-26", "2025-03-26-oauth-metadata-backcompat"
    yield "2025-03-26", "2025-03-26-oauth-endpoint-fallback"


@pytest.mark.parametrize(("version", "scenario"), list(scenarios()))
def test_the_scenario_passes(version, scenario, tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER", BROWSER)
    words = ["--scenario", f"auth/{scenario}", "--spec-version", version, "--timeout", "120000"]
    done = subprocess.run(
        [
            *LOOPBACK_NODE,
            SUITE / "dist" / "index.js",
            "client",
            "--command",
            CLIENT,
            *words,
            "--force",
        ],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert re.search(r"Passed: ([1-9]\d*)/\1, 0 failed, 0 warnings", done.stdout), done.stdout
    assert "Traceback" not in done.stdout
