"""Bringing a member's index up to date with the store, by reading only the new objects."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from receipts.fleet.reading.extents import ExtentReader
from receipts.fleet.reading.index import (
    INDEX_FORMAT,
    Extent,
    FileCopy,
    Gap,
    LedgerCopy,
    LogCopy,
    MemberIndex,
    Refusal,
    Stream,
)
from receipts.fleet.reading.pieces import Revocations, add_piece
from receipts.fleet.shipment import (
    HashedLines,
    Manifest,
    NotAShipment,
    Piece,
    ShipmentName,
    read_manifest,
)
from receipts.fleet.stores.store import ObjectStore, StoredObject, UnreadableObject, read_ahead
from receipts.format.lines import LEDGER_NAME
from receipts.limits import MAX_SHIPMENT

DUPLICATE = "it is a copy of another object"


class _OutOfOrder(Exception):
    """A shipment has turned up where a gap was."""


class Shipment(NamedTuple):
    """`pieces` are the intact ones, each with its place in the object and its bytes."""

    id: str
    manifest: Manifest
    pieces: list[tuple[Piece, int, HashedLines]]
    is_whole: bool


def updated(
    index: MemberIndex, store: ObjectStore, objects: Sequence[StoredObject], revoked: Revocations
) -> MemberIndex:
    """The same index with the new objects in it, or a fresh one if any that it rests on changed."""
    stamps = {each.name: each.stamp for each in objects}
    outdated = {name for name, _ in index.stamps.items() - stamps.items()}
    revocations = repr(sorted(revoked.items()))
    is_current = (index.format, index.revocations) == (INDEX_FORMAT, revocations)
    if is_current and outdated <= index.rejected.keys() and not _has_healed(index, store, objects):
        for name in outdated:
            del index.stamps[name], index.rejected[name]
        with suppress(_OutOfOrder):
            _Intake(index, store, revoked).take(objects)
            return index
    index = MemberIndex(revocations=revocations, witnessed=index.witnessed)
    _Intake(index, store, revoked).take(objects)
    return index


def _has_healed(index: MemberIndex, store: ObjectStore, objects: Sequence[StoredObject]) -> bool:
    """Whether an object that was found bad now reads well. No accusation rests on the cache."""
    rejected = (name for name, reason in index.rejected.items() if reason != DUPLICATE)
    suspects = {*index.damaged, *rejected}
    return any(_is_sound(fetch_shipment(store, each)) for each in objects if each.name in suspects)


def fetch_shipment(store: ObjectStore, stored: StoredObject) -> Shipment | str:
    """Read an object. A text says why it is no shipment. Raises StoreError if it cannot be had."""
    name = ShipmentName.parse(stored.name)
    if name is None:
        return "it is not named as a shipment"
    if not 0 < stored.size <= MAX_SHIPMENT:
        return f"no shipment has {stored.size} bytes"
    data = store.read(stored.name, 0, stored.size)
    shipment = _unpack(name, data)
    if not _is_sound(shipment) and store.read(stored.name, 0, stored.size) != data:
        raise UnreadableObject(f"cannot read {stored.name}: the store gave other bytes each time")
    return shipment


def _is_sound(shipment: Shipment | str) -> bool:
    return isinstance(shipment, Shipment) and shipment.is_whole


def _unpack(name: ShipmentName, data: bytes) -> Shipment | str:
    try:
        manifest, start = read_manifest(name, data)
    except NotAShipment as error:
        return str(error)
    intact = []
    for piece in manifest.pieces:
        content = HashedLines(data[start : start + piece.size])
        if len(content.data) == piece.size > 0 and content.digest == piece.digest:
            intact.append((piece, start, content))
        start += piece.size
    is_whole = len(intact) == len(manifest.pieces) and start == len(data)
    return Shipment(name.id, manifest, intact, is_whole)


class _Intake:
    def __init__(self, index: MemberIndex, store: ObjectStore, revoked: Revocations) -> None:
        self._index, self._store, self._revoked = index, store, revoked
        self._reader = ExtentReader(store, index)

    def take(self, objects: Sequence[StoredObject]) -> None:
        index = self._index
        new = sorted((each for each in objects if each.name not in index.stamps), key=_order)
        if not new:
            return
        taken = set(map(_base_name, index.shipments))
        waiting = Counter(_base_name(each.name) for each in new)
        fetched = read_ahead(self._store, lambda each: fetch_shipment(self._store, each), new)
        for stored, shipment in zip(new, fetched, strict=True):
            index.stamps[stored.name] = stored.stamp
            name = _base_name(stored.name)
            waiting[name] -= 1
            if isinstance(shipment, str):
                index.rejected[stored.name] = shipment
                continue
            # Anyone who can read and write may copy a shipment, or a damaged form of it.
            if name in taken or (waiting[name] and not shipment.is_whole):
                index.rejected[stored.name] = DUPLICATE
                continue
            taken.add(name)
            self._take_shipment(stored, shipment)

    def _take_shipment(self, stored: StoredObject, shipment: Shipment) -> None:
        index, manifest = self._index, shipment.manifest
        index.shipments.append(stored.name)
        stream = index.streams.setdefault(
            manifest.stream, Stream(manifest.host, manifest.folder, manifest.time, stored.arrived)
        )
        if not shipment.is_whole:
            index.damaged[stored.name] = stream.caught_up, manifest.time
        if manifest.pubkey not in stream.keys:
            stream.keys |= {manifest.pubkey, *(each.old for each in manifest.checked_rotations())}
        _link(stream, manifest, shipment.id)
        if stream.length > index.witnessed.get(manifest.stream, (0,))[0]:
            index.witnessed[manifest.stream] = stream.length, manifest.time, manifest.pubkey
        revocation = self._revoked.get(manifest.pubkey)
        if revocation and stored.arrived >= revocation.shipped_by:
            refusal = index.refused.setdefault(manifest.pubkey, Refusal(0, stored.arrived, 0))
            refusal.count += 1
            refusal.last_arrived = max(refusal.last_arrived, stored.arrived)
            return
        if manifest.prev == stream.latest or manifest.time >= stream.time:
            stream.latest, stream.time, stream.arrived = shipment.id, manifest.time, stored.arrived
            stream.running, stream.is_partial = manifest.running, manifest.partial
            stream.is_closed = not (manifest.pieces or manifest.gone)
            stream.caught_up = stream.caught_up if manifest.partial else manifest.time
        for piece, start, content in shipment.pieces:
            digest = bytes.fromhex(piece.digest)
            extent = Extent(len(index.shipments) - 1, start, piece.offset, piece.size, digest)
            copy = self._copy_for(manifest, piece)
            add_piece(copy, extent, content, self._revoked)
            copy.last_shipped, copy.arrived = manifest.time, stored.arrived
        self._take_absences(manifest, stream, stored)

    def _take_absences(self, manifest: Manifest, stream: Stream, stored: StoredObject) -> None:
        index = self._index
        for name in manifest.gone:
            for copy in index.logs.get(name, ()):
                if copy.stream == manifest.stream:
                    copy.gone = copy.gone or manifest.time
        is_known_whole = not (manifest.partial or stream.gaps or index.damaged or index.refused)
        if LEDGER_NAME in manifest.gone or (
            is_known_whole and all(copy.stream != manifest.stream for copy in index.ledgers)
        ):
            empty = LedgerCopy(manifest.stream, manifest.time, manifest.time, "", stored.arrived)
            index.ledgers.append(empty)

    def _copy_for(self, manifest: Manifest, piece: Piece) -> FileCopy:
        """The copy that this piece continues, which is a new one if it starts or departs."""
        index, is_ledger = self._index, piece.file == LEDGER_NAME
        copies: list[Any] = index.ledgers if is_ledger else index.logs.setdefault(piece.file, [])
        own: list[FileCopy] = [
            c for c in reversed(copies) if c.stream == manifest.stream and c.extents
        ]
        fresh = (LedgerCopy if is_ledger else LogCopy)(manifest.stream, manifest.time)
        if piece.offset:
            for copy in own:
                if _precedes(copy.extents[-1], piece):
                    return copy
            shared = next(filter(None, (_extents_before(copy, piece) for copy in own)), [])
            if not shared and own and own[0].extents[-1].end <= piece.offset:
                own[0].has_gap = True
                return own[0]
            for extent, content in zip(shared, self._reader.read(shared), strict=True):
                fresh.has_gap |= extent.offset != (fresh.extents[-1].end if fresh.extents else 0)
                add_piece(fresh, extent, content, self._revoked)
            fresh.has_gap |= not shared
        copies.append(fresh)
        return fresh


def _link(stream: Stream, manifest: Manifest, shipment_id: str) -> None:
    if any(manifest.seq in gap for gap in stream.gaps):
        raise _OutOfOrder
    if manifest.seq > stream.length:
        stream.gaps.append(Gap(stream.length, manifest.seq - 1, stream.caught_up, manifest.time))
        stream.heads.clear()
    elif manifest.prev in stream.heads:
        stream.heads.remove(manifest.prev)
    elif stream.length:
        stream.forks.setdefault(manifest.seq, max(manifest.time, stream.time))
    stream.heads.append(shipment_id)
    stream.length = max(stream.length, manifest.seq + 1)


def _precedes(extent: Extent, piece: Piece) -> bool:
    return extent.end == piece.offset and extent.digest.hex() == piece.after


def _extents_before(copy: FileCopy, piece: Piece) -> list[Extent]:
    counts = (at + 1 for at, extent in enumerate(copy.extents) if _precedes(extent, piece))
    return copy.extents[: next(counts, 0)]


def _base_name(name: str) -> str:
    return name.rpartition("/")[2]


def _order(stored: StoredObject) -> tuple[str, float]:
    """By stream and number, across a member's keys."""
    return _base_name(stored.name).rpartition("-")[0], stored.arrived
