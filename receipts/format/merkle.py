"""Span and scan receipts: Merkle trees hashed as in RFC 6962, on one signed line."""

import json
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from receipts.format.keys import Key
from receipts.format.lines import RECEIPT_DOMAIN, now, signed

RECEIPT_FORMAT = 2
# The content gate is a tripwire in the broker. Nothing below it enforces a span set.
ENFORCEMENT = "userspace"

Leaf = Mapping[str, object]


class SpanLeaf(NamedTuple):
    """`content_hash` is the hex SHA-256 of lines start to end-1, split on LF, endings included."""

    file: str
    start: int
    end: int
    content_hash: str


def span_root(leaves: Iterable[SpanLeaf]) -> str:
    """The same for a set of spans in any order."""
    return root_of(_span_leaves(leaves))


def span_receipt(leaves: Iterable[SpanLeaf], key: Key) -> bytes:
    spans = _span_leaves(leaves)
    return _receipt("spans", {"enforcement": ENFORCEMENT, "spans": len(spans)}, spans, key)


def scan_receipt(files: Sequence[tuple[str, str]], findings: Sequence[Leaf], key: Key) -> bytes:
    """`files` holds each scanned file's path and hex SHA-256."""
    leaves: list[Leaf] = [{"file": path, "sha256": digest} for path, digest in files]
    leaves += [{"finding": finding} for finding in findings]
    return _receipt("scan", {"files": len(files), "findings": len(findings)}, leaves, key)


def root_of(leaves: Iterable[Leaf]) -> str:
    return tree_hash([compact(leaf, sort_keys=True) for leaf in leaves]).hex()


def tree_hash(leaves: Sequence[bytes]) -> bytes:
    if len(leaves) <= 1:
        return sha256(b"\0" + leaves[0] if leaves else b"").digest()
    split = 1 << (len(leaves) - 1).bit_length() - 1
    return sha256(b"\1" + tree_hash(leaves[:split]) + tree_hash(leaves[split:])).digest()


def _span_leaves(leaves: Iterable[SpanLeaf]) -> list[Leaf]:
    return [
        {"file": file, "start": start, "end": end, "sha256": digest}
        for file, start, end, digest in sorted(set(leaves))
    ]


def _receipt(kind: str, summary: Leaf, leaves: Sequence[Leaf], key: Key) -> bytes:
    head = {"type": kind, "format": RECEIPT_FORMAT, "time": now(), "pubkey": key.public_hex}
    rotations = {"rotations": key.rotations} if key.rotations else {}
    body = compact({**head, "root": root_of(leaves), **summary, "leaves": leaves, **rotations})
    return signed(body.removesuffix(b"}"), RECEIPT_DOMAIN, key) + b"\n"


def compact(value: object, sort_keys: bool = False) -> bytes:
    return json.dumps(value, separators=(",", ":"), sort_keys=sort_keys).encode()
