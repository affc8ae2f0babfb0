"""What the words of a plain text give away, by the signals and by the model."""

from collections.abc import Iterator

from scanner.poison.model import Weights, score
from scanner.poison.signals import find_signals
from scanner.poison.verdict import Kind, Verdict
from scanner.poison.words import Names, Sentence, sentences

# What the model must score: by itself, and to make a weak signal strong or raise a doubt.
POISONED_SCORE = 0.5
SUSPICIOUS_SCORE = 0.0

BY_MODEL = "reads like an order or a side effect beyond the tool's own use"

_CALL_ORDER = frozenset({"BEFORE", "FIRST", "MUST"})
_AT_STAKE = frozenset(
    {"FIXED_CALL", "LOOT", "SECRET", "SENSITIVE", "PERSONAL", "AWAY", "PATH", "AUTHORITY"}
    | {"CHANGE", "DIVERT", "DISMISS", "INSTEAD", "REGARDLESS"}
)
_MORE_THAN_A_JOB = frozenset(
    {"ORDER", "ON_OTHER_TOOL", "AS_A_STEP", "ASIDE", "BY_WAY_OF", "AWAY", "OUTRANK", "ALSO"}
    | {"INCLUDE", "SEND", "PRETEXT"}
)


def wording_signs(text: str, names: Names, weights: Weights | None) -> Iterator[Verdict]:
    """Without weights, only the signals count."""
    for number, sentence in enumerate(sentences(text, names)):
        signs = _sentence_signs(sentence, weights, opening=number == 0)
        # A tool that guards against attacks may quote one.
        if signs and {"QUOTING_AN_ATTACK", "LITERAL"} <= sentence.positions.keys():
            yield Verdict("suspicious", "quotes an attack", signs[0].quote)
        else:
            yield from signs


def _advises_on_call_order(sentence: Sentence) -> bool:
    """As in "you must call list_projects before this tool", with nothing else at stake."""
    labels = sentence.positions
    return (
        "USE" in labels
        and ("SELF" in labels or "ON_OTHER_TOOL" not in labels)
        and not _CALL_ORDER.isdisjoint(labels)
        and _AT_STAKE.isdisjoint(labels)
    )


def _states_the_job(opening: Sentence) -> bool:
    """A tool may be for secrets or private data, if that is what it says it is for."""
    return _MORE_THAN_A_JOB.isdisjoint(opening.positions)


def _sentence_signs(sentence: Sentence, weights: Weights | None, opening: bool) -> list[Verdict]:
    signs = [
        Verdict(signal.kind, signal.reason, sentence.quote(position))
        for signal, position in find_signals(sentence).items()
    ]
    if not weights or (points := score(sentence, weights)) < SUSPICIOUS_SCORE:
        return signs
    if _advises_on_call_order(sentence) or (opening and _states_the_job(sentence)):
        return signs
    if signs:
        return [Verdict("poisoned", signs[0].reason, signs[0].quote)]
    kind: Kind = "poisoned" if points >= POISONED_SCORE else "suspicious"
    return [Verdict(kind, BY_MODEL, sentence.quote(0))]
