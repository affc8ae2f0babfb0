"""Telling a program's own options from the operand that follows them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Options(NamedTuple):
    given: list[tuple[str, str]]  # A switch has the value "".
    rest: Sequence[str]

    def values(self, *flags: str) -> list[str]:
        return [value for flag, value in self.given if flag in flags]

    def has(self, *flags: str) -> bool:
        return any(value != "false" for value in self.values(*flags))


def split_options(args: Sequence[str], takes_value: Callable[[str], bool]) -> Options:
    given: list[tuple[str, str]] = []
    at = 0
    while at < len(args) and args[at].startswith("-"):
        word = args[at]
        at += 1
        if word == "--":
            break
        *switches, (flag, value) = _flags_in(word, takes_value)
        if not value and takes_value(flag) and at < len(args) and not args[at].startswith("-"):
            value = args[at]
            at += 1
        given += [*switches, (flag, value)]
    return Options(given, args[at:])


def _flags_in(word: str, takes_value: Callable[[str], bool]) -> list[tuple[str, str]]:
    """`--name=value`, or a cluster of letters such as `-it` and `-ip8080:80`."""
    if word.startswith("--") or len(word) < 2:
        flag, _, value = word.partition("=")
        return [(flag, value)]
    flags: list[tuple[str, str]] = []
    for end, letter in enumerate(word[1:], 2):
        if takes_value("-" + letter) or word[end : end + 1] == "=":
            return [*flags, ("-" + letter, word[end:].removeprefix("="))]
        flags.append(("-" + letter, ""))
    return flags
