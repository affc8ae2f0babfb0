"""What release 1.0 wrote. These samples are never made again."""

import pytest

from receipts.verification.trust import TrustedKeys
from receipts.verification.verify import verify_path
from tests.support.run import FIXTURES

FROZEN = FIXTURES / "frozen"
TRUST = TrustedKeys.given([str(FROZEN / "log" / "pubkey.txt")])


@pytest.mark.parametrize(
    ("sample", "facts"),
    [
        ("log/v2.jsonl", {"calls": 3, "denied": 1}),
        ("ledger/v1", {"sessions": 1, "calls": 3, "pruned": 1}),
        ("receipt/spans-v2.json", {"spans": 2}),
        ("receipt/scan-v2.json", {"files": 1, "findings": 1}),
    ],
)
def test_a_frozen_sample_verifies(sample, facts):
    verdict = verify_path(str(FROZEN / sample), TRUST, None, None)
    assert verdict.status == "VERIFIED"
    assert facts.items() <= verdict.facts.items()
