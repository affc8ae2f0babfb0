"""Spends a budget of lines on anchors, then what they use, then their callers and further hops."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from index.errors import IndexingError
from index.parsing.symbols import CONTAINERS, Definition
from index.selection.anchors import Anchor, find_anchor
from index.selection.graph import Edge, Graph
from index.spans import Span, merge
from index.storage.store import Index

# Guesses by name below the first weight wait for the callers, and below the second are dropped.
_LIKELY, _PLAUSIBLE = 0.4, 0.2
# A type longer than this is mostly methods that nobody asked for, so it waits until the end.
_LARGE_TYPE = 40
_MAX_CALLEES_TRACED = 16


class _Budget:
    def __init__(self, lines: int) -> None:
        self.left = lines
        self.spans: list[Span] = []
        self._taken: defaultdict[str, set[int]] = defaultdict(set)

    def take(self, span: Span) -> bool:
        """All of the span or none. Lines that are already served cost nothing."""
        taken = self._taken[span.file]
        if span.lines > self.left + len(taken):
            return False
        new = set(range(span.start, span.end)) - taken
        if len(new) > self.left:
            return False
        self.left -= len(new)
        taken |= new
        self.spans.append(span)
        return True

    def take_name(self, one: Definition) -> bool:
        return self.take(Span(one.file, one.line, one.line + 1))

    def take_signature(self, one: Definition) -> None:
        if self.take_name(one):
            self.take(Span(one.file, one.line, one.signature_end))
            if one.doc_line:
                self.take(Span(one.file, one.doc_line, one.doc_line + 1))


def select_spans(index: Index, anchors: Sequence[str], lines: int) -> list[Span]:
    if lines < 1:
        raise IndexingError(f"a budget of {lines} lines serves nothing: give 1 or more")
    graph, budget = Graph(index), _Budget(lines)
    users = callees = _serve_anchors(budget, [find_anchor(index, anchor) for anchor in anchors])
    seen = set(users)
    large_types: list[Definition] = []
    while budget.left and (users or callees):
        uses = _strongest((edge for user in users for edge in graph.uses(user)), seen)
        large_types += [edge.target for edge in uses if _is_large_type(edge.target)]
        users = _serve_together(budget, [edge.target for edge in uses if edge.weight >= _LIKELY])
        callers = graph.callers(callees[:_MAX_CALLEES_TRACED]) if budget.left else ()
        callees = _serve_in_turn(budget, [edge.target for edge in _strongest(callers, seen)])
        users += _serve_in_turn(budget, [edge.target for edge in uses if edge.weight < _LIKELY])
    for large_type in large_types:
        budget.take(large_type.span)
    return merge(budget.spans)


def _serve_anchors(budget: _Budget, anchors: list[Anchor]) -> list[Definition]:
    definitions = [one for anchor in anchors for one in anchor.definitions]
    for anchor in anchors:
        if anchor.line:
            budget.take(anchor.line)
        for one in anchor.definitions[-1:]:
            budget.take_name(one)
    for one in definitions:
        if not budget.take(one.span):
            budget.take_signature(one)
    return definitions


def _strongest(edges: Iterable[Edge], seen: set[Definition]) -> list[Edge]:
    """An edge for each new target, the surest and then the calls first. Adds them to `seen`."""
    strongest = []
    for edge in sorted(edges, key=lambda edge: (-edge.weight, not edge.is_call)):
        if edge.weight >= _PLAUSIBLE and edge.target not in seen:
            seen.add(edge.target)
            strongest.append(edge)
    return strongest


def _serve_together(budget: _Budget, definitions: list[Definition]) -> list[Definition]:
    """Name them all, then serve as many whole as fit. Returns those."""
    for one in definitions:
        budget.take_name(one)
    by_size = sorted(definitions, key=lambda one: (one.kind in CONTAINERS, one.span.lines))
    whole = [one for one in by_size if not _is_large_type(one) and budget.take(one.span)]
    for one in definitions:
        budget.take_signature(one)
    return whole


def _serve_in_turn(budget: _Budget, definitions: list[Definition]) -> list[Definition]:
    return [whole for one in definitions for whole in _serve_together(budget, [one])]


def _is_large_type(one: Definition) -> bool:
    return one.kind in CONTAINERS and one.span.lines > _LARGE_TYPE
