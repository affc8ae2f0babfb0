"""Telling a definition that was renamed or moved from one that was removed."""

import json
from collections.abc import Mapping

from index.limits import MAX_RENAMES
from index.parsing.symbols import Definition
from index.storage.analysis import Analysis
from index.storage.store import Index

_SAME_TEXT = 0.6
_FEWEST_PRINTS = 3


def find_renames(old: Index, changed: list[str], new: Mapping[str, Analysis]) -> dict[str, str]:
    """The old index's renames and those since, each from one `FILE:NAME` to another."""
    before = {one.anchor: one for path in changed for one in old.defined_in(path)}
    after = {
        (one := Definition._make((path, *row))).anchor: one
        for path, analysis in new.items()
        for row in analysis.definitions
    }
    gone = [one for anchor, one in before.items() if anchor not in after]
    came = [one for anchor, one in after.items() if anchor not in before]
    renames = {name: to for name, to in old.facts.renames.items() if name not in after}
    if 0 < len(gone) * len(came) <= MAX_RENAMES**2:
        old_prints = {path: old.prints_of(path) for path in {one.file for one in gone}}
        new_prints = {path: json.loads(new[path].prints) for path in {one.file for one in came}}
        texts = {one: _prints_in(one, new_prints[one.file]) for one in came}
        for one in gone:
            prints = _prints_in(one, old_prints[one.file])
            best = max(came, key=lambda other: _likeness(prints, texts[other]))
            if len(prints) >= _FEWEST_PRINTS and _likeness(prints, texts[best]) >= _SAME_TEXT:
                renames[one.anchor] = best.anchor
    return {name: renames.get(to, to) for name, to in list(renames.items())[-MAX_RENAMES:]}


def _prints_in(one: Definition, prints: Mapping[int, int]) -> set[int]:
    """Past its signature, which holds its name."""
    return {int(digest) for digest, line in prints.items() if one.signature_end <= line < one.end}


def _likeness(one: set[int], other: set[int]) -> float:
    return 2 * len(one & other) / max(len(one) + len(other), 1)
