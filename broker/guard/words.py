"""The guard's table of words, and the names that a text is made of."""

import os
import tomllib
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from scanner.detect.tools.words import split_name

_NAME_BYTES = bytes(
    byte if chr(byte).isalnum() or byte in b"._-" or byte > 127 else 32 for byte in range(256)
).lower()


@cache
def table(name: str = "words.toml") -> dict[str, Any]:
    with open(os.path.join(os.path.dirname(__file__), name), "rb") as file:
        return tomllib.load(file)


@cache
def listed(group: str, name: str) -> frozenset[str]:
    """One list of the table, such as the verbs that mean "send"."""
    return frozenset(table()[group][name].split())


def is_well_known(package: str, registry: str) -> bool:
    """Whether the package is so widely used that no stranger gains by naming it."""
    if package in listed("names", "packages") or (registry == "image" and "/" not in package):
        return True  # Only Docker itself publishes an image that has no owner in its name.
    known = table("packages.toml").get(registry, "").split()
    return any(fnmatchcase(package.lower(), each) for each in known)


def words_in(text: str) -> set[str]:
    """Its names, and the words that each is made of."""
    return {*split_name(text), *map(bytes.decode, names_in(text))}


def names_in(text: str) -> set[bytes]:
    """Each word, host and file name, in lower case. `@a/b.c@1` is made of `a`, `b.c` and `1`."""
    words = set(text.encode("utf-8", "replace").translate(_NAME_BYTES).split())
    return {word.strip(b"_-").rstrip(b".").removeprefix(b"www.") for word in words} - {b""}
