"""What one platform wrote verifies on the other. tests/receipts/test_frozen.py has Linux's."""

from tests.support.run import FIXTURES, herkos

SAMPLE = FIXTURES / "frozen" / "windows"


def test_a_folder_of_logs_from_windows_verifies():
    done = herkos("verify", "--file", SAMPLE / "logs", "--pubkey", SAMPLE / "pubkey.txt")
    assert done.stdout.startswith("VERIFIED")
    assert "calls=2" in done.stdout
