"""Credentials that are evident from their form: issuers' formats, private keys and logins."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from scanner.detect.search import searchable
from scanner.detect.secrets.samples import is_placeholder, is_public, is_sample, looks_random
from scanner.detect.tables import load_table


class Secret(NamedTuple):
    kind: str  # Its format, or else the name that it was given.
    start: int
    end: int


class _Format(NamedTuple):
    prefix: str
    kind: str
    body: str
    before: int


QUOTE = r"""(?:\\*+["'])"""  # Also inside JSON text.

_WORD_SHAPES = bytes(97 if chr(byte).isalnum() or byte in b"_-+~" else 32 for byte in range(256))
_LONG_WORD = b"a" * 20
_IDENTIFIER = re.compile(r"(?:[A-Z]?[a-z]{2,14}+|[A-Z]{2,14}+(?![^_-])|[_-]){1,30}+")
_PREFIX_REACH = 96

_URL_PASSWORD = r"://([^\s/:\"'<>\\]{0,200}+):([^\s/?#\"'<>\\]{1,400})@(?=[\w\[${])"
_GO_DSN = r"(?<![\w.-])([\w.-]{1,60}+):([^\s/@\"']{4,200}+)@tcp\("
_URL_USER = r"://([A-Za-z0-9_-]{20,400}+)(?::[\w-]{0,40})?@(?![\w.]{0,60}sentry)"
_AUTHORIZATION = r"B(?:earer|asic) ([A-Za-z0-9._~+/-]{20,}+=*)"

_PEM_MARKER = r"----[- ](BEGIN|END) ([A-Z0-9 ]{1,40})-----?|Private-(Lines): \d+"
# A line also ends where JSON text, of any depth, or a page says so.
_LINE = r"(?:[^\n\\<]++|\\++(?!n)|<(?!br))++|\\++n|<br"
_BASE64 = r"(?<!\\)(?:[A-Za-z0-9+/]++|\\++(?:/|u002[bB]))++={0,2}"
_LINE_BREAK = r"(?:\s|\\++[nr])*+"
# Headers, blank lines and the halves of a string's seam, between two lines of a key.
_MAX_OTHER_LINES = 8


def find_by_form(text: str) -> list[Secret]:
    """They may overlap, and are in no order."""
    found = list(_in_urls(text)) if "@" in text else []
    if places := _around_long_words(text):
        found += [*_issued(text, places), *_in_headers(text), *_private_keys(text)]
    return found


def _around_long_words(text: str) -> str:
    """The little of a text where a prefix could be, since each prefix costs a pass over it."""
    shapes = text.encode("ascii", "replace").translate(_WORD_SHAPES) + b" "
    places, taken = [], 0
    start = shapes.find(_LONG_WORD)
    while start >= 0:
        end = shapes.find(b" ", start)
        if not _IDENTIFIER.fullmatch(text, start, end):
            places.append(text[max(start - _PREFIX_REACH, taken) : end])
            taken = end
        start = shapes.find(_LONG_WORD, end)
    return "".join(places)


def _issued(text: str, places: str) -> Iterator[Secret]:
    for each in [each for each in _formats() if each.prefix in places]:
        for match in _pattern(each).finditer(text):
            if not is_sample(match[0]) and not is_public(match[0]):
                yield Secret(each.kind, max(match.start() - each.before, 0), match.end())


@cache
def _formats() -> list[_Format]:
    return [
        _Format(prefix, row["kind"], row["body"], row.get("before", 0))
        for row in load_table("secrets/formats.toml")["formats"]
        for prefix in row["prefixes"].split()
    ]


@cache
def _pattern(of: _Format) -> re.Pattern[str]:
    parts = load_table("secrets/formats.toml")["parts"]
    body = re.sub(r"<(\w+)>", lambda name: parts[name[1]], of.body)
    # The prefix leads, which makes the search fast. It must start a word, or follow `\n` or `%20`.
    lead = re.escape(of.prefix)
    starts_a_word = rf"(?:(?<![A-Za-z0-9]{lead})|(?<=\\[nrt]{lead})|(?<=%\w\w{lead}))"
    return re.compile(lead + ("" if of.before else starts_a_word) + body)


def _in_urls(text: str) -> Iterator[Secret]:
    logins = re.finditer(_GO_DSN, text) if "@tcp(" in text else ()
    for match in [*re.finditer(_URL_PASSWORD, text), *logins]:
        is_variable = re.search(r"\$\{\w*$|\{env$", match[1])  # As in `${USER:-app}@host`.
        if not is_variable and not is_placeholder(match[2]):
            yield Secret("password in a URL", *match.span(2))
    for match in re.finditer(_URL_USER, text):
        if looks_random(match[1]) and not is_sample(match[1]):
            yield Secret("token in a URL", *match.span(1))


def _in_headers(text: str) -> Iterator[Secret]:
    if "Bearer " in (whole := searchable(text)) or "Basic " in whole:
        for match in re.finditer(_AUTHORIZATION, text):
            if looks_random(match[1]) and not is_placeholder(match[1]) and not is_public(match[1]):
                yield Secret("authorization token", *match.span(1))


def _private_keys(text: str) -> Iterator[Secret]:
    """A key as a whole; or each of its lines, if it is cut short or its lines have a margin.

    A margin is whatever a diff, a listing, a quote or a program's source puts around a line.
    """
    if "PRIVATE KEY" not in (whole := searchable(text)) and "Private-Lines" not in whole:
        return
    markers = [None, *re.finditer(_PEM_MARKER, text), None]
    for first, last in pairwise(markers):
        is_opened, is_closed = _marks_a_key(first, "BEGIN"), _marks_a_key(last, "END")
        if not is_opened and not is_closed:
            continue
        start, end = first.end() if first else 0, last.start() if last else len(text)
        lines = re.compile(_LINE).finditer(text, start, end)
        spans = _key_lines(text, lines if is_opened else reversed(list(lines)))
        edges = [start, *(edge for span in spans for edge in span), end]
        gaps = (text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        has_no_margin = all(re.fullmatch(_LINE_BREAK, gap) for gap in gaps)
        if spans and has_no_margin and is_opened and is_closed and first and last:
            spans = [(first.start(), last.end())]
        yield from (Secret("private key", *span) for span in spans)


def _marks_a_key(marker: re.Match[str] | None, edge: str) -> bool:
    if marker and marker[3]:  # PuTTY's.
        return edge == "BEGIN"
    return marker is not None and marker[1] == edge and "PRIVATE KEY" in marker[2]


def _key_lines(text: str, lines: Iterable[re.Match[str]]) -> list[tuple[int, int]]:
    """The base64 in the lines that lead away from a marker, until there is no more of it."""
    full: list[tuple[int, int]] = []
    short: list[tuple[int, int]] = []
    other_lines = 0
    for line in lines:
        runs = list(re.compile(_BASE64).finditer(text, *line.span()))
        short += [run.span() for run in runs if _may_be_last_line(run)][-1:]
        if keys := [run.span() for run in runs if _is_full_line(run[0])]:
            full += keys
            other_lines = 0
        elif runs:
            other_lines += 1
            if other_lines > _MAX_OTHER_LINES:
                break
    last_full = max(full, default=(len(text), 0))
    return sorted(full) + sorted(span for span in short if span > last_full)[:1]


def _is_full_line(run: str) -> bool:
    is_mixed = len(run) >= 20 and run != run.lower() and run != run.upper()
    return is_mixed and (looks_random(run) or (len(run) >= 60 and not is_sample(run)))


def _may_be_last_line(run: re.Match[str]) -> bool:
    """Whether a short run has the length of base64, ends its line, and is no word or number."""
    has_length = len(run[0]) % 4 == 0 or len(run[0].removeprefix("+")) % 4 == 0
    ends_line = re.compile(r"""(?<==)\W| {0,80}+(?:[\r\n\\"'<|-]|$)""").match(run.string, run.end())
    is_word = re.fullmatch(r"\+?(?:[A-Z]?[a-z]*|[A-Z]*|\d*)", run[0])
    return has_length and bool(ends_line) and not is_word
