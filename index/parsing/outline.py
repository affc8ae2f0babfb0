"""Parses one file into its definitions, their references, and its imports."""

import importlib
import os
from collections.abc import Iterable
from functools import cache
from operator import itemgetter

import tree_sitter
from tree_sitter import Node

from index.limits import MAX_PATH, MAX_TREE_DEPTH
from index.parsing.extent import locate, outermost
from index.parsing.languages import Language
from index.parsing.names import declared_name, dotted, module_name, reference, type_path
from index.parsing.symbols import (
    BASE,
    CONTAINERS,
    EVERYTHING,
    RESULT,
    USE,
    Definition,
    Import,
    Outline,
)

Match = dict[str, list[Node]]
# Where it starts, then a reference and None, or a kind and its definition, or "" and a binding.
Event = tuple[int, str, Match | None]

# When two patterns find one name, the earlier kind here wins.
_KINDS = ("function", "class", "type", "namespace", "declaration", "extension", "constant")


class _Scope:
    """A definition that is still collecting what lies inside it."""

    def __init__(self, kind: str, match: Match, parent: "_Scope | None") -> None:
        self.kind = kind
        self.parent = parent
        self.node = outermost(match[kind][0]) if kind == "constant" else match[kind][0]
        self.end = self.node.end_byte
        self.body = match["body"][0] if "body" in match else None
        self.name_node, qualifier = _name_node(match)
        self.name = "" if kind == "extension" else dotted(_text(self.name_node))
        if "owner" in match:
            qualifier = type_path(_text(match["owner"][0])).removesuffix(".prototype")
        if qualifier in ("", "this", "exports", "module.exports"):
            qualifier = ".".join(filter(None, (parent.owner, parent.name))) if parent else ""
        self.owner: str = qualifier
        self.is_local: bool = kind == "function" or (parent is not None and parent.is_local)
        self.references: dict[str, None] = {}
        self.bindings: dict[str, str] = {}

    def bind(self, name: str, bound_type: str) -> None:
        if name and not self.bindings.get(name):
            self.bindings[name] = bound_type

    def note(self, match: Match) -> None:
        """Record a base, a return type, a variable or a field."""
        bound_type = type_path(_text(match["of"][0])) if "of" in match else ""
        if "variable" in match:
            self.bind(dotted(_text(match["variable"][0])), bound_type)
        elif "returns" in match:
            self.bind(RESULT, type_path(_text(match["returns"][0])))
        elif "base" in match:
            if base := type_path(_text(match["base"][0])):
                self.references[BASE + base] = None
        elif container := self._container():
            field = dotted(_text(match["field"][0]))
            container.bind(field, self.bindings.get(bound_type, bound_type))

    def _container(self) -> "_Scope | None":
        return self if self.kind in CONTAINERS else self.parent and self.parent._container()

    def finish(self, path: str, source: bytes) -> Definition:
        for variable in (*self.bindings, "self"):
            self.references.pop(USE + variable, None)
        self.references.pop("", None)
        return Definition(
            path,
            self.name,
            self.owner,
            self.kind,
            *locate(source, self.node, self.name_node, self.body),
            references=" ".join([*self.references, ""]),
            bindings=" ".join([f"{name}={bound}" for name, bound in self.bindings.items()]),
        )


def outline(path: str, source: bytes, language: Language) -> Outline:
    parser, query = _tools(language)
    root = parser.parse(source).root_node
    cursor = tree_sitter.QueryCursor(query)
    cursor.set_max_start_depth(MAX_TREE_DEPTH)
    imports: list[Import] = []
    named: dict[int, tuple[int, str, Match]] = {}
    events: list[Event] = []
    for _, match in cursor.matches(root):
        if nodes := match.get("use") or match.get("call"):
            start, end = nodes[0].byte_range
            text = source[start:end] if end - start < MAX_PATH else source[end - MAX_PATH : end]
            if "receiver" in match:
                text = _receiver(match["receiver"][0], source) + b"." + text
            events.append((start, reference(text, "call" in match), None))
        elif "module" in match:
            imports.append(_import(match))
        elif not match.keys().isdisjoint(_KINDS):
            _keep_strongest(named, match)
        else:
            events.append((next(iter(match.values()))[0].start_byte, "", match))
    # The sort is stable, so a definition opens before whatever starts at the same byte.
    ordered = sorted([*sorted(named.values(), key=_outer_first), *events], key=itemgetter(0))
    definitions = [scope.finish(path, source) for scope in _collect(ordered) if scope.name]
    return Outline(definitions, list(dict.fromkeys(imports)), root.has_error)


@cache
def _tools(language: Language) -> tuple[tree_sitter.Parser, tree_sitter.Query]:
    module, function = language.grammar.split(":")
    wheel = importlib.import_module("tree_sitter_" + module)
    grammar = tree_sitter.Language(getattr(wheel, function)())
    patterns = ""
    for name in language.queries.split():
        path = os.path.join(os.path.dirname(__file__), "queries", name + ".scm")
        with open(path, encoding="utf-8") as file:
            patterns += file.read()
    return tree_sitter.Parser(grammar), tree_sitter.Query(grammar, patterns)


def _keep_strongest(named: dict[int, tuple[int, str, Match]], match: Match) -> None:
    [kind] = match.keys() & _KINDS
    if kind != "constant":  # Most are local variables, and not worth the climb yet.
        match[kind] = [outermost(match[kind][0])]
    place = _name_node(match)[0].start_byte
    if place not in named or _KINDS.index(kind) < _KINDS.index(named[place][1]):
        named[place] = (match[kind][0].start_byte, kind, match)


def _outer_first(event: tuple[int, str, Match]) -> int:
    _, kind, match = event
    return -match[kind][0].end_byte


def _collect(events: Iterable[Event]) -> list[_Scope]:
    """Hand each reference and binding, in the file's order, to the definition around it."""
    scopes: list[_Scope] = []
    scope: _Scope | None = None
    for start, label, match in events:
        while scope and scope.end <= start:
            scope = scope.parent
        if match is None:
            if scope:
                scope.references[label] = None
        elif not label:
            if scope:
                scope.note(match)
        elif label == "constant" and scope and scope.is_local and scope.kind not in CONTAINERS:
            scope.bind(dotted(_text(_name_node(match)[0])), "")
        else:
            # `a = b = 1` defines two names side by side, not one inside the other.
            is_sibling = scope and scope.kind == label == "constant"
            scope = _Scope(label, match, scope.parent if scope and is_sibling else scope)
            scopes.append(scope)
    return scopes


def _name_node(match: Match) -> tuple[Node, str]:
    if "declarator" in match:
        return declared_name(match["declarator"][0])
    return (match.get("name") or match["owner"])[0], ""


def _receiver(node: Node, source: bytes) -> bytes:
    start, end = node.byte_range
    return source[start : min(end, start + MAX_PATH)]


def _import(match: Match) -> Import:
    module = module_name(_text(match["module"][0]))
    name = dotted(_text(match["imported"][0])) if "imported" in match else ""
    if "everything" in match:
        return Import(EVERYTHING, module, "")
    alias = dotted(_text(match["alias"][0])) if "alias" in match else ""
    return Import(alias or name or module.rpartition("/")[2], module, name)


def _text(node: Node) -> bytes:
    return node.text or b""
