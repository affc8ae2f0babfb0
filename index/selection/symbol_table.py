"""Cached questions about an index's definitions."""

from functools import cache

from index.parsing.languages import Family, family_of, is_test_file
from index.parsing.symbols import CONSTRUCTORS, CONTAINERS, Definition
from index.selection.visibility import folder_of
from index.storage.store import Index


class SymbolTable:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._named = cache(self._find_named)
        self._by_owner = cache(self._find_by_owner)
        self.around = cache(index.around)
        self.within = cache(index.within)
        self.members = cache(self._find_members)
        self.methods = cache(self._find_methods)
        self.owners = cache(self._find_owners)

    def named(self, name: str, seen_from: str) -> list[Definition]:
        return self._named(name, family_of(seen_from))

    def top_level(self, name: str, seen_from: str) -> list[Definition]:
        return self._by_owner(name, family_of(seen_from)).get("", [])

    def _find_members(self, owner: Definition, name: str) -> list[Definition]:
        """Defined inside the owner or, as Go, Rust and C++ allow, for it from elsewhere."""
        by_owner = self._by_owner(name, family_of(owner.file))
        inside = [one for one in by_owner.get(owner.qualified, ()) if owner.encloses(one)]
        if any(one.kind != "declaration" for one in inside) or owner.kind == "constant":
            return inside
        outside = [one for one in by_owner.get(owner.name, ()) if one not in inside]
        return inside + [one for one in outside if owner in self.owners(one)]

    def _find_methods(self, owner: Definition) -> list[Definition]:
        found = (
            one
            for name in {owner.name, owner.qualified}
            for one in self._index.owned_by(name)
            if one.kind != "constant" and family_of(one.file) is family_of(owner.file)
            if owner.encloses(one) or owner in self.owners(one)
            if is_test_file(owner.file) or not is_test_file(one.file)
        )
        return sorted(found, key=lambda one: one.span)

    def constructors(self, container: Definition) -> list[Definition]:
        names = (*CONSTRUCTORS, container.name)
        return [member for name in names for member in self.members(container, name)]

    def types_around(self, scope: Definition) -> list[Definition]:
        """The types whose members are in scope. The first is the one that `self` means."""
        found: list[Definition] = []
        for around in self.around(scope):
            found += [around] if around.kind in CONTAINERS else self.owners(around)
        return list(dict.fromkeys(found))

    def _find_owners(self, member: Definition) -> list[Definition]:
        """The nearest types that bear the name of the member's owner."""
        namesakes = self.named(member.owner.rpartition(".")[2], member.file) if member.owner else []
        types = [one for one in namesakes if one.kind in CONTAINERS]
        nearest = max((_nearness(one, member) for one in types), default=0)
        return [one for one in types if _nearness(one, member) == nearest]

    def _find_by_owner(self, name: str, family: Family) -> dict[str, list[Definition]]:
        by_owner: dict[str, list[Definition]] = {}
        for one in self._named(name, family):
            by_owner.setdefault(one.owner, []).append(one)
        return by_owner

    def _find_named(self, name: str, family: Family) -> list[Definition]:
        return [one for one in self._index.named(name) if family_of(one.file) is family]


def _nearness(one: Definition, other: Definition) -> int:
    if one.file == other.file:
        return 2 + one.encloses(other)
    return folder_of(one.file) == folder_of(other.file)
