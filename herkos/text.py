"""Showing text that came from a server, a config or a log."""

import sys
from contextlib import suppress


def printable(text: str) -> str:
    """One line that a terminal shows as it is: control and invisible characters are spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def say(text: str) -> None:
    """Print a line of a result."""
    print(printable(text))


def advise(text: str) -> None:
    """Print a line of progress or advice."""
    # Where both streams go to one file, lines keep their order. The advice may be that it is full.
    with suppress(OSError):
        print(end="", flush=True)
    print(printable(text), file=sys.stderr, flush=True)
