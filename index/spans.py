"""Ranges of lines in the repository's files."""

import io
import re
from collections.abc import Iterable
from typing import NamedTuple

from index.errors import IndexingError


class Span(NamedTuple):
    """Lines `start` to `end` - 1, counted from 1, of a file named from the indexed folder."""

    file: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.file}:{self.start}-{self.end}"

    @property
    def lines(self) -> int:
        return self.end - self.start


def parse_span(text: str) -> Span:
    match = re.fullmatch(r"(.+):([0-9]{1,15})-([0-9]{1,15})", text.strip())
    if not match or not 1 <= int(match[2]) < int(match[3]):
        raise IndexingError(
            f"{text!r} is not a span: write FILE:START-END as `herkos select` prints it, "
            "counting lines from 1, with END one past the last line"
        )
    return Span(match[1], int(match[2]), int(match[3]))


def merge(spans: Iterable[Span]) -> list[Span]:
    """The same lines, in order, with spans that overlap or touch made one."""
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and merged[-1].file == span.file and span.start <= merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged


def cut(content: bytes, span: Span) -> bytes:
    """The span's lines, which only LF ends, as the file has them."""
    return b"".join(io.BytesIO(content).readlines()[span.start - 1 : span.end - 1])
