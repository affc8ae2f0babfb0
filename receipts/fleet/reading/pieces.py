"""Checking the next piece of a log or a ledger, from where the one before it left off."""

import io
from collections.abc import Mapping
from operator import attrgetter

import msgspec

from receipts.fleet.reading.extents import last_line_hash
from receipts.fleet.reading.index import Extent, FileCopy, LedgerCopy, LogCopy
from receipts.fleet.roster import Revocation
from receipts.format.lines import LEDGER_DOMAIN, LEDGER_FORMAT
from receipts.format.records import UNREADABLE, ChainRecord, LedgerEntry
from receipts.verification.blocks import BlockReader
from receipts.verification.chain import ChainPosition, LineChain
from receipts.verification.log_reader import LogReader
from receipts.verification.verdict import Fault

Revocations = Mapping[str, Revocation]
_TIME = attrgetter("time")


def check_log_piece(copy: LogCopy, extent: Extent, data: bytes, revoked: Revocations) -> None:
    before = copy.checkpoint
    if copy.has_gap or copy.is_revoked or (before and before.fault):
        return
    log = LogReader(ChainRecord)
    if before:
        log.resume(before)
        if copy.sound != extent.offset:
            before.fault = Fault(log.chain.length + 1, "it was shipped in the middle of a line")
            return
    first_seq = log.chain.length
    records = [record for block in log.read(io.BytesIO(data)) for record in block]
    if revocation := revoked.get(log.chain.pubkey):
        late = next((record for record in records if record.time >= revocation.start), None)
        if late:
            lines = io.BytesIO(data).readlines()[: late.seq - first_seq]
            if lines:
                check_log_piece(copy, extent, b"".join(lines), {})
            copy.is_revoked = True
            return
    if records:
        times = [*map(_TIME, records), *filter(None, (copy.earliest, copy.latest))]
        copy.earliest, copy.latest = min(times), max(times)
    copy.checkpoint, copy.readable = log.checkpoint(), extent.offset + len(data)
    extent.lines = log.chain.length
    if not log.fault and data.endswith(b"\n"):
        _mark_sound(copy, extent, data)


def check_ledger_piece(copy: LedgerCopy, extent: Extent, data: bytes, revoked: Revocations) -> None:
    """Each entry has a signature of its own, so checking can go on after a gap."""
    if copy.fault:
        return
    chain = LineChain(LedgerEntry, LEDGER_DOMAIN, one_signer=False, sought_tip=None)
    if extent.offset != copy.sound:
        copy.position = _position_after_gap(copy.position, data)
    if copy.position:
        chain.resume(copy.position)
    for lines in BlockReader().read(io.BytesIO(data)):
        for entry in chain.check(lines):
            if entry.format != LEDGER_FORMAT:
                copy.fault = str(Fault(entry.seq + 1, "its format needs a newer herkos"))
                return
            copy.signers.add(entry.pubkey)
            if entry.pubkey not in revoked or entry.time < revoked[entry.pubkey].start:
                entry.prev = entry.session = ""
                entry.sig = entry.rotations = None
                copy.entries.append(entry)
        if chain.fault:
            copy.fault = str(chain.fault)
            return
    copy.position = chain.position()
    _mark_sound(copy, extent, data)


def _position_after_gap(before: ChainPosition | None, data: bytes) -> ChainPosition | None:
    try:
        entry = msgspec.json.decode(data.partition(b"\n")[0], type=LedgerEntry)
    except UNREADABLE:
        return before
    opening = before.opening if before else ""
    return ChainPosition(entry.seq, entry.seq, entry.prev, opening, entry.prev, "")


def _mark_sound(copy: FileCopy, extent: Extent, data: bytes) -> None:
    copy.sound, copy.last_line = extent.offset + len(data), last_line_hash(data)
