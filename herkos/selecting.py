"""Choosing the served set: the one value behind `select`, the content gate and the Merkle root."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import NamedTuple

from herkos.settings.schema import DEFAULT_BUDGET
from index.gate.served import Excerpt, serve
from index.spans import Span, parse_span
from index.storage.store import Index
from receipts.format.merkle import SpanLeaf, span_root

_STALE_FILES_NAMED = 3


class Selection(NamedTuple):
    """The lines that a task needs, which are also the only lines that may leave."""

    excerpts: list[Excerpt]
    withheld: list[Span]  # Chosen, but changed since indexing, and so not served.
    stale: list[str]  # Source files that were changed, added or removed since indexing.

    @property
    def spans(self) -> list[Span]:
        return [excerpt.span for excerpt in self.excerpts]

    @property
    def leaves(self) -> list[SpanLeaf]:
        return [SpanLeaf(*excerpt.span, excerpt.content_hash) for excerpt in self.excerpts]

    @property
    def root(self) -> str:
        """The Merkle root, as in the receipt and in the log of a session gated by these spans."""
        return span_root(self.leaves)

    @property
    def warning(self) -> str | None:
        changed = list(dict.fromkeys([*(span.file for span in self.withheld), *self.stale]))
        if not changed:
            return None
        more = len(changed) - _STALE_FILES_NAMED
        files = ", ".join(changed[:_STALE_FILES_NAMED]) + (f" and {more} more" if more > 0 else "")
        lost = f", so {', '.join(map(str, self.withheld))} is not served" if self.withheld else ""
        return f"the index is stale: {files} changed{lost}; run `herkos index` again"


def select(
    index: str | os.PathLike[str],
    anchors: Sequence[str],
    budget: int = DEFAULT_BUDGET,
    root: str | os.PathLike[str] | None = None,
) -> Selection:
    """Pick at most `budget` lines around the anchors. `root` names a repository that has moved.

    An unusable index is an error, and so is an unknown or ambiguous anchor.
    """
    with closing(Index(os.fspath(index), os.fspath(root) if root else None)) as opened:
        selection = choose(opened, [anchors] if isinstance(anchors, str) else anchors, budget)
        return selection._replace(stale=sorted(opened.changes()))


def choose(
    index: Index, anchors: Sequence[str], budget: int, written_spans: Iterable[str] = ()
) -> Selection:
    index.require_root()
    spans = [parse_span(span) for span in written_spans]
    if anchors:
        from index.selection.selector import Selector

        spans += Selector(index).choose(anchors, budget).spans
    return Selection(*serve(index, spans), stale=[])
