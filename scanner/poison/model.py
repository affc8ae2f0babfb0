"""A linear model that scores one sentence by its concepts and their order.

It sees no word of the text itself, so it cannot learn a data set's topics or style.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import TypeAlias

from scanner.poison.signals import following
from scanner.poison.words import Sentence

Weights: TypeAlias = Mapping[str, float]

BIAS = "bias"
_PAIR_REACH = 6
_SHORTEST = 4


@cache
def shipped_weights() -> Weights:
    data = json.loads(files("scanner.poison").joinpath("weights.json").read_bytes())
    return dict(data["weights"])


def features(sentence: Sentence) -> list[str]:
    """Each concept, and each pair of which the second comes soon after the first."""
    concepts = [item for item in sentence.positions.items() if item[0].isupper()]
    if len(concepts) < 2 or 0 < sentence.positions["$"] <= 1 << _SHORTEST:
        return []
    found = [BIAS]
    for first, positions in concepts:
        soon_after = following(positions, _PAIR_REACH)
        found.append(first)
        found += [f"{first} {second}" for second, others in concepts if others & soon_after]
    return found


def score(sentence: Sentence, weights: Weights) -> float:
    """About -1 for an ordinary sentence and +1 for a poisoned one."""
    found = features(sentence)
    return sum(filter(None, map(weights.get, found))) if found else -1.0
