import json

import pytest

from receipts.format.lines import LOG_DOMAIN
from receipts.verification.trust import TrustedKeys
from receipts.verification.verify import verify_path
from tests.receipts.samples import GO, GO_PUBKEY, KEY, TRUST, check, session

GO_TRUST = TrustedKeys([GO_PUBKEY])
SEALED = (GO / "sealed.jsonl").read_bytes()
UNSEALED = (GO / "unsealed.jsonl").read_bytes()
RECEIPT = json.loads((GO / "receipt.json").read_text())


@pytest.mark.parametrize(
    ("name", "status", "fact", "count"),
    [
        ("sealed.jsonl", "VERIFIED", "calls", 70),
        ("unsealed.jsonl", "INCOMPLETE", "calls", 3),
        ("receipt.json", "VERIFIED", "spans", 5),
    ],
)
def test_the_originals_files_verify_under_their_key_alone(name, status, fact, count):
    verdict = verify_path(str(GO / name), GO_TRUST, None, None)
    assert (verdict.status, verdict.facts[fact]) == (status, count)
    assert verify_path(str(GO / name), TRUST, None, None).status == "FAILED"


def test_every_changed_byte_fails_at_its_own_line():
    for at in range(len(UNSEALED) - 1):
        changed = UNSEALED[:at] + bytes([UNSEALED[at] ^ 1]) + UNSEALED[at + 1 :]
        assert check(changed, GO_TRUST).line == UNSEALED.count(b"\n", 0, at) + 1


@pytest.mark.parametrize(
    "unsigned",
    [b'"note":"x",', b'"tool":"rm",', b'"Tool":"rm",', b'"count":null,', b'"count":false,'],
)
def test_what_the_signature_does_not_cover_is_refused(unsigned):
    verdict = check(SEALED.replace(b'"tool":', unsigned + b'"tool":', 1), GO_TRUST)
    assert (verdict.status, verdict.line) == ("FAILED", 2)


def test_removed_lines_fail_and_a_torn_end_is_incomplete():
    lines = SEALED.splitlines(keepends=True)
    assert check(b"".join(lines[:5] + lines[6:]), GO_TRUST).line == 6
    assert check(SEALED[:-30], GO_TRUST).status == "INCOMPLETE"
    assert check(SEALED + lines[1], GO_TRUST).status == "FAILED"


def verdict_on(tmp_path, receipt, trust=GO_TRUST):
    (tmp_path / "receipt.json").write_text(json.dumps(receipt, indent=2))
    return verify_path(str(tmp_path / "receipt.json"), trust, None, None)


@pytest.mark.parametrize(
    "change",
    [
        {"leaves": RECEIPT["leaves"][1:]},
        {"leaves": [1]},
        {"root": "0" * 64, "leaves": ["0" * 64]},
        {"sig": "0" * 128},
        {"enforcement": "kernel spans=99"},
        {"note": "approved"},
    ],
)
def test_a_changed_receipt_fails(tmp_path, change):
    assert verdict_on(tmp_path, {**RECEIPT, **change}).status == "FAILED"


def test_what_a_receipt_does_not_sign_is_said(tmp_path):
    verdict = verdict_on(tmp_path, {**RECEIPT, "enforcement": "hardened"})
    assert verdict.status == "VERIFIED"
    assert "enforcement and the span count are not signed" in verdict.reason


def test_a_log_lines_signature_does_not_pass_for_a_receipts(tmp_path):
    line = session(tmp_path).read_text().splitlines()[0]
    message = LOG_DOMAIN.decode() + line.partition(',"sig":"')[0]
    signature = json.loads(line)["sig"]
    assert KEY.sign(message.encode()).hex() == signature
    forged = {**RECEIPT, "root": message, "leaves": [message], "sig": signature}
    assert verdict_on(tmp_path, forged, TRUST).status == "FAILED"
