"""The symbol graph. Edges are worked out when asked for, so an edit never invalidates others."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from index.parsing.languages import family_of
from index.parsing.symbols import CALL, CONTAINERS, UNKNOWN, USE, Definition
from index.selection.resolve import Resolver
from index.selection.symbol_table import SymbolTable, folder_of
from index.storage.store import Index

CERTAIN = 1.0
# The type of a variable that is merely read.
_INDIRECT = 0.3
# A name with more candidates than this says nothing about which one is meant.
_MAX_GUESSES = 4
_MAX_CALLERS_TRIED = 150


class Edge(NamedTuple):
    target: Definition
    weight: float  # CERTAIN, or less for a guess by name.
    is_call: bool


class Graph:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._symbols = SymbolTable(index)
        self._resolver = Resolver(self._symbols)
        self._edges = cache(self._find_edges)
        self._names_around = cache(self._find_names_around)

    def uses(self, user: Definition) -> Iterator[Edge]:
        """What the definition, and those inside it, refer to outside it."""
        for part in self._index.within(user):
            for reference in _with_receivers(part):
                edges = self._edges(part, reference)
                yield from (edge for edge in edges if not user.encloses(edge.target))

    def callers(self, targets: Sequence[Definition]) -> Iterator[Edge]:
        """Edges to the definitions that refer to the targets, the nearest first."""
        names = {
            one.owner.rpartition(".")[2] if one.is_constructor else one.name for one in targets
        }
        users = self._index.mentioning(sorted(names))
        files = {one.file for one in targets}
        folders = {folder_of(file) for file in files}
        users.sort(key=lambda user: (user.file not in files, folder_of(user.file) not in folders))
        mentions = (
            (user, reference)
            for user in users
            for reference in _with_receivers(user)
            if reference[1:].rpartition(".")[2] in names
        )
        for user, reference in islice(mentions, _MAX_CALLERS_TRIED):
            edges = self._edges(user, reference)
            yield from (edge._replace(target=user) for edge in edges if edge.target in targets)

    def _find_edges(self, user: Definition, reference: str) -> list[Edge]:
        is_call = reference[0] == CALL
        targets = self._resolver.resolve(user, reference[1:])
        if targets is None:
            edges = self._guess(user, reference[1:], is_call)
        else:
            edges = [Edge(one, _weight(reference, one), is_call) for one in targets[-_MAX_GUESSES:]]
        edges = [edge for edge in edges if edge.target.kind != "namespace"]
        return edges + [implied for edge in edges if is_call for implied in self._implied(edge)]

    def _implied(self, call: Edge) -> list[Edge]:
        """The code that runs when a class or a mere declaration is called."""
        target = call.target
        if target.kind in CONTAINERS:
            return [call._replace(target=one) for one in self._symbols.constructors(target)]
        namesakes = self._symbols.named(target.name, target.file)
        bodies = [
            one
            for one in (namesakes if target.kind == "declaration" else ())
            if one.kind == "function" and bool(one.owner) == bool(target.owner)
        ]
        bodies = [one for one in bodies if one.owner == target.owner] or bodies
        weight = 0.9 * call.weight / max(len(bodies), 1)
        return [Edge(one, weight, True) for one in bodies]

    def _guess(self, user: Definition, path: str, is_call: bool) -> list[Edge]:
        """By name alone: the likeliest few, weighed down by how many others share the name."""
        receiver, _, name = path.rpartition(".")
        if receiver:
            namesakes = self._symbols.named(name, user.file) if is_call else []
            candidates = [
                one for one in namesakes if one.kind != "constant" and self._is_member(one)
            ]
        elif self._may_be_global(user, name, is_call):
            candidates = self._symbols.top_level(name, user.file)
        else:
            return []
        candidates = [one for one in candidates if one.kind != "declaration"] or candidates
        scores = {one: self._likelihood(user, receiver, one) for one in candidates if one != user}
        best = max(scores.values(), default=0)
        likely = [one for one, score in scores.items() if score == best]
        if len(likely) > _MAX_GUESSES:
            return []
        return [Edge(one, (0.8 if best else 0.5) / len(likely), is_call) for one in likely]

    def _is_member(self, candidate: Definition) -> bool:
        """In Python and Go a receiver is never a namespace that the imports did not show."""
        return candidate.owner != "" or family_of(candidate.file).has_globals

    def _may_be_global(self, user: Definition, name: str, is_call: bool) -> bool:
        is_variable = any(f" {name}=" in f" {one.bindings}" for one in self._symbols.around(user))
        is_distinctive = is_call or not name.islower() or "_" in name
        return family_of(user.file).has_globals and is_distinctive and not is_variable

    def _likelihood(self, user: Definition, receiver: str, candidate: Definition) -> int:
        owner = candidate.owner.rpartition(".")[2]
        variable = receiver.rpartition(".")[2].strip("$@#").replace("_", "").lower()
        is_named_after_it = len(variable) > 2 and owner.lower().endswith(variable)
        is_in_view = owner in self._names_around(user)
        return 2 * is_named_after_it + 2 * is_in_view + (candidate.file == user.file)

    def _find_names_around(self, user: Definition) -> set[str]:
        names = {one.name for one in self._symbols.imports(user.file) if one.name}
        for around in self._symbols.around(user):
            names.update(n for ref in around.references.split() for n in ref[1:].split("."))
        return names


def _weight(reference: str, target: Definition) -> float:
    is_only_its_type = target.kind in CONTAINERS and not reference.endswith(target.name)
    return _INDIRECT if reference[0] == USE and is_only_its_type else CERTAIN


def _with_receivers(user: Definition) -> list[str]:
    """Its references, and their receivers: `PATTERN.match()` uses `PATTERN` too."""
    family, references = family_of(user.file), user.references.split()
    nameless = ("", UNKNOWN, family.super_word, *family.selves)
    receivers = (reference[1:].rpartition(".")[0] for reference in references)
    named = [USE + one for one in receivers if one not in nameless]
    return list(dict.fromkeys(references + named))
