"""What the guard and the mask need to know about text. The other engines supply it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

Span = tuple[str, int, int]  # What it is, its start and its end.


class TextAnalysis(NamedTuple):
    # A text, and all that it can be decoded to. Raises Undecodable past its limits.
    readings: Callable[[str], Iterable[str]]
    # Only the letters and digits, in lower case and without accents.
    squeeze: Callable[[str], bytes]
    # How many of such letters are not boilerplate.
    novelty: Callable[[bytes], int]
    # Credentials that are evident from their form.
    evident_secrets: Callable[[str], Iterable[Span]]
    # Those, and the ones that a name such as PASSWORD gives away.
    all_secrets: Callable[[str], Iterable[Span]]
    # In a file of secrets, also the values that would elsewhere pass for samples.
    stored_secrets: Callable[[str], Iterable[Span]]
    # Whether a value under this name is a credential.
    is_named_secret: Callable[[str, str], bool]
    # Why a text, given also by its squeezed letters, seems aimed at the model; or "".
    suspicion: Callable[[str, bytes], str]
    is_secret_file: Callable[[str], bool]


class Undecodable(Exception):
    """Its text is the cause."""
