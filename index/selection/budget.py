"""Spends a budget of lines on anchors, then what they use, then their callers and further hops."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from index.errors import IndexingError
from index.limits import MAX_CALLEES_TRACED
from index.parsing.symbols import CONTAINERS, Definition
from index.selection.anchors import Anchor
from index.selection.graph import Edge, Graph
from index.spans import Span, merge, subtract

# A type longer than this is mostly methods that nobody asked for, so its outline comes first.
_LARGE_TYPE = 40


class Choice(NamedTuple):
    spans: list[Span]
    cut: list[Span]  # The anchors' lines that did not fit.


class Budget:
    def __init__(self, lines: int) -> None:
        if lines < 1:
            raise IndexingError(f"a budget of {lines} lines serves nothing: give 1 or more")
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

    def take_lines(self, file: str, lines: Iterable[int], keep: int = 0) -> None:
        """In their order, until only `keep` lines are left."""
        for line in lines:
            if self.left <= keep:
                return
            self.take(Span(file, line, line + 1))

    def take_name(self, one: Definition) -> bool:
        return self.take(Span(one.file, one.line, one.line + 1))

    def take_signature(self, one: Definition) -> None:
        if self.take_name(one):
            self.take(Span(one.file, one.line, one.signature_end))
            if one.doc_line:
                self.take(Span(one.file, one.doc_line, one.doc_line + 1))


def select_spans(graph: Graph, anchors: Sequence[Anchor], budget: Budget) -> Choice:
    users = callees = _serve_anchors(budget, anchors)
    wanted = [one.span for one in users] + [anchor.lines for anchor in anchors if anchor.lines]
    own_types = {owner for one in users for owner in graph.symbols.owners(one)}
    seen = set(users)
    large_types: list[Definition] = []
    is_first_hop = True
    while budget.left and (users or callees):
        uses = _unseen((edge for user in users for edge in graph.uses(user)), seen, is_first_hop)
        users = _serve_uses(budget, uses)
        types = [edge.target for edge in uses if edge.target.kind in CONTAINERS]
        members = {one: graph.symbols.methods(one) for one in types if is_first_hop}
        _serve_outlines(budget, {k: v for k, v in members.items() if k not in own_types})
        callers = graph.callers(callees[:MAX_CALLEES_TRACED], is_first_hop) if budget.left else ()
        callees = _serve_callers(budget, callers, seen, is_first_hop)
        for one, methods in members.items():
            if one not in own_types:
                _serve_whole_type(budget, one, methods)
        large_types += filter(_is_large_type, types)
        is_first_hop = False
    for large_type in large_types:
        budget.take(large_type.span)
    spans = merge(budget.spans)
    return Choice(spans, subtract(wanted, spans))


def _serve_anchors(budget: Budget, anchors: Sequence[Anchor]) -> list[Definition]:
    """Whole, the shortest first. Those that do not fit share what is left."""
    for anchor in anchors:
        if anchor.lines:
            budget.take_lines(anchor.lines.file, [anchor.lines.start])
        for one in anchor.definitions[-1:]:
            budget.take_name(one)
    wanted = [(one.span, one, anchor) for anchor in anchors for one in anchor.definitions]
    plain = [(a.lines, None, a) for a in anchors if a.lines and not a.definitions]
    by_size = sorted([*wanted, *plain], key=lambda entry: entry[0].lines)
    too_long = [entry for entry in by_size if not budget.take(entry[0])]
    for number, (span, definition, anchor) in enumerate(too_long):
        keep = budget.left - budget.left // (len(too_long) - number)
        lines = list(range(span.start, span.end))
        if definition:
            budget.take_lines(span.file, range(definition.line, definition.signature_end), keep)
            line = anchor.lines.start if anchor.lines else 0
            if line >= definition.signature_end:
                lines.sort(key=lambda other: abs(other - line))
            else:  # The code matters more than a long comment above it.
                lines.sort(key=definition.line.__gt__)
        budget.take_lines(span.file, lines, keep)
    return [one for _, one, _ in wanted]


def _unseen(edges: Iterable[Edge], seen: set[Definition], with_guesses: bool) -> list[Edge]:
    """An edge for each new target, the sure ones and then the calls first. Adds them to `seen`."""
    unseen = []
    for edge in sorted(edges, key=lambda edge: (edge.is_guess, not edge.is_call)):
        if edge.target not in seen and (with_guesses or not edge.is_guess):
            seen.add(edge.target)
            unseen.append(edge)
    return unseen


def _serve_uses(budget: Budget, edges: list[Edge]) -> list[Definition]:
    """Name them all, then serve as many whole as fit. Returns those that lead further."""
    for edge in edges:
        budget.take_name(edge.target)
    by_size = sorted(edges, key=lambda edge: (edge.is_guess, edge.target.span.lines))
    whole = [e for e in by_size if not _is_large_type(e.target) and budget.take(e.target.span)]
    for edge in edges:
        budget.take_signature(edge.target)
    return [edge.target for edge in whole if not edge.is_guess]


def _serve_callers(
    budget: Budget, edges: Iterable[Edge], seen: set[Definition], with_guesses: bool
) -> list[Definition]:
    """Finding callers is slow, so it stops when the budget is spent."""
    guesses, whole = [], []
    for edge in edges:
        if edge.is_guess:
            guesses.append(edge)
        else:
            whole += _serve_uses(budget, _unseen([edge], seen, with_guesses))
        if not budget.left:
            break
    for edge in _unseen(guesses, seen, with_guesses):
        budget.take_signature(edge.target)
    return whole


def _serve_outlines(budget: Budget, types: dict[Definition, list[Definition]]) -> None:
    """Each type's fields and the signatures of its methods, the type with the fewest first."""
    by_size = sorted(types, key=lambda one: (len(types[one]), one.span.lines))
    for one in by_size:
        for method in types[one]:
            budget.take_name(method)
        body = one.span._replace(start=max(one.signature_end, one.doc_line + 1))
        for fields in subtract([body], [method.span for method in types[one]]):
            # A lone line between two methods is blank.
            if fields.lines > 1 or fields.start == body.start:
                budget.take_lines(one.file, range(fields.start, fields.end))
    for method in (method for one in by_size for method in types[one]):
        budget.take(Span(method.file, method.line, method.signature_end))


def _serve_whole_type(budget: Budget, one: Definition, methods: list[Definition]) -> None:
    spans = subtract([one.span, *(method.span for method in methods)], budget.spans)
    if sum(span.lines for span in spans) <= budget.left:
        for span in spans:
            budget.take(span)


def _is_large_type(one: Definition) -> bool:
    return one.kind in CONTAINERS and one.span.lines > _LARGE_TYPE
