"""The Ed25519 signing key, kept as a hex seed in a file, as the Go original kept it."""

import os

# pynacl's compiled binding, without its Python wrappers: importing those would add a fifth to
# the start of `serve`. The tests hold both directions to nacl.signing.
from nacl._sodium import ffi, lib  # type: ignore[import-not-found]

from receipts.errors import ReceiptsError
from receipts.platform import sync_folder, write_all

KEY_BYTES = 32
SIGNATURE_BYTES = 64
MAX_KEY_FILE = 4096

lib.sodium_init()


class Key:
    def __init__(self, seed: bytes) -> None:
        if len(seed) != KEY_BYTES:
            raise ValueError(f"a seed has {KEY_BYTES} bytes")
        public = ffi.new("unsigned char[]", KEY_BYTES)
        self._secret = ffi.new("unsigned char[]", 2 * KEY_BYTES)
        lib.crypto_sign_seed_keypair(public, self._secret, seed)
        self.public_hex = bytes(public).hex()

    def sign(self, message: bytes) -> bytes:
        signed = ffi.new("unsigned char[]", SIGNATURE_BYTES + len(message))
        lib.crypto_sign(signed, ffi.NULL, message, len(message), self._secret)
        return bytes(ffi.buffer(signed, SIGNATURE_BYTES))


def is_signature(signature: bytes, message: bytes, public_hex: str) -> bool:
    public = bytes.fromhex(public_hex)
    if len(signature) != SIGNATURE_BYTES or len(public) != KEY_BYTES:
        return False
    signed = signature + message
    opened = ffi.new("unsigned char[]", len(signed))
    return bool(lib.crypto_sign_open(opened, ffi.NULL, signed, len(signed), public) == 0)


def load(path: str) -> Key:
    with open(path, "rb") as file:
        content = file.read(MAX_KEY_FILE)
    try:
        return Key(bytes.fromhex(content.removeprefix(b"\xef\xbb\xbf").decode()))
    except ValueError:
        raise ReceiptsError(
            f"{path} is not a herkos key (64 hex digits): restore it, or move it aside "
            "and run `herkos keygen`"
        ) from None


def load_or_create(path: str) -> Key:
    try:
        if not os.path.exists(path):
            _create(os.path.realpath(path))
        return load(path)
    except OSError as error:
        raise ReceiptsError(
            f"cannot use the key {path}: {error.strerror}; name another place with --key"
        ) from error


def _create(path: str) -> None:
    """Link a finished file into place, so that brokers that start together agree on one key."""
    folder = os.path.dirname(path)
    os.makedirs(folder, 0o700, exist_ok=True)
    draft = f"{path}.{os.urandom(8).hex()}"
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        write_all(descriptor, os.urandom(KEY_BYTES).hex().encode())
        os.fsync(descriptor)
        os.link(draft, path)
    except FileExistsError:
        pass  # Another broker was first, and its key is ours.
    finally:
        os.close(descriptor)
        os.unlink(draft)
    sync_folder(folder)
