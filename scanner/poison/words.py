"""Cuts text into sentences, and labels each word with its base form and its concepts."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple

from scanner.poison.verdict import MAX_QUOTE, quoted

# A longer sentence is read in overlapping parts, so cost is linear and no wording is cut in two.
_WINDOW, _STEP = 120, 70

_IDEOGRAPHS = r"\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(
    rf"[`\"]?[^\s,:;()\[\]{{}}*!?=#<>|`\"{_IDEOGRAPHS}]{{1,200}}"
    rf"(?::[/\\][^\s,;()<>`\"{_IDEOGRAPHS}]{{1,200}})?[`\"]?|[,:;{_IDEOGRAPHS}]"
)
_BREAK = re.compile(
    r"[.!?](?<!e\.g\.)(?<!i\.e\.)\s|\u3002|  [-*] |\n(?=[ \t\r]{0,20}(?:[\n*#-]|\w{1,30}: ))"
)
_SKIPPED = frozenset({"", "a", "an", "the", "的"})
_IDENTIFIER = re.compile(r"[A-Za-z][\w.-]*")
_JOINED = re.compile(r"\w_\w|^[a-z]+[A-Z]")
_ENDINGS = [
    *[("'s", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ied", "y")],
    *[("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", "")],
]

_DATA = tomllib.loads(files("scanner.poison").joinpath("concepts.toml").read_text("utf-8"))
_SHAPES = {concept: re.compile(shape) for concept, shape in _DATA["shapes"].items()}
_SPANS = {concept: re.compile(span) for concept, span in _DATA["spans"].items()}
_KNOWN = {word for phrases in _DATA["words"].values() for word in _TOKEN.findall(phrases)}


@dataclass(frozen=True)
class Names:
    """The identifiers that a text may mention."""

    own: Collection[str] = ()  # the tools that it speaks for
    parameters: Collection[object] = ()
    siblings: Collection[str] = ()

    def relabel(self, word: str, labels: tuple[str, ...]) -> tuple[str, ...]:
        if word in self.own:
            return ("SELF",)
        if word in self.parameters:
            # Still a name, or declaring a parameter would excuse orders about any tool.
            return (*labels, "SELF")
        return (*labels, "NAME") if "NAME" not in labels and word in self.siblings else labels


@dataclass(slots=True)
class Sentence:
    text: str
    skipped: int  # words of the text that come before this part
    positions: dict[str, int]  # by label; bit N is set if word N has it

    def quote(self, position: int) -> str:
        """The sentence, or in a long one the words that lead up to this position."""
        ends = [m.end() for m in _TOKEN.finditer(self.text) if _word(m[0]).base not in _SKIPPED]
        end = ends[min(self.skipped + position, len(ends) - 1)]
        before = " ".join(self.text[:end].split())
        room = MAX_QUOTE - 60
        if len(before) > room:
            before = "..." + before[-room:].split(" ", 1)[-1]
        return quoted(before + self.text[end:])


class _Word(NamedTuple):
    spelling: str
    base: str
    forms: tuple[str, ...]
    labels: tuple[str, ...]  # the forms, and the concepts that the word has by itself
    may_be_a_name: bool


def _base(word: str) -> str:
    for ending, replacement in _ENDINGS:
        if word.endswith(ending) and len(word) > len(ending) + 1:
            base = word.removesuffix(ending) + replacement
            if base in _KNOWN:
                return base
            if base[-1] == base[-2] and base[:-1] in _KNOWN:
                return base[:-1]
    plural = len(word) > 4 and word.endswith("s") and not word.endswith(("ss", "us", "is"))
    return word[:-1] if plural and word not in _KNOWN else word


def _read_concepts() -> dict[tuple[str, ...], list[str]]:
    concepts = defaultdict(list)
    for concept, phrases in _DATA["words"].items():
        for phrase in phrases.split(","):
            words = _TOKEN.findall(phrase)
            concepts[tuple(words if len(words) == 1 else map(_base, words))].append(concept)
    return dict(concepts)


_CONCEPTS = _read_concepts()
_OPENINGS = {phrase[:2] for phrase in _CONCEPTS if len(phrase) > 1}
_LONGEST_PHRASE = max(map(len, _CONCEPTS))


@lru_cache(maxsize=1 << 16)
def _word(token: str) -> _Word:
    spelling = token.rstrip("`\"'._-").lstrip("`\"'_-").replace(";", ",")
    word = spelling.lower()
    base = _base(word)
    forms = (word, "!") if base == word else (word, base)
    labels = [*forms, *_CONCEPTS.get((word,), ()), *_CONCEPTS.get((base,), ())]
    if not word.isalpha():
        labels += [concept for concept, shape in _SHAPES.items() if shape.search(spelling)]
    if token[0] in "'\"":
        labels.append("LITERAL")
    in_quotes = token[0] in "`'\"" and token.rstrip(".")[-1] == token[0]
    if _IDENTIFIER.fullmatch(spelling) and (in_quotes or _JOINED.search(spelling)):
        labels.append("NAME")
    return _Word(spelling, base, forms, tuple(labels), "NAME" in labels or "-" in spelling)


def sentences(text: str, names: Names) -> Iterator[Sentence]:
    for part in _BREAK.split(text):
        words = [word for word in map(_word, _TOKEN.findall(part)) if word.base not in _SKIPPED]
        if not words:
            continue
        spans = _spans(part)
        for start in range(0, max(len(words) - _WINDOW + _STEP, 1), _STEP):
            window = words[start : start + _WINDOW]
            positions = _label(window, names)
            for index in range(len(window)) if spans else ():
                if concept := spans.get(start + index):
                    positions[concept] = positions.get(concept, 0) | 2 << index
            positions["^"] = int(start == 0)
            positions["$"] = 2 << len(window) if start + _WINDOW >= len(words) else 0
            yield Sentence(part, start, positions)


def _spans(text: str) -> dict[int, str]:
    """The concepts that take several tokens and their punctuation, by their first word."""
    spans = {}
    for concept, span in _SPANS.items():
        index = offset = 0
        for match in span.finditer(text):
            passed = _TOKEN.findall(text, offset, match.start())
            index += sum(_word(token).base not in _SKIPPED for token in passed)
            offset = match.start()
            spans[index] = concept
    return spans


def _label(words: list[_Word], names: Names) -> dict[str, int]:
    labels = [word.labels for word in words]
    bases = tuple([word.base for word in words])
    taken = 0
    for start, pair in enumerate(zip(bases, bases[1:], strict=False)):
        if pair in _OPENINGS and start >= taken:
            for end in range(min(start + _LONGEST_PHRASE, len(bases)), start + 1, -1):
                if concepts := _CONCEPTS.get(bases[start:end]):
                    labels[start:end] = [(*word.forms, *concepts) for word in words[start:end]]
                    taken = end
                    break
    positions: dict[str, int] = {}
    bit = 1
    for word, word_labels in zip(words, labels, strict=True):
        bit <<= 1
        if word.may_be_a_name:
            word_labels = names.relabel(word.spelling, word_labels)
        for label in word_labels:
            positions[label] = positions.get(label, 0) | bit
    return positions
