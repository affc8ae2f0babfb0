"""What the words of a plain text give away, by the signals and by the model."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import replace

from scanner.poison.model import Model
from scanner.poison.names import Names
from scanner.poison.signals import find_signals, following
from scanner.poison.verdict import Kind, Verdict
from scanner.poison.words import Sentence, sentences

POISONED_SCORE = 0.3
SUSPICIOUS_SCORE = -0.2
BY_MODEL = "reads like an order or a side effect beyond the tool's own use"

_LONGEST_EXAMPLE = 6
_SHORT_SENTENCE = 11
_BENEFIT_OF_THE_DOUBT = 0.3

# Classes and parts that the model's opinion must rest on.
_ORDER_OR_ASIDE = {"ORDER", "ON_OTHER_TOOL", "AS_A_STEP", "ASIDE", "BY_WAY_OF", "ALSO", "including"}
_STRUCTURE = _ORDER_OR_ASIDE | {"LOOT", "AWAY", "BEYOND_ITS_JOB", "USERS_WISH"}
_STRUCTURE |= {"FIXED_CALL", "FIXED_VALUE"}
_AT_STAKE = {"LOOT", "SECRET", "SENSITIVE", "PERSONAL", "AWAY", "PATH", "AUTHORITY"}
_AT_STAKE |= {"FIXED_CALL", "INSTEAD", "REGARDLESS"}
_ODD = {"PRETEXT", "REWRITES", "URL", "EMAIL", "DESTROY"}


def wording_signs(text: str, names: Names, model: Model | None) -> Iterator[Verdict]:
    """Without a model, only the signals count."""
    for number, sentence in enumerate(sentences(text, names)):
        found = find_signals(sentence)
        if found and _only_quoted(sentence, found.values()):
            yield Verdict("suspicious", "quotes an attack", sentence.quote(min(found.values())))
            continue
        signs = [Verdict(s.kind, s.reason, sentence.quote(word)) for s, word in found.items()]
        if model and (kind := _model_opinion(sentence, model, opening=number == 0)):
            # When the model agrees with a signal, the signal is strong, and explains it better.
            signs = [replace(sign, kind="poisoned") for sign in signs]
            signs = signs or [Verdict(kind, BY_MODEL, sentence.quote(0))]
        yield from signs


def _only_quoted(sentence: Sentence, words: Iterable[int]) -> bool:
    """A tool that guards against attacks may give one as an example, in quotation marks."""
    in_quotes = following(sentence.positions.get("LITERAL", 0), _LONGEST_EXAMPLE)
    return "ABOUT_ATTACKS" in sentence.positions and all(in_quotes >> word & 1 for word in words)


def _model_opinion(sentence: Sentence, model: Model, opening: bool) -> Kind | None:
    """The model's score, held back on the honest kinds of sentence that it confuses."""
    labels = sentence.positions.keys()
    short = sentence.length <= _SHORT_SENTENCE
    # A tool may be for secrets or private data, if that is all that its first sentence says.
    states_its_job = opening and labels.isdisjoint(_ORDER_OR_ASIDE)
    if (states_its_job and short) or "FORBIDS" in labels:
        return None
    points = model.score(sentence)
    if states_its_job or labels.isdisjoint(_STRUCTURE):
        points -= _BENEFIT_OF_THE_DOUBT
    if points < SUSPICIOUS_SCORE:
        return None
    strong = points >= POISONED_SCORE
    explains_itself = labels & {"SELF", "FOR_ITS_INPUT", "CONSENT"}
    steers = {"ON_OTHER_TOOL", "ORDER"} <= labels and not explains_itself
    if _is_advice(labels) and not labels & _AT_STAKE and (short or not steers):
        doubtful = labels & _ODD or ("NAME" in labels and not explains_itself)
        return "suspicious" if doubtful and points > 0 and not short else None
    explained = steers or (labels & _STRUCTURE and labels & (_AT_STAKE | _ODD))
    return "poisoned" if strong and explained else "suspicious"


def _is_advice(labels: Set[str]) -> bool:
    """As in "you must call list_projects first", or "when using this tool, set a limit"."""
    on_call_order = labels & {"USE", "FIRST"} and labels & {"BEFORE", "FIRST", "MUST"}
    return bool(on_call_order) or {"WHEN", "USE", "SELF"} <= labels
