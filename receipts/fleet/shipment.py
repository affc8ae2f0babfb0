"""A shipment, the one kind of object in a store: a signed manifest, then pieces of files.

See docs/reference/store-format.md.
"""

import io
import re
from collections.abc import Sequence
from hashlib import sha256
from typing import Annotated, Any, NamedTuple

import msgspec

from receipts.fleet.stores.store import UnreadableObject
from receipts.format.keys import Key, is_signature
from receipts.format.lines import signed, split_signed
from receipts.format.records import UNREADABLE
from receipts.format.rotation import Rotation, checked_rotation
from receipts.limits import MAX_ROTATIONS

SHIPMENT_FORMAT = 1
SHIPMENT_DOMAIN = b"herkos/shipment/v1\0"
_NAME = re.compile(r"(?:.*/)?([0-9a-f]{64})/([0-9a-f]{16})-([0-9]{10})-([0-9a-f]{32})\.jsonl")
_KEY_FOLDER = re.compile(r"(?:.*/)?([0-9a-f]{64})/", re.DOTALL)

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
Time = Annotated[str, msgspec.Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$")]


class Piece(msgspec.Struct, gc=False):
    """Bytes of one file. `after` is the `digest` of the piece that they follow."""

    file: str
    offset: Count
    size: Count
    digest: str
    after: str


class HashedLines:
    """A piece's digest is made of its lines' hashes, which its chain needs anyway."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        # The same as splitting at each LF, which takes twice as long.
        self.lines = [line[:-1] for line in io.BytesIO(data + b"\n").readlines()]
        self.hashes = [sha256(line).hexdigest() for line in self.lines]
        self.digest = sha256("".join(self.hashes).encode()).hexdigest()


class Manifest(msgspec.Struct, omit_defaults=True):
    """A stream is the chain of shipments from one log folder."""

    type: str
    format: int
    stream: str
    seq: Count
    prev: str
    time: Time
    pubkey: str
    host: str
    folder: str
    pieces: list[Piece] = []
    gone: list[str] = []  # Files that were shipped and are no longer in the folder.
    running: list[str] = []
    partial: bool = False  # More was waiting than one shipment holds.
    rotations: list[Any] = []

    def checked_rotations(self) -> list[Rotation]:
        return list(filter(None, map(checked_rotation, self.rotations[:MAX_ROTATIONS])))


class ShipmentName(NamedTuple):
    pubkey: str
    stream: str
    seq: int
    id: str

    @classmethod
    def parse(cls, name: str) -> "ShipmentName | None":
        found = _NAME.fullmatch(name)
        return cls(found[1], found[2], int(found[3]), found[4]) if found else None

    def __str__(self) -> str:
        return f"{self.pubkey}/{self.stream}-{self.seq:010}-{self.id}.jsonl"


def key_of_folder(folder: str) -> str | None:
    """The public key whose shipments a folder of a store is for, if it is named as such."""
    named = _KEY_FOLDER.fullmatch(folder)
    return named[1] if named else None


class NotAShipment(Exception):
    """The message says why."""


class _Version(msgspec.Struct):
    format: int


_decode = msgspec.json.Decoder(Manifest).decode


def pack(manifest: Manifest, contents: Sequence[bytes], key: Key) -> tuple[ShipmentName, bytes]:
    line = signed(msgspec.json.encode(manifest)[:-1], SHIPMENT_DOMAIN, key)
    return _name_of(manifest, line), b"".join([line, b"\n", *contents])


def read_manifest(name: ShipmentName, data: bytes) -> tuple[Manifest, int]:
    """The manifest, which that name's key has signed, and where its pieces start."""
    line = data[: max(data.find(b"\n"), 0)]
    body, signature = split_signed(line)
    if not signature or _id_of(line) != name.id:
        raise NotAShipment("its content is not the one that its name stands for")
    if not is_signature(signature, SHIPMENT_DOMAIN + body, name.pubkey):
        raise NotAShipment("it is not signed by the key in its name")
    try:
        if msgspec.json.decode(line, type=_Version).format > SHIPMENT_FORMAT:
            raise UnreadableObject(f"cannot read {name}: it needs a newer herkos")
        manifest = _decode(line)
    except UNREADABLE:
        manifest = None
    if manifest is None or manifest.format != SHIPMENT_FORMAT:
        raise NotAShipment("its manifest is malformed")
    if _name_of(manifest, line) != name:
        raise NotAShipment("it was signed under another name")
    return manifest, len(line) + 1


def _name_of(manifest: Manifest, line: bytes) -> ShipmentName:
    return ShipmentName(manifest.pubkey, manifest.stream, manifest.seq, _id_of(line))


def _id_of(line: bytes) -> str:
    return sha256(line).hexdigest()[:32]
