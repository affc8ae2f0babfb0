"""The content gate: finds repository text from outside the served set in a message."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import compress
from typing import NamedTuple

from index.fingerprints import WINDOW, FoldedText, digests, digit_stream, letter_stream, tokens
from index.gate.coverage import Coverage, Places
from index.gate.searchable import letters_in_windows, searchable_windows
from index.limits import MAX_MESSAGE_QUOTED
from index.spans import Span
from index.storage.store import Index
from scanner.detect.decoding import readings
from scanner.detect.letters import fold, is_licence_file, novelty, without_standard_names

# Text in this many files is boilerplate among a file's first lines, and weak evidence elsewhere.
WIDESPREAD = 8
HEADER_LINES = 30
_WIDESPREAD_DISCOUNT = 2
# Matches this near each other in a file are one quotation. Scattered ones are coincidences.
_NEARBY_LINES = 10
# Letters of other code beside an error message or a tagline, with which it is a quotation again.
_BESIDE_SEARCHABLE = 16
_PIECE = 128 * 1024
_PIECE_OVERLAP = 2048
_MAX_REMEMBERED = 200_000
_LINE_NUMBER = re.compile(rb"\n[^\n0-9a-z]{0,12}l?[0-9]++")


class _Hit(NamedTuple):
    line: int
    start: int  # In the message's stream.
    is_widespread: bool


class _Check(NamedTuple):
    """The state of one message's check."""

    ignored_files: Collection[str]
    misses: set[bytes]  # A message's readings have much in common.


class LeakDetector:
    def __init__(self, index: Index, coverage: Coverage) -> None:
        self._root = index.root
        self._coverage = coverage
        # The more text there is, the longer the matches that chance alone produces.
        prints = sum(file.prints for file in index.files.values())
        self._enough = max(20.0, 2 * math.log2(1 + prints))
        self._served_texts: set[bytes] = set()
        self._served: set[bytes] = set()

    def allow(self, text: str) -> None:
        folded = fold(text)
        letters, digits = letter_stream(folded), digit_stream(folded)
        self._served_texts.add(digits.text)
        self._served.update(letters.windows(letters.starts()), digits.windows(digits.starts()))

    def unserved_windows(self, text: str) -> set[bytes]:
        letters = letter_stream(fold(text))
        return set(letters.windows(letters.starts())) - self._served

    def leak(self, message: object, ignored_files: Collection[str] = ()) -> Span | None:
        """Where the first text that may not leave is from. Raises IndexingError if unsure."""
        check = _Check(ignored_files, set())
        for reading in readings(message):
            for start in range(0, len(reading), _PIECE):
                piece = fold(reading[max(start - _PIECE_OVERLAP, 0) : start + _PIECE])
                if span := next(self._leaks(piece, check), None):
                    return span
        return None

    def _leaks(self, folded: bytes, check: _Check) -> Iterator[Span]:
        yield from self._quotations(letter_stream(folded), check)
        digits = digit_stream(folded)
        yield from self._quotations(digits, check)
        if digits.marks:
            unnumbered = digit_stream(_LINE_NUMBER.sub(b"\n", folded))
            yield from self._quotations(unnumbered, check)
        for token, places in self._look_up(tokens(folded), check).items():
            if not self._is_allowed(token[1:]):
                path, line = min(places.items())
                yield Span(path, line, line + 1)
        for secret, (path, line) in self._coverage.secret_values.items():
            if secret in digits.text and not self._is_allowed(secret):
                yield Span(path, line, line + 1)

    def _is_allowed(self, text: bytes) -> bool:
        is_served = any(text in served for served in self._served_texts)
        return is_served or self._coverage.is_in_a_path(text)

    def _look_up(self, windows: Iterable[bytes], check: _Check) -> dict[bytes, Places]:
        fresh = set(windows) - self._served - check.misses
        if not fresh:
            return {}
        by_digest = dict(zip(digests(fresh), fresh, strict=True))
        known = self._coverage.places(by_digest.keys())
        for places in known.values() if check.ignored_files else ():
            for path in check.ignored_files:
                places.pop(path, None)
        found = {by_digest[digest]: places for digest, places in known.items() if places}
        if len(check.misses) < _MAX_REMEMBERED:
            check.misses.update(fresh - found.keys())
        return found

    def _quotations(self, stream: FoldedText, check: _Check) -> Iterator[Span]:
        starts = stream.starts()
        windows = stream.windows(starts)
        found = self._look_up(windows, check)
        if not found:
            return
        hits: defaultdict[str, list[_Hit]] = defaultdict(list)
        # A window leaves `found` at its first place in the message: repeating it proves no more.
        for number in compress(range(len(windows)), map(found.__contains__, windows)):
            for path, hit in _hits(starts[number], found.pop(windows[number])):
                hits[path].append(hit)
        # Letters that a served window covers are no evidence, whatever else they are part of.
        unserved = bytearray(stream.text)
        for start in compress(starts, map(self._served.__contains__, windows)):
            unserved[start : start + WINDOW] = b" " * WINDOW
        paths = sorted(hits, key=lambda path: (-len(hits[path]), path))
        groups = [
            (p, g) for p in paths for g in _groups(hits[p]) if self._is_quotation(g, unserved)
        ]
        if not groups:
            return
        unserved = without_standard_names(unserved)
        searchable = self._searchable(stream, groups)
        rest = bytearray(unserved)
        for start in searchable:
            rest[start : start + WINDOW] = b" " * WINDOW
        for path, group in groups:
            is_excused = any(hit.start in searchable for hit in group) and not self._proves(
                group, rest, _BESIDE_SEARCHABLE
            )
            if not is_excused and self._is_quotation(group, unserved):
                yield Span(path, group[0].line, group[-1].line + 1)

    def _searchable(self, stream: FoldedText, groups: list[tuple[str, list[_Hit]]]) -> set[int]:
        starts = sorted({hit.start for _, group in groups for hit in group})
        if letters_in_windows(starts) > MAX_MESSAGE_QUOTED:
            return set()
        top_files = sorted(path for path in self._coverage.files if "/" not in path)
        matched_files = list(dict.fromkeys(path for path, _ in groups))[:WIDESPREAD]
        matches = dict(zip(starts, stream.windows(starts), strict=True))
        return searchable_windows(self._root, top_files, matched_files, matches)

    def _is_quotation(self, hits: list[_Hit], unserved: bytearray) -> bool:
        rare = [hit for hit in hits if not hit.is_widespread]
        return self._proves(rare, unserved, self._enough) or self._proves(
            hits, unserved, self._enough * _WIDESPREAD_DISCOUNT
        )

    def _proves(self, hits: list[_Hit], unserved: bytearray, needed: float) -> bool:
        matched, end = bytearray(), 0
        for start in sorted(hit.start for hit in hits):
            matched += b" " * (start > end) + unserved[max(start, end) : start + WINDOW]
            end = start + WINDOW
        if len(matched) < needed:
            return False
        runs = (run for run in bytes(matched).split() if not self._coverage.is_in_a_path(run))
        return novelty(b" ".join(runs)) >= needed


def _hits(start: int, places: Places) -> Iterator[tuple[str, _Hit]]:
    if sum(line <= HEADER_LINES for line in places.values()) < WIDESPREAD:
        for path, line in sorted(places.items())[:WIDESPREAD]:
            if not is_licence_file(path):
                yield path, _Hit(line, start, len(places) >= WIDESPREAD)


def _groups(hits: list[_Hit]) -> Iterator[list[_Hit]]:
    group: list[_Hit] = []
    for hit in sorted(hits):
        if group and hit.line - group[-1].line > _NEARBY_LINES:
            yield group
            group = []
        group.append(hit)
    yield group
