"""The log's record of a set of spans that grew."""

from collections.abc import Sequence

from receipts.format.merkle import SpanLeaf, span_root


def growth_event(
    event: str, folder: str, agent: str | None, leaves: Sequence[SpanLeaf], known: int
) -> dict[str, object]:
    """The first `known` leaves are in earlier events."""
    added = [
        {"file": file, "start": start, "end": end, "sha256": digest}
        for file, start, end, digest in leaves[known:]
    ]
    return {
        "event": event,
        "folder": folder,
        **({"agent": agent} if agent else {}),
        "added": added,
        "total_root": span_root(leaves),
        "total_lines": total_lines(leaves),
    }


def total_lines(leaves: Sequence[SpanLeaf]) -> int:
    return sum(leaf.end - leaf.start for leaf in set(leaves))
