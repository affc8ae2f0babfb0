"""Cached questions about an index's definitions and files, for one selection."""

from functools import cache

from index.parsing.languages import Family, family_of
from index.parsing.modules import ModuleMap
from index.parsing.symbols import CONSTRUCTORS, CONTAINERS, Definition
from index.storage.store import Index


class SymbolTable:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._named = cache(self._find_named)
        self._modules = cache(self._find_modules)
        self.around = cache(index.around)
        self.imports = cache(index.imports)
        self.files_of = cache(self._files_of)

    def named(self, name: str, seen_from: str) -> list[Definition]:
        return self._named(name, family_of(seen_from))

    def top_level(self, name: str, seen_from: str) -> list[Definition]:
        return [one for one in self.named(name, seen_from) if not one.owner]

    def members(self, owner: Definition, name: str) -> list[Definition]:
        """Defined inside the owner or, as Go, Rust and C++ allow, for it from elsewhere."""
        namesakes = self.named(name, owner.file)
        direct = [one for one in namesakes if one.owner == owner.qualified]
        inside = [one for one in direct if owner.encloses(one)]
        if any(one.kind != "declaration" for one in inside) or owner.kind == "constant":
            return inside
        outside = [one for one in namesakes if one.owner == owner.name and one not in inside]
        return inside + [one for one in outside if owner in self.owners(one)]

    def constructors(self, container: Definition) -> list[Definition]:
        names = (*CONSTRUCTORS, container.name)
        return [member for name in names for member in self.members(container, name)]

    def types_around(self, scope: Definition) -> list[Definition]:
        """The type that `self` means inside the scope."""
        for around in self.around(scope):
            if types := [around] if around.kind in CONTAINERS else self.owners(around):
                return types
        return []

    def owners(self, member: Definition) -> list[Definition]:
        """The nearest types that bear the name of the member's owner."""
        namesakes = self.named(member.owner.rpartition(".")[2], member.file) if member.owner else []
        types = [one for one in namesakes if one.kind in CONTAINERS]
        nearest = max((_nearness(one, member) for one in types), default=0)
        return [one for one in types if _nearness(one, member) == nearest]

    def _find_named(self, name: str, family: Family) -> list[Definition]:
        return [one for one in self._index.named(name) if family_of(one.file) is family]

    def _files_of(self, module: str, importer: str) -> list[str]:
        return self._modules(family_of(importer)).files(module, importer)

    def _find_modules(self, family: Family) -> ModuleMap:
        sources = (path for path, file in self._index.files.items() if file.is_source)
        paths = (path for path in sources if family_of(path) is family)
        return ModuleMap(paths, self._index.facts.name, family)


def _nearness(one: Definition, other: Definition) -> int:
    if one.file == other.file:
        return 2 + one.encloses(other)
    return folder_of(one.file) == folder_of(other.file)


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]
