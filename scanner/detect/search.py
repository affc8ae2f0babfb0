"""Looking for fixed ASCII strings in a long text.

Each result is searched for many of them. StringZilla does that thirty times as fast as `in`.
"""

from collections.abc import Container, Iterator

import stringzilla


def searchable(text: str) -> Container[str]:
    """The text, for many quick tests with `in`."""
    found: Container[str] = stringzilla.Str(text.encode("ascii", "replace"))
    return found


def starts_of(mark: bytes, text: bytes) -> Iterator[int]:
    """Each place at which the mark stands."""
    at = stringzilla.find(text, mark)
    while at >= 0:
        yield at
        at = stringzilla.find(text, mark, at + 1)
