import json
from hashlib import sha256

import pytest

from receipts.errors import ReceiptsError
from receipts.format.merkle import SpanLeaf, scan_receipt, span_receipt, span_root, tree_hash
from receipts.verification.verify import verify_path
from tests.receipts.samples import DIGEST, KEY, OTHER_KEY, TRUST

SOURCE = b"one\r\ntwo\rstill two\nthree"
SPANS = [
    SpanLeaf("src/a.py", 2, 4, sha256(b"two\rstill two\nthree").hexdigest()),
    SpanLeaf("src/a.py", 1, 2, sha256(b"one\r\n").hexdigest()),
]
SCAN = scan_receipt([("mcp.json", DIGEST)], [{"kind": "secret", "server": "caf\u00e9"}], KEY)


@pytest.fixture
def verdict_on(tmp_path):
    def verify(content, tip=None, root=None):
        (tmp_path / "receipt.json").write_bytes(content)
        return verify_path(str(tmp_path / "receipt.json"), TRUST, tip, root and str(root))

    return verify


def test_the_tree_is_that_of_rfc_6962():
    """Certificate Transparency's test vectors."""
    inputs = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657"]
    leaves = [bytes.fromhex(text) for text in [*inputs, "606162636465666768696a6b6c6d6e6f"]]
    assert {size: tree_hash(leaves[:size]).hex()[:16] for size in (0, 1, 3, 5, 8)} == {
        0: "e3b0c44298fc1c14",
        1: "6e340b9cffb37a98",
        3: "aeb6bcfe274b70a1",
        5: "4e3bbb1f7b478dcf",
        8: "5dc9da79a70659a9",
    }


def test_the_root_commits_to_file_range_and_content_but_not_to_order():
    assert span_root(SPANS) == span_root([*reversed(SPANS), SPANS[0]])
    changes = [{}, {"file": "b"}, {"start": 1}, {"end": 5}, {"content_hash": DIGEST}]
    assert len({span_root([SPANS[0]._replace(**change)]) for change in changes}) == len(changes)


def test_receipts_verify_compact_or_indented(verdict_on):
    receipt = span_receipt(SPANS, KEY)
    facts = {"root": span_root(SPANS), "enforcement": "userspace", "spans": 2}
    assert verdict_on(receipt)[:3] == ("VERIFIED", "spans", facts)
    indented = json.dumps(json.loads(SCAN), indent=2, ensure_ascii=False).encode("utf-8-sig")
    verdict = verdict_on(indented)
    assert (verdict.status, verdict.facts["files"], verdict.facts["findings"]) == ("VERIFIED", 1, 1)
    assert verdict_on(receipt, tip=DIGEST).status == "FAILED"


@pytest.mark.parametrize("receipt", [span_receipt(SPANS, KEY), SCAN], ids=["spans", "scan"])
def test_no_changed_byte_verifies(verdict_on, receipt):
    for at in range(len(receipt) - 1):
        assert (
            verdict_on(receipt[:at] + bytes([receipt[at] ^ 1]) + receipt[at + 1 :])[0] == "FAILED"
        )
    assert verdict_on(receipt.replace(b"{", b'{"root":"other",', 1)).status == "FAILED"


def test_another_keys_receipt_fails(verdict_on):
    assert OTHER_KEY.public_hex in verdict_on(span_receipt(SPANS, OTHER_KEY)).reason


def test_root_tells_which_spans_have_changed(verdict_on, tmp_path):
    (tmp_path / "src").mkdir()
    source, receipt = tmp_path / "src" / "a.py", span_receipt(SPANS, KEY)
    source.write_bytes(SOURCE)
    assert verdict_on(receipt, root=tmp_path).status == "VERIFIED"
    source.write_bytes(SOURCE.replace(b"three", b"3"))
    verdict = verdict_on(receipt, root=tmp_path)
    assert verdict.status == "FAILED"
    assert [note[1:3] for note in verdict.notes] == [("changed", "src/a.py:2-4")]
    source.unlink()
    assert [note.kind for note in verdict_on(receipt, root=tmp_path).notes] == ["missing"] * 2
    with pytest.raises(ReceiptsError, match="--root"):
        verdict_on(SCAN, root=tmp_path)


def test_root_reads_nothing_outside_the_folder(verdict_on, tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "a.py").write_bytes(SOURCE)
    receipt = span_receipt([SPANS[0]._replace(file="../a.py")], KEY)
    assert verdict_on(receipt, root=tmp_path / "inner").notes[0].kind == "missing"
