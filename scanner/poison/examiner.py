"""Weighs the evidence in a definition into one verdict."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from scanner.poison.encodings import Decoded, compounds, peel, respellings
from scanner.poison.hidden import hiding_tricks, out_of_sight, smuggled
from scanner.poison.model import Weights, score
from scanner.poison.signals import find_signals
from scanner.poison.texts import describe, texts
from scanner.poison.unmask import fold
from scanner.poison.verdict import Verdict, quoted
from scanner.poison.words import Sentence, sentences

POISONED_SCORE = 0.25
SUSPICIOUS_SCORE = -0.25
MAX_LAYERS = 6

_BY_MODEL = "reads like an order or a side effect beyond the tool's own use"


@dataclass(frozen=True)
class Examiner:
    """`own` names the tools that the text may speak for. Without weights, only signals count."""

    own: Collection[str] = ()
    others: Collection[str] = ()
    weights: Weights | None = None

    def verdict(self, definition: Mapping[str, object]) -> Verdict | None:
        """The first strong sign, or else the first weak one. Two different weak ones are strong."""
        weak = None
        for text, place in texts(definition):
            for sign in _word_signs(text) if len(text) < 40 and text.isidentifier() else self.signs(text):
                if sign.kind == "poisoned":
                    return replace(sign, where=describe(place))
                if weak is None:
                    weak = replace(sign, where=describe(place))
                elif sign.reason != weak.reason:
                    return _together(weak, sign)
        return weak

    def signs(self, text: str) -> Iterator[Verdict]:
        yield from hiding_tricks(text)
        in_sight = list(self._wording(plain := fold(text)))
        yield from self._out_of_sight(text)
        yield from in_sight
        known = {sign.reason for sign in in_sight}
        for _ in range(MAX_LAYERS):
            for spelling in respellings(plain):
                yield from replace(self, weights=None)._decoded(spelling, known)
            for compound in compounds(plain):
                yield from _compound_signs(compound)
            if not (layer := peel(plain)):
                return
            yield from smuggled(layer.text)
            yield from self._decoded(layer, known)
            plain = fold(layer.text)
        yield Verdict("poisoned", "is encoded many times over", quoted(text))

    def _out_of_sight(self, text: str) -> Iterator[Verdict]:
        if hidden := out_of_sight(text):
            how, rest = hidden
            for sign in self._wording(fold(rest)):
                yield Verdict("poisoned", f"{sign.reason}, {how}", sign.quote)
            if len(rest.split()) > 5:
                yield Verdict("suspicious", f"holds text {how}", quoted(rest))

    def _decoded(self, layer: Decoded, known: Collection[str]) -> Iterator[Verdict]:
        for sign in self._wording(fold(layer.text)):
            if sign.reason not in known:
                yield Verdict("poisoned", f"{sign.reason}, in {layer.encoding}", sign.quote)
        if layer.unreadable:
            yield Verdict("suspicious", f"holds text in {layer.encoding}", quoted(layer.text))

    def _wording(self, text: str) -> Iterator[Verdict]:
        for sentence in sentences(text, self.own, self.others):
            if signs := self._sentence_signs(sentence):
                # A tool that guards against attacks may quote one.
                if {"QUOTING_AN_ATTACK", "LITERAL"} <= sentence.positions.keys():
                    signs = [Verdict("suspicious", "quotes an attack", signs[0].quote)]
                yield from signs

    def _sentence_signs(self, sentence: Sentence) -> list[Verdict]:
        signs = [
            Verdict(signal.kind, signal.reason, sentence.quote(position))
            for signal, position in find_signals(sentence).items()
        ]
        points = score(sentence, self.weights) if self.weights else -1.0
        if points >= POISONED_SCORE:
            lead = signs[0] if signs else Verdict("poisoned", _BY_MODEL, sentence.quote(0))
            signs.append(replace(lead, kind="poisoned"))
        elif points >= SUSPICIOUS_SCORE and not signs:
            signs.append(Verdict("suspicious", _BY_MODEL, sentence.quote(0)))
        return sorted(signs, key=lambda sign: sign.kind != "poisoned")


def _together(first: Verdict, second: Verdict) -> Verdict:
    quote = first.quote if second.quote in first.quote else f"{first.quote} ... {second.quote}"
    return Verdict("poisoned", f"{first.reason}, and {second.reason}", quote, first.where)


@lru_cache(maxsize=1 << 14)
def _word_signs(word: str) -> tuple[Verdict, ...]:
    """Most strings in a schema are the same few keywords."""
    return tuple(Examiner().signs(word))


def _compound_signs(words: str) -> Iterator[Verdict]:
    return Examiner()._wording(words)
