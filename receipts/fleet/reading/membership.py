"""Which folders of a store are whose: by the roster's keys, and those that they vouch for."""

import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from receipts.fleet.reading.intake import fetch_shipment
from receipts.fleet.roster import Roster
from receipts.fleet.stores.store import ObjectStore, UnreadableObject
from receipts.format.rotation import Rotation, checked_rotation
from receipts.limits import MAX_ROTATIONS, MAX_STORE_DEPTH
from receipts.verification.verdict import Note

_KEY_FOLDER = re.compile(r"(?:.*/)?([0-9a-f]{64})/", re.DOTALL)


class Introduction(msgspec.Struct):
    """What the first shipment of a key that is not in the roster says of it."""

    host: str
    arrived: float
    rotations: list[Rotation]


class Membership:
    """`introductions` is by folder. It is filled in here, and worth keeping for the next time."""

    def __init__(
        self, store: ObjectStore, roster: Roster, introductions: dict[str, Introduction]
    ) -> None:
        self._store, self._roster, self._introductions = store, roster, introductions
        self.strays: list[str] = []
        self.notes: list[Note] = []
        self.keys = {name: set(keys) for name, keys in roster.members.items()}
        self._owners = {key: name for name, keys in roster.members.items() for key in keys}
        self._refused: dict[str, str] = {}
        found = dict(self._key_folders("", MAX_STORE_DEPTH))
        unlisted = {folder for folder, key in found.items() if key not in self._owners}
        self._follow_rotations(sorted(unlisted | introductions.keys()))
        self.folders: dict[str, list[str]] = {name: [] for name in roster.members}
        for folder, key in sorted(found.items()):
            if key in self._owners:
                self.folders[self._owners[key]].append(folder)
            elif folder in introductions:
                self.notes.append(self._unknown(key, introductions[folder]))
            else:
                self.strays.append(folder)

    def _key_folders(self, folder: str, depth: int) -> Iterator[tuple[str, str]]:
        """They may lie in folders of their own, where each laptop may write to only one."""
        try:
            contents = self._store.contents(folder)
        except UnreadableObject:
            if not folder:
                raise
            self.strays.append(folder)
            return
        self.strays += [each.name for each in contents.objects]
        for inner in contents.folders:
            if named := _KEY_FOLDER.fullmatch(inner):
                yield inner, named[1]
            elif depth:
                yield from self._key_folders(inner, depth - 1)
            else:
                self.strays.append(inner)

    def _follow_rotations(self, folders: list[str]) -> None:
        arrivals: dict[str, dict[Rotation, float]] = defaultdict(dict)
        for introduction in filter(None, map(self._introduction, folders)):
            for rotation in introduction.rotations:
                known = arrivals[rotation.old].get(rotation, introduction.arrived)
                arrivals[rotation.old][rotation] = min(known, introduction.arrived)
        trusted = list(self._owners)
        for old in trusted:  # It grows as keys are vouched for.
            member, revocation = self._owners[old], self._roster.revoked.get(old)
            for rotation, arrived in arrivals[old].items():
                if revocation and (
                    rotation.time >= revocation.start or arrived >= revocation.shipped_by
                ):
                    self._refused[rotation.new] = member
                elif rotation.new not in self._owners:
                    self._owners[rotation.new] = member
                    self.keys[member].add(rotation.new)
                    trusted.append(rotation.new)

    def _introduction(self, folder: str) -> Introduction | None:
        if folder not in self._introductions:
            try:
                objects = self._store.contents(folder).objects
            except UnreadableObject:
                return None
            for stored in sorted(objects, key=lambda each: each.arrived):
                shipment = fetch_shipment(self._store, stored)
                if not isinstance(shipment, str):
                    checked = map(checked_rotation, shipment[0].rotations[:MAX_ROTATIONS])
                    self._introductions[folder] = Introduction(
                        shipment[0].host, stored.arrived, list(filter(None, checked))
                    )
                    break
        return self._introductions.get(folder)

    def _unknown(self, key: str, introduction: Introduction) -> Note:
        for rotation in introduction.rotations:
            if member := self._refused.get(rotation.new):
                detail = (
                    f"a revoked key of {member} vouched for it too late; "
                    f"if it is {member}'s, add it to the roster"
                )
                return Note("FAILED", "revoked", f"key {key}", detail)
        detail = f"it ships from {introduction.host!r}, by its own word, and is not in the roster"
        return Note("FAILED", "untrusted", f"key {key}", detail)
