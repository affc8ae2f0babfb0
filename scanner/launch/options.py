"""Telling a program's own options from the operand that follows them."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple


class Options(NamedTuple):
    given: list[tuple[str, str]]  # A switch has the value "".
    rest: Sequence[str]

    def values(self, *flags: str) -> list[str]:
        return [value for flag, value in self.given if flag in flags]

    def has(self, *flags: str) -> bool:
        return any(value != "false" for value in self.values(*flags))


def split_options(
    args: Sequence[str],
    takes_value: Callable[[str], bool],
    *,
    interspersed: bool = False,
    clusters: bool = True,
) -> Options:
    """With `interspersed`, options may follow operands. Without `clusters`, `-ab` is one option."""
    given: list[tuple[str, str]] = []
    operands: list[str] = []
    at = 0
    while at < len(args) and (interspersed or args[at].startswith("-")):
        word = args[at]
        at += 1
        if word == "--":
            break
        if not word.startswith("-"):
            operands.append(word)
            continue
        is_cluster = clusters and not word.startswith("--") and len(word) > 1
        *switches, (flag, value) = _cluster(word, takes_value) if is_cluster else [_long(word)]
        is_next = not value and "=" not in word and takes_value(flag) and at < len(args)
        # Go's values are often options themselves, as in `-ldflags -s`.
        if is_next and not (clusters and re.fullmatch(r"-[\w-]+(?:=.*)?", args[at])):
            value = args[at]
            at += 1
        given += [*switches, (flag, value)]
    return Options(given, [*operands, *args[at:]])


def _long(word: str) -> tuple[str, str]:
    flag, _, value = word.partition("=")
    return flag, value


def _cluster(word: str, takes_value: Callable[[str], bool]) -> list[tuple[str, str]]:
    """Letters such as `-it` and `-ip8080:80`."""
    flags: list[tuple[str, str]] = []
    for end, letter in enumerate(word[1:], 2):
        if takes_value("-" + letter) or word[end : end + 1] == "=":
            return [*flags, ("-" + letter, word[end:].removeprefix("="))]
        flags.append(("-" + letter, ""))
    return flags
