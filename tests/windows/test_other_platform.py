"""What one platform wrote verifies on the other. tests/receipts/test_frozen.py has Linux's."""

import json

from tests.support.run import FIXTURES, herkos
from tests.support.wire import call

SAMPLE = FIXTURES / "frozen" / "windows"
ROOT = "ade7bcfb79fc338261bc6b47aafcd0835c093004f97fd125ff636d03e8e18ec1"


def test_a_folder_of_logs_from_windows_verifies():
    done = herkos("verify", "--file", SAMPLE / "logs", "--pubkey", SAMPLE / "pubkey.txt")
    assert done.stdout.startswith("VERIFIED")
    assert "calls=2" in done.stdout


def test_spans_and_their_root_are_the_same_everywhere(tmp_path, monkeypatch):
    """The root is the one that Linux gives."""
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "Tax.py").write_bytes("def rate():\r\n    return '20 €'\r\n".encode())
    (tmp_path / "bill.py").write_bytes(b"from shop.Tax import rate\n\ndef total():\n    rate()\n")
    monkeypatch.chdir(tmp_path)
    herkos("index", ".")
    spans = herkos("select", "--anchor", "total", "--receipt", "spans.json").stdout.split()
    assert "shop/Tax.py:1-3" in spans
    assert json.loads((tmp_path / "spans.json").read_bytes())["root"] == ROOT
    request = call(1, "select", anchors=["total"]).decode()
    shown = json.loads(herkos("context", "--index", ".herkos/index", input=request).stdout)
    assert "20 €" in shown["result"]["content"][0]["text"]
