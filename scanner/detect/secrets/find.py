"""Finding the credentials in a text. Every search is linear in its length."""

import re
from bisect import bisect
from collections.abc import Iterable

from scanner.detect.search import searchable
from scanner.detect.secrets.forms import Secret, find_by_form
from scanner.detect.secrets.layouts import Context, find_by_name, secret_names
from scanner.detect.secrets.positions import find_by_position
from scanner.detect.secrets.samples import claims_of

_LINK = r"""https?:(?:[^\s"'<>\\]++|\\++(?:/|u0026))++"""
# A link that grants one file for a while: S3's, Google's, Azure's, GitHub's, Firebase's.
_SIGNED = (
    r"(?i)x-(?:amz|goog)-signature=|(?:[?&;]|u0026)(?:exp(?:ires)?=\d|se=20|alt=media|jwt=)"
    r"|^https:\W+[\w.-]+\.githubusercontent\.com\W|/object/sign/"
)
_SIGNING_PARAMETER = (
    r"(?i)(?:[?&;]|u0026)"
    r"(?:x-(?:amz|goog)-(?:credential|security-token)|awsaccesskeyid|sig|token|jwt)=$"
)
_ESCAPED_LAYOUT = ("\x1b[", "&quot;", "&gt;", "\\u003", "%3D", "%22", "%0A", "PRIVATE%20KEY")
_REACH = 4096  # How far from such an escape its layout may go.
_MAX_LAYERS = 2
_STORED_LOGIN = r"://[^\s/:@]{0,200}+:((?=[^\s/@]{0,200}\d)[^\s/@$<]{8,200}+)@"


def find_secrets(text: str, context: Context = Context.FORM_ONLY) -> list[Secret]:
    """The credentials in a text, in order and without overlap."""
    found = _in_each_layer(text, context, _MAX_LAYERS)
    if context is Context.SECRETS_FILE:
        found += [Secret("password in a URL", *m.span(1)) for m in re.finditer(_STORED_LOGIN, text)]
    elif found and context is not Context.SETTINGS:
        found = _outside_signed_links(text, found)
    return in_order(found)


def _in_each_layer(text: str, context: Context, layers: int) -> list[Secret]:
    """Also those whose layout shows only once the escapes of JSON, HTML or a URL are undone."""
    found = find_by_form(text)
    names = []
    if context is not Context.FORM_ONLY:
        names = list(secret_names(text))
        found += [*find_by_name(text, names, context), *find_by_position(text)]
    may_hide_one = layers and (names or "PRIVATE%20KEY" in searchable(text))
    for at, end in _escaped_parts(text) if may_hide_one else ():
        from scanner.detect.decoding import unescape_in_place

        plain, origin = unescape_in_place(part := text[at:end])
        for kind, *span in _in_each_layer(plain, context, layers - 1) if plain != part else ():
            found.append(Secret(kind, *(at + edge for edge in origin(*span))))
    return found


def _escaped_parts(text: str) -> list[tuple[int, int]]:
    """The stretches, in whole lines, around the escapes that may hide a layout."""
    # In a program's source, `\n` is common and ends no line of the text itself.
    if text.startswith(("{", "[", '"')) and not text.startswith('"""') and "\\" in text:
        return [(0, len(text))]
    parts: list[tuple[int, int]] = []
    marks = "|".join(map(re.escape, filter(searchable(text).__contains__, _ESCAPED_LAYOUT)))
    while marks and (mark := re.compile(marks).search(text, parts[-1][1] - _REACH if parts else 0)):
        start = text.rfind("\n", 0, max(mark.start() - _REACH, 0)) + 1
        end = text.find("\n", mark.end() + 2 * _REACH) + 1 or len(text) + _REACH
        parts.append((parts.pop()[0] if parts and start <= parts[-1][1] else start, end))
    return parts


def in_order(secrets: Iterable[Secret]) -> list[Secret]:
    """Overlapping finds become one, so that no part of either is left out."""
    merged: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, secret.end))
        else:
            merged.append(secret)
    return merged


def _outside_signed_links(text: str, secrets: list[Secret]) -> list[Secret]:
    """Leave out what signs a link, which is given out in order to be fetched."""
    links = (link for link in re.finditer(_LINK, text) if re.search(_SIGNED, link[0]))
    edges = [edge for link in links for edge in link.span()]
    return [
        secret
        for secret in secrets
        if bisect(edges, secret.start) % 2 == 0 or not _signs_a_link(text, secret)
    ]


def _signs_a_link(text: str, secret: Secret) -> bool:
    """An issued token stays a secret in any link, or such a link could carry it away."""
    if not re.search(_SIGNING_PARAMETER, text[max(secret.start - 40, 0) : secret.start]):
        return False
    if secret.kind == "JSON web token":
        return (
            re.search(rb'"(?:path|url)":', claims_of(text[secret.start : secret.end])) is not None
        )
    is_found_by_name = text.endswith(f"{secret.kind}=", 0, secret.start)
    return is_found_by_name or secret.kind == "AWS access key"
