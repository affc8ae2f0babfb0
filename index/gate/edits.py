"""Following a file's served lines through edits."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from index.spans import split_lines

_BLANK = crc32(b"")
# A line that moves keeps its standing, unless it is so short that any code might have it.
_TELLING_LINE = 12


class Snapshot(NamedTuple):
    """A file at one time, without its text. Lines count from 1."""

    hashes: list[int]
    served: frozenset[int]


class Followed(NamedTuple):
    kept: set[int]  # Served before, wherever they are now.
    written: list[list[int]]  # Each edit's new lines, if it lies inside the served ones.


@lru_cache(maxsize=64)
def line_hashes(content: bytes) -> list[int]:
    """Without spacing, so that indenting a line, or changing its ending, is no edit."""
    return list(map(crc32, content.translate(None, b" \t\r").removesuffix(b"\n").split(b"\n")))


def follow(old: Snapshot, content: bytes, is_served_whole: bool = False) -> Followed:
    hashes = line_hashes(content)
    if hashes == old.hashes:
        return Followed(set(old.served), [])
    lines, followed = split_lines(content), Followed(set(), [])
    served = {one for number, one in enumerate(old.hashes, 1) if number in old.served}
    unserved = {one for number, one in enumerate(old.hashes, 1) if number not in old.served}
    for is_same, before, after in _differences(old.hashes, hashes):
        if is_same:
            followed.kept.update(n for o, n in zip(before, after, strict=True) if o in old.served)
            continue
        telling = [
            n for n in after if n <= len(lines) and len(lines[n - 1].strip()) >= _TELLING_LINE
        ]
        moved = {n for n in telling if (hashes[n - 1] in served) != (hashes[n - 1] in unserved)}
        followed.kept.update(n for n in moved if hashes[n - 1] in served)
        inside = after if is_served_whole else _inside(old, before, after, lines)
        if new := [n for n in inside if n not in moved and n <= len(lines)]:
            followed.written.append(new)
    return followed


def _inside(old: Snapshot, before: range, after: range, lines: list[bytes]) -> range:
    """Those of the lines `after`, which took the place of `before`, that lie in a served span."""
    if replaced := [n for n in before if old.hashes[n - 1] != _BLANK]:
        return after if old.served.issuperset(replaced) else range(0)
    above = before.start - 1
    if above in old.served and before.stop in old.served:
        return after
    # At a span's end, lines belong to it while they are indented under its first line.
    first = above
    while first - 1 in old.served:
        first -= 1
    span = lines[max(after.start - 1 - (above + 1 - first), 0) : after.start - 1]
    margin = min((_indent(line) for line in span if line.strip()), default=None)
    if above not in old.served or margin is None:
        return range(0)
    outside = (n for n in after if lines[n - 1].strip() and _indent(lines[n - 1]) <= margin)
    return range(after.start, next(outside, after.stop))


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _differences(old: list[int], new: list[int]) -> Iterator[tuple[bool, range, range]]:
    """Whether each stretch is the same, with its lines before and after."""
    from difflib import SequenceMatcher

    # Matching is slow, and most edits leave both ends of a file alone.
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    yield True, range(1, head + 1), range(1, head + 1)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    for kind, *ends in matcher.get_opcodes():
        old_start, old_end, new_start, new_end = (head + 1 + end for end in ends)
        yield kind == "equal", range(old_start, old_end), range(new_start, new_end)
    yield True, range(len(old) - tail + 1, len(old) + 1), range(len(new) - tail + 1, len(new) + 1)


def _shared_start(one: list[int], other: list[int]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((count for count, (a, b) in pairs if a != b), min(len(one), len(other)))
