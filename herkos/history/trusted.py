"""Whose signatures a command accepts."""

from collections.abc import Sequence

from herkos.default_paths import default_key
from herkos.errors import HerkosError
from receipts.errors import ReceiptsError
from receipts.format import keys
from receipts.verification.trust import TrustedKeys


def given_keys(pubkeys: Sequence[str]) -> TrustedKeys:
    trust = TrustedKeys.given(pubkeys)
    if any(map(trust.holds_private_key_of, _own_public_key())):
        raise HerkosError(
            "--pubkey was given your private key, which must stay secret; "
            "`herkos keygen` prints the public one"
        )
    return trust


def given_or_own_keys(pubkeys: Sequence[str]) -> TrustedKeys:
    return given_keys(pubkeys) if pubkeys else TrustedKeys(_own_public_key())


def _own_public_key() -> list[str]:
    try:
        return [keys.load(default_key()).public_hex]
    except (OSError, ReceiptsError):
        return []
