"""From anchors or a task's words to spans."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from index.errors import IndexingError
from index.selection.anchors import Anchor, find_anchor
from index.selection.budget import Budget, Choice, select_spans
from index.selection.graph import Graph
from index.storage.store import Index

if TYPE_CHECKING:
    from index.selection.search import Search

# A match that scores less than this share of the best one is not worth its lines.
_WEAKEST = 0.3
# Of the budget, for what the matches use and for their callers.
_KEPT_FOR_NEIGHBOURS = 0.1


class Selector:
    """Remembers what it has worked out, so later selections from one index are quick."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self._graph = Graph(index)

    @cached_property
    def search(self) -> "Search":
        from index.selection.search import Search  # A gated `serve` starts without it.

        return Search(self.index)

    def choose(self, anchors: Sequence[str], lines: int, query: str | None = None) -> Choice:
        budget = Budget(lines)
        found = [find_anchor(self.index, anchor) for anchor in anchors]
        if query is not None:
            found += self._anchors_for(query, lines, found)
        return select_spans(self._graph, found, budget)

    def _anchors_for(self, query: str, lines: int, given: list[Anchor]) -> list[Anchor]:
        """The best matches that fit whole. The very best is taken even if it must be cut."""
        matches = self.search.rank(query)
        if not matches and not given:
            raise IndexingError(
                "no definition matches the query: use words that are in the code, or an anchor"
            )
        room = Budget(lines - int(lines * _KEPT_FOR_NEIGHBOURS))
        for one in (one for anchor in given for one in anchor.definitions):
            room.take_lines(one.file, range(one.start, one.end))
        strong = [one for one, score in matches if score >= _WEAKEST * matches[0].score]
        anchors = []
        for one in strong:
            if one.kind != "function" and one.span.lines > lines // 4:
                continue
            if room.take(one.span):
                anchors.append(Anchor([one]))
            elif not (anchors or given):
                return [Anchor([one])]
        return anchors or [Anchor([one]) for one in strong[: not given]]
