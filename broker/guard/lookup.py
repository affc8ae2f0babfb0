"""Finding the sources that have a fingerprint."""

import struct
from _thread import allocate_lock
from collections import defaultdict

from broker.guard.fingerprints import SIZE

_NUMBER_SIZE = 4
_SLOT_SIZE = 2
_ENTRY_SIZE = SIZE - _SLOT_SIZE + _NUMBER_SIZE
_KEPT_SOURCES = 8


class FingerprintIndex:
    """It is built when it is first searched, which a broker that only reads may never do."""

    def __init__(self) -> None:
        self._lock = allocate_lock()
        self._unindexed: list[tuple[int, bytes]] = []
        # By a fingerprint's first bytes: the rest of it, and its source's number. A dictionary of
        # whole fingerprints would take ten times the memory.
        self._slots: defaultdict[bytes, bytearray] = defaultdict(bytearray)

    def add(self, number: int, fingerprints: bytes) -> None:
        if fingerprints:
            with self._lock:
                self._unindexed.append((number, fingerprints))

    def find(self, fingerprint: bytes) -> list[int]:
        """The numbers of its first source and of its last few, in order of reading."""
        if self._unindexed:
            self._index()
        slot, rest = self._slots.get(fingerprint[:_SLOT_SIZE], b""), fingerprint[_SLOT_SIZE:]
        first = slot.find(rest)
        while first > 0 and first % _ENTRY_SIZE:
            first = slot.find(rest, first + 1)
        if first < 0:
            return []
        found, at = {first}, len(slot)
        while len(found) < _KEPT_SOURCES and (at := slot.rfind(rest, first + 1, at)) > 0:
            if at % _ENTRY_SIZE == 0:
                found.add(at)
        return [int.from_bytes(slot[at + len(rest) : at + _ENTRY_SIZE]) for at in sorted(found)]

    def _index(self) -> None:
        slots, layout = self._slots, f"{_SLOT_SIZE}s{SIZE - _SLOT_SIZE}s"
        with self._lock:
            for number, fingerprints in self._unindexed:
                suffix = number.to_bytes(_NUMBER_SIZE)
                for slot, rest in struct.iter_unpack(layout, fingerprints):
                    slots[slot] += rest + suffix
            self._unindexed.clear()
