"""Finds what an anchor names: `name`, `Class.method`, `file:name`, `file:line`, lines or a file."""

import os
import re
import sys
from typing import NamedTuple

from index.errors import IndexingError, NotIndexed
from index.parsing.languages import is_test_file, language_of
from index.parsing.symbols import Definition
from index.spans import Span, line_count, parse_span
from index.storage import repository
from index.storage.store import Index

_MAX_LISTED = 20


class Anchor(NamedTuple):
    definitions: list[Definition]  # More than one for overloads.
    lines: Span | None = None  # If it named any.


def find_anchor(index: Index, anchor: str) -> Anchor:
    if (whole := index.relative(anchor.strip())) in index.files and not index.named(whole):
        return _lines(index, Span(whole, 1, sys.maxsize))
    file, _, symbol = anchor.strip().replace("::", ".").rpartition(":")
    paths = _files(index, file, anchor) if file else None
    if paths and re.fullmatch("[0-9]{1,15}(-[0-9]{1,15})?", symbol):
        if len(paths) > 1:
            raise _ambiguous(anchor, [f"{path}:{symbol}" for path in paths])
        if "-" in symbol:
            return _lines(index, parse_span(f"{paths[0]}:{symbol}"))
        line = Span(paths[0], int(symbol), int(symbol) + 1)
        innermost = index.around(line)[:1]
        return Anchor(innermost, line) if innermost else _lines(index, line)
    symbol = re.sub(r"(?<=\w)(?:#|->)", ".", symbol).removesuffix("()")
    found = [
        one
        for one in index.named(symbol.rpartition(".")[2])
        if (paths is None or one.file in paths) and _full_name(one).endswith("." + symbol)
    ]
    found = [one for one in found if one.kind != "declaration"] or found
    found = [one for one in found if not one.is_constructor] or found
    found = [one for one in found if not is_test_file(one.file)] or found
    if paths or "." in symbol:
        found = [one for one in found if one.qualified == symbol] or found
    candidates = list(dict.fromkeys(one.anchor for one in found))
    if len(candidates) > 1:
        raise _ambiguous(anchor, candidates)
    if not found:
        is_a_path = language_of(symbol) or "/" in symbol
        near = [] if is_a_path else _successors(index, anchor) or _near_definitions(index, symbol)
        raise _unknown(anchor, "definition", near or _close(symbol, list(index.files)))
    return Anchor(found)


def find_file(index: Index, file: str) -> str:
    paths = _files(index, file, file)
    if len(paths) > 1:
        raise _ambiguous(file, paths)
    return paths[0]


def renamed(index: Index, anchor: str) -> str | None:
    """What an anchor's definition is now called, if indexing saw it renamed or moved."""
    symbol = anchor.strip().replace("::", ".").removeprefix("./")
    endings = tuple(mark + symbol for mark in "/:.")
    names = {new for old, new in index.facts.renames.items() if f"/{old}".endswith(endings)}
    return names.pop() if len(names) == 1 else None


def _full_name(definition: Definition) -> str:
    """With its module, so that `package.module.name` is an anchor too."""
    module = definition.file.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")
    return f".{module}.{definition.qualified}"


def _files(index: Index, file: str, anchor: str) -> list[str]:
    path = index.relative(file)
    paths = [path] if path in index.files else [p for p in index.files if p.endswith("/" + path)]
    if not paths:
        raise _unknown(anchor, "indexed file", _close(path, list(index.files)))
    return paths


def _lines(index: Index, span: Span) -> Anchor:
    is_there = os.path.isfile(os.path.join(index.root, span.file))
    count = line_count(repository.read(index.root, span.file)) if is_there else 0
    if not 1 <= span.start <= count:
        raise IndexingError(f"{span.file} has no line {span.start}: lines count from 1")
    return Anchor([], span._replace(end=min(span.end, count + 1)))


def _successors(index: Index, anchor: str) -> list[str]:
    """Looked up again, since the new name may be in a file that this view of the index hides."""
    new = renamed(index, anchor) or ""
    namesakes = index.named(re.split("[:.]", new)[-1])
    return [new] if any(one.anchor == new for one in namesakes) else []


def _near_definitions(index: Index, symbol: str) -> list[str]:
    names = _close(symbol.rpartition(".")[2], index.names())
    near = (one.anchor for name in names for one in index.named(name)[:3])
    return list(dict.fromkeys(near))


def _close(word: str, known: list[str]) -> list[str]:
    from difflib import get_close_matches

    by_lower_case = {one.lower(): one for one in known}
    close = get_close_matches(word.lower(), by_lower_case, n=3, cutoff=0.7)
    containing = [one for one in by_lower_case if word and word.lower() in one]
    return [by_lower_case[one] for one in close or sorted(containing, key=len)[:3]]


def _unknown(anchor: str, kind: str, near: list[str]) -> IndexingError:
    cause = f"unknown anchor {anchor!r}, which matches no {kind}"
    return IndexingError(f"{cause}: did you mean {', '.join(near)}?") if near else NotIndexed(cause)


def _ambiguous(anchor: str, candidates: list[str]) -> IndexingError:
    more = len(candidates) - _MAX_LISTED
    listed = ", ".join(candidates[:_MAX_LISTED]) + (f" and {more} more" if more > 0 else "")
    return IndexingError(f"the anchor {anchor!r} is ambiguous: name one of {listed}")
