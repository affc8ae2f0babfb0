"""What a dotted reference means, by scope, by imports, and by the type of its receiver."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from index.limits import MAX_LINKS
from index.parsing.languages import JS, family_of
from index.parsing.symbols import BASE, CONTAINERS, EVERYTHING, RESULT, Definition, Import
from index.selection.symbol_table import SymbolTable, folder_of


class Module(NamedTuple):
    name: str
    importer: str


Meaning = Definition | Module
# Empty when the name is known to be from outside the repository; None when nothing is known.
Meanings = Sequence[Meaning] | None


class Resolver:
    def __init__(self, symbols: SymbolTable) -> None:
        self._symbols = symbols
        self._bindings = cache(_parse_bindings)
        self._followed: set[tuple[object, str]] = set()

    def resolve(self, user: Definition, path: str) -> list[Definition] | None:
        self._followed.clear()
        meanings = self._evaluate(user, path)
        if meanings is None:
            return None
        return [one for one in meanings if isinstance(one, Definition)]

    def _follow(self, source: object, name: str) -> bool:
        """False for a link that was followed before: aliases, bases and imports form cycles."""
        is_new = (source, name) not in self._followed and len(self._followed) < MAX_LINKS
        self._followed.add((source, name))
        return is_new

    def _evaluate(self, scope: Definition, path: str) -> Meanings:
        first, *rest = path.split(".")
        meanings = self._in_scope(scope, first)
        for name in rest:
            if meanings:
                meanings = _first_found(self._member(one, name) for one in meanings)
        return meanings

    def _in_scope(self, scope: Definition, name: str) -> Meanings:
        family = family_of(scope.file)
        if name in family.selves:
            return self._symbols.types_around(scope) or None
        for around in self._symbols.around(scope):
            if around.kind == "constant" or (around.kind in CONTAINERS and around != scope):
                continue
            if inner := self._symbols.members(around, name):
                return inner
            if name in self._bindings(around.bindings):
                return self._type_of(around, name)
        if name == family.super_word and self._follow(scope, name):
            return [b for one in self._symbols.types_around(scope) for b in self._bases(one) or ()]
        for owner in self._symbols.types_around(scope) if family.implicit_self else ():
            if name != owner.name and (member := self._member(owner, name)):
                return member
        found = self._in_file(scope.file, name)
        if found is not None:
            return found
        return self._in_package(scope.file, name) or self._only_type(scope.file, name)

    def _in_file(self, file: str, name: str) -> Meanings:
        own = [one for one in self._symbols.top_level(name, file) if one.file == file]
        if own and any(one.kind != "constant" for one in own):
            return own
        imports = self._symbols.imports(file)
        # A constant may only stand in for an import, as in `const fs = require("fs")`.
        named = _first_found(self._imported(file, one) for one in imports if one.alias == name)
        if named or own or named is not None:
            return named or own
        modules = (Module(one.module, file) for one in imports if one.alias == EVERYTHING)
        return _first_found(self._in_module(module, name) for module in modules) or None

    def _in_package(self, file: str, name: str) -> Meanings:
        if not family_of(file).shares_folder:
            return None
        folder = folder_of(file)
        candidates = self._symbols.top_level(name, file)
        return [one for one in candidates if folder_of(one.file) == folder] or None

    def _only_type(self, file: str, name: str) -> Meanings:
        types = [one for one in self._symbols.named(name, file) if one.kind in CONTAINERS]
        return types if len(types) == 1 and family_of(file).has_globals else None

    def _imported(self, file: str, imported: Import) -> Meanings:
        module = Module(imported.module, file)
        if imported.name:
            return self._in_module(module, imported.name)
        files = self._symbols.files_of(*module)
        namesakes = self._symbols.top_level(imported.alias, file) if family_of(file) is JS else []
        return [module, *(one for one in namesakes if one.file in files)]

    def _in_module(self, module: Module, name: str) -> Meanings:
        files = self._symbols.files_of(*module)
        if found := [d for d in self._symbols.top_level(name, module.importer) if d.file in files]:
            return found
        inner = Module(f"{module.name}/{name}", module.importer)
        if not files and not self._symbols.files_of(*inner):
            return [] if family_of(module.importer).imports_by_path else None
        exported = _first_found(self._in_file(f, name) for f in files if self._passes_on(f, name))
        return exported or ([inner] if self._symbols.files_of(*inner) else exported)

    def _passes_on(self, file: str, name: str) -> bool:
        aliases = (one.alias for one in self._symbols.imports(file))
        return any(alias in (name, EVERYTHING) for alias in aliases) and self._follow(file, name)

    def _member(self, of: Meaning, name: str) -> Meanings:
        if isinstance(of, Module):
            return self._in_module(of, name)
        if found := self._symbols.members(of, name):
            return found
        if of.kind not in CONTAINERS:
            types = self._type_of(of, of.name if of.kind == "constant" else RESULT)
        elif name in self._bindings(of.bindings):
            return self._type_of(of, name)
        elif name == "new":
            return [of]
        else:
            types = self._bases(of) if self._follow(of, BASE + name) else None
        return types and _first_found(self._member(one, name) for one in types)

    def _type_of(self, scope: Definition, variable: str) -> Meanings:
        path = self._bindings(scope.bindings).get(variable)
        return self._type(scope, path) if path and self._follow(scope, variable) else None

    def _bases(self, container: Definition) -> Meanings:
        references = container.references.split()
        bases = [self._type(container, base[1:]) for base in references if base[0] == BASE]
        known = [one for base in bases for one in base or () if one != container]
        return known or ([] if [] in bases else None)

    def _type(self, scope: Definition, path: str) -> Meanings:
        if (found := self._evaluate(scope, path)) is not None:
            return found
        if "." in path:
            return self._only_type(scope.file, path.rpartition(".")[2])
        # One letter is a type parameter. Any other name that we define nowhere is built in.
        return None if self._symbols.named(path, scope.file) or len(path) == 1 else []


def _first_found(alternatives: Iterable[Meanings]) -> Meanings:
    outcome: Meanings = None
    for meanings in alternatives:
        if meanings:
            return meanings
        outcome = outcome if meanings is None else meanings
    return outcome


def _parse_bindings(bindings: str) -> dict[str, str]:
    return dict(binding.partition("=")[::2] for binding in bindings.split())
