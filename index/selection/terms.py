"""The words of a task's description, and finding them inside identifiers."""

import re
from collections.abc import Iterator
from functools import lru_cache

from index.limits import MAX_QUERY_TERMS

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\x00-\x7f]+|[0-9]{3,}")
_ENDING = re.compile(r"(?<=\w{3})(?:(?<!s)s|ies|ied|es|ed|ing|ations?|ates?|ated|ions?|ers?|e|y)$")
_REST_OF_WORD = re.compile(rb"[a-z]*")
_IDENTIFIER = re.compile(r"`[^`]+`|[\w$]*(?:[a-z][A-Z]|_|\w\.\w|\w\()[\w$.]*|(?<=[\w,:] )[A-Z]\w+")
# Links, and the trailers of a commit's message.
_NOISE = re.compile(r"https?://\S+|#[0-9]+|^[\w-]+-by: .*", re.MULTILINE | re.IGNORECASE)
_STOP_WORDS = """
    a about add added after all also an and any are as at be because been before bug but by can
    change chore could do does don feat fix fixed fixes for from has have how if in instead into is
    issue it its make more no not now of on only or our refactor should so some support than that
    the their them then there this to use used using was we were what when where which why will with
    would you
"""
_STOP = frozenset(_STOP_WORDS.split())
_LATER_LINES = 0.4


@lru_cache(maxsize=1 << 16)
def stems_of(text: str) -> tuple[str, ...]:
    """`parseHTTPHeaders` as `pars`, `http` and `head`, each once."""
    words = (word.lower() for word in _WORD.findall(text))
    return tuple(dict.fromkeys(_stem(w) for w in words if len(w) > 1 and w not in _STOP))


def _stem(word: str) -> str:
    stem = _ENDING.sub("", word)
    return stem[:-1] if stem != word and len(stem) > 3 and stem[-1] == stem[-2] else stem


def terms_of(query: str) -> dict[str, float]:
    """Each stem with its weight. The first line says what a task is about."""
    first, _, rest = _NOISE.sub(" ", query).strip().partition("\n")
    terms = dict.fromkeys(stems_of(first), 1.0)
    for stem in stems_of(rest):
        terms.setdefault(stem, _LATER_LINES)
    return dict(list(terms.items())[:MAX_QUERY_TERMS])


def identifiers_in(query: str) -> set[str]:
    """The words that are written as code, and a query of one word."""
    written = _IDENTIFIER.findall(query[: MAX_QUERY_TERMS * 100])
    return {query.strip(), *re.findall(r"[\w$]+", " ".join(written))}


def occurrences(stem: str, text: bytes, lower: bytes) -> Iterator[int]:
    """Where a word of this stem starts, in prose, snake_case or camelCase."""
    wanted = stem.encode()
    start = lower.find(wanted)
    while start >= 0:
        end = start + len(wanted)
        before = text[start - 1 : start]
        if not before.isalpha() or text[start : start + 1].isupper():
            rest = _REST_OF_WORD.match(text, end)
            if not (rest and rest[0]) or _stem(stem + rest[0].decode()) == stem:
                yield start
        start = lower.find(wanted, end)
