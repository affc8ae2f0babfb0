"""The public keys that a reader trusts."""

import os
import re
from collections.abc import Iterable

from receipts.errors import ReceiptsError
from receipts.format.keys import Key

MAX_KEYS_FILE = 1024 * 1024
_KEY_LINE = re.compile(r"^[ \t]*(?:public:[ \t]*)?([0-9a-fA-F]{64})(?!\S)", re.MULTILINE)


class Trust:
    """A private key looks just like a public one, so no message repeats what was given."""

    def __init__(self, keys: Iterable[str]) -> None:
        self.keys = frozenset(keys)

    @classmethod
    def given(cls, keys_or_files: Iterable[str]) -> "Trust":
        """Each is a key in hex, or a file with one a line, such as the output of `keygen`."""
        return cls(key.lower() for given in keys_or_files for key in _keys_in(given))

    def accepts(self, signer: str) -> bool:
        return signer in self.keys

    def holds_private_key_of(self, signer: str) -> bool:
        return any(Key(bytes.fromhex(key)).public_hex == signer for key in self.keys)

    def why_not(self, signer: str) -> str:
        hint = "; --pubkey has its private half" if self.holds_private_key_of(signer) else ""
        return f"signed by another key ({signer}){hint}"


def _keys_in(given: str) -> list[str]:
    text = given
    if not _KEY_LINE.match(given) and os.path.exists(given):
        with open(given, encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_KEYS_FILE)
    if keys := _KEY_LINE.findall(text):
        return keys
    if os.path.exists(given):
        cause = "names a file in which no line is 64 hex digits in UTF-8"
    else:
        cause = "is neither 64 hex digits nor a file that exists"
    raise ReceiptsError(f"--pubkey {cause}; `herkos keygen` prints your public key")
