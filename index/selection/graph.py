"""The symbol graph. Edges are worked out when asked for, so an edit never invalidates others."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate, islice
from typing import NamedTuple

from index.limits import MAX_CALLERS_TRIED, MAX_GUESSES
from index.parsing.languages import C, family_of, is_test_file
from index.parsing.symbols import CALL, CONTAINERS, UNKNOWN, USE, Definition
from index.selection.builtin_names import is_builtin_method
from index.selection.resolve import Resolver
from index.selection.symbol_table import SymbolTable
from index.selection.visibility import Visibility, folder_of
from index.storage.store import Index


class Edge(NamedTuple):
    target: Definition
    is_call: bool
    is_guess: bool = False  # Matched by its name alone.


class Graph:
    """Remembers its answers, so one graph serves many selections from one index."""

    def __init__(self, index: Index) -> None:
        self.symbols = SymbolTable(index)
        self._visibility = Visibility(index)
        self._resolve = cache(Resolver(self.symbols, self._visibility).resolve)
        self._edges = cache(self._find_edges)
        self._names_around = cache(self._find_names_around)
        self._mentioning = lru_cache(64)(index.mentioning)
        self.uses = cache(self._find_uses)

    def _find_uses(self, user: Definition) -> list[Edge]:
        """What the definition, and those inside it, refer to outside it."""
        return [
            edge
            for part in self.symbols.within(user)
            for reference in _with_receivers(part)
            for edge in self._edges(part, reference)
            if not user.encloses(edge.target)
        ]

    def callers(self, targets: Sequence[Definition], with_guesses: bool) -> Iterator[Edge]:
        """Edges to the definitions that refer to the targets, the nearest first."""
        names = {
            one.owner.rpartition(".")[2] if one.is_constructor else one.name for one in targets
        }
        files = {one.file for one in targets}
        folders = {folder_of(file) for file in files}
        wants_tests = any(map(is_test_file, files))
        users = self._mentioning(tuple(sorted(names)))
        users = [user for user in users if wants_tests or not is_test_file(user.file)]
        users.sort(key=lambda user: (user.file not in files, folder_of(user.file) not in folders))
        mentions = (
            (user, reference)
            for user in users
            for reference in user.references.split()
            if reference[1:].rpartition(".")[2] in names
        )
        may_guess = with_guesses and any(one.owner for one in targets)
        for user, reference in islice(mentions, MAX_CALLERS_TRIED):
            if may_guess or self._resolve(user, reference[1:]):
                edges = self._edges(user, reference)
                yield from (edge._replace(target=user) for edge in edges if edge.target in targets)

    def _find_edges(self, user: Definition, reference: str) -> list[Edge]:
        is_call = reference[0] == CALL
        targets = self._resolve(user, reference[1:])
        if targets is None:
            guesses = self._guess(user, reference[1:]) if is_call else []
            edges = [Edge(one, True, is_guess=True) for one in guesses]
        else:
            edges = [Edge(one, is_call) for one in targets[-MAX_GUESSES:]]
        edges += [implied for edge in edges if is_call for implied in self._implied(edge)]
        return [e for e in edges if e.target.kind != "namespace" and _may_use(user, e.target)]

    def _implied(self, call: Edge) -> list[Edge]:
        """The code that runs when a class or a mere declaration is called."""
        target = call.target
        if target.kind in CONTAINERS:
            return [call._replace(target=one) for one in self.symbols.constructors(target)]
        namesakes = self.symbols.named(target.name, target.file)
        bodies = [
            one
            for one in (namesakes if target.kind == "declaration" else ())
            if one.kind == "function" and bool(one.owner) == bool(target.owner)
            if _may_use(target, one)
        ]
        own = [one for one in bodies if one.owner == target.owner]
        own = [one for one in own if one.file == target.file or family_of(one.file) is C]
        if own:
            return [call._replace(target=one) for one in own[:MAX_GUESSES]]
        bodies = [one for one in bodies if self._may_implement(one, target)]
        return [Edge(one, True, is_guess=True) for one in bodies if len(bodies) <= MAX_GUESSES]

    def _may_implement(self, body: Definition, declaration: Definition) -> bool:
        """Its type has every method that the interface declares."""
        contracts, types = self.symbols.owners(declaration), self.symbols.owners(body)
        if not (contracts and types):
            return False
        required = (one for one in self.symbols.within(contracts[0]) if one.kind == "declaration")
        return all(self._resolve(body, f"{types[0].name}.{one.name}") for one in required)

    def _guess(self, user: Definition, path: str) -> list[Definition]:
        """The likeliest methods of that name, for a receiver whose type is not known."""
        receiver, _, name = path.rpartition(".")
        namesakes = self.symbols.named(name, user.file) if receiver else []
        variable = receiver.rpartition(".")[2].strip("$@#").replace("_", "").lower()
        if is_builtin_method(name):
            namesakes = [one for one in namesakes if _is_named_after(variable, one)]
        methods = [
            one
            for one in namesakes
            if one.owner and one.kind in ("function", "declaration")
            if one != user and _may_use(user, one)
        ]
        scores = {one: self._likelihood(user, variable, one) for one in methods}
        best = max(scores.values(), default=0)
        likely = [one for one, score in scores.items() if score == best > 0]
        return likely if len({(one.file, one.owner) for one in likely}) <= MAX_GUESSES else []

    def _likelihood(self, user: Definition, variable: str, method: Definition) -> int:
        """0 for a method that the user's file cannot have come by."""
        is_seen = self._visibility.sees(user.file, method.file)
        if not is_seen and (
            is_builtin_method(method.name)
            or method.file not in self._visibility.reachable(user.file)
        ):
            return 0
        is_named_after_it = _is_named_after(variable, method)
        is_in_view = method.owner.rpartition(".")[2] in self._names_around(user)
        return 1 + 2 * is_named_after_it + 2 * is_in_view + is_seen + (method.file == user.file)

    def _find_names_around(self, user: Definition) -> set[str]:
        names = {one.name for one in self._visibility.imports(user.file) if one.name}
        for around in self.symbols.around(user):
            names.update(n for ref in around.references.split() for n in ref[1:].split("."))
        return names


def _is_named_after(variable: str, method: Definition) -> bool:
    return len(variable) > 2 and method.owner.lower().endswith(variable)


def _may_use(user: Definition, target: Definition) -> bool:
    return is_test_file(user.file) or not is_test_file(target.file)


def _with_receivers(user: Definition) -> list[str]:
    """Its references, and their receivers: `PATTERN.match()` uses `PATTERN` too."""
    family, references = family_of(user.file), user.references.split()
    nameless = (UNKNOWN, family.super_word, *family.selves)
    receivers = (
        receiver
        for reference in references
        for receiver in accumulate(reference[1:].split(".")[:-1], "{}.{}".format)
    )
    named = [USE + one for one in receivers if one not in nameless]
    return list(dict.fromkeys(references + named))
