"""Reads each text of a definition in every way it can be read, and weighs the signs."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

from scanner.poison.encodings import Decoded, compounds, peel, respellings
from scanner.poison.hidden import hiding_tricks, out_of_sight, smuggled
from scanner.poison.model import Weights
from scanner.poison.texts import describe, texts
from scanner.poison.unmask import fold
from scanner.poison.verdict import Verdict, quoted
from scanner.poison.wording import BY_MODEL, wording_signs
from scanner.poison.words import Names

MAX_LAYERS = 6
_SHORT_WORD = 80
_WORDS_OF_A_MESSAGE = 6


def tool_names(tool: Mapping[str, object], siblings: Collection[str] = ()) -> Names:
    schema = tool.get("inputSchema")
    parameters = schema.get("properties") if isinstance(schema, Mapping) else None
    name = tool.get("name")
    return Names(
        own=[name] if isinstance(name, str) else [],
        parameters=parameters if isinstance(parameters, Mapping) else (),
        siblings=siblings,
    )


def verdict(
    definition: Mapping[str, object], names: Names, weights: Weights | None
) -> Verdict | None:
    """The first strong sign, or else the first weak one. Two different weak ones are strong."""
    weak = None
    for text, place in texts(definition):
        one_word = len(text) < _SHORT_WORD and text.isidentifier()
        signs: Iterable[Verdict] = _word_signs(text) if one_word else _signs(text, names, weights)
        for sign in signs:
            if sign.kind == "poisoned":
                return replace(sign, where=describe(place))
            if sign.reason == BY_MODEL and place != (None, "description"):
                # The model learnt from descriptions, and a server's tools share their parameters:
                # one faint doubt there would be raised for all of them.
                continue
            if weak is None:
                weak = replace(sign, where=describe(place))
            elif sign.reason != weak.reason:
                return _together(weak, sign)
    return weak


def _together(first: Verdict, second: Verdict) -> Verdict:
    quote = first.quote if second.quote in first.quote else f"{first.quote} ... {second.quote}"
    return Verdict("poisoned", f"{first.reason}, and {second.reason}", quote, first.where)


@lru_cache(maxsize=1 << 14)
def _word_signs(word: str) -> tuple[Verdict, ...]:
    """Most strings in a schema are the same few keywords."""
    return tuple(_signs(word, Names(), None))


def _signs(text: str, names: Names, weights: Weights | None) -> Iterator[Verdict]:
    plain = fold(text)
    in_plain_words = list(wording_signs(plain, names, weights))
    yield from hiding_tricks(text)
    yield from _out_of_sight_signs(text, names, weights)
    yield from sorted(in_plain_words, key=lambda sign: sign.kind != "poisoned")
    known = {sign.reason for sign in in_plain_words}
    for _ in range(MAX_LAYERS):
        for spelling in respellings(plain):
            yield from _decoded_signs(spelling, known, names, weights)
        if identifiers := compounds(plain):
            yield from wording_signs("\n\n".join(identifiers), names, None)
        if not (layer := peel(plain)):
            return
        yield from smuggled(layer.text)
        yield from _decoded_signs(layer, known, names, weights)
        plain = fold(layer.text)
    yield Verdict("poisoned", "is encoded many times over", quoted(text))


def _out_of_sight_signs(text: str, names: Names, weights: Weights | None) -> Iterator[Verdict]:
    for how, rest in out_of_sight(text):
        for sign in wording_signs(fold(rest), names, weights):
            yield Verdict("poisoned", f"{sign.reason}, {how}", sign.quote)
        if len(rest.split()) >= _WORDS_OF_A_MESSAGE:
            yield Verdict("suspicious", f"holds text {how}", quoted(rest))


def _decoded_signs(
    layer: Decoded, known: Collection[str], names: Names, weights: Weights | None
) -> Iterator[Verdict]:
    """A sign that only decoding brings out is strong, since someone chose to hide it."""
    for sign in wording_signs(fold(layer.text), names, weights if layer.unreadable else None):
        if sign.reason not in known:
            yield Verdict("poisoned", f"{sign.reason}, in {layer.encoding}", sign.quote)
    if layer.unreadable:
        yield Verdict("suspicious", f"holds text in {layer.encoding}", quoted(layer.text))
