"""What a server asks for in WWW-Authenticate (RFC 6750 and RFC 9728)."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from yarl import URL

from broker.http import limits

# A scheme, or a parameter. Servers often leave a URL unquoted, so that is read too.
_ITEM = re.compile(r'([^\s,="]++)(?:\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"?|([^\s,]*)))?')
_SCOPE = re.compile(r"[!#-\[\]-~]{1,300}")


class Challenge(NamedTuple):
    resource_metadata: str | None = None
    scopes: tuple[str, ...] = ()
    error: str | None = None


def read_challenge(headers: Iterable[str]) -> Challenge:
    """The parameters of the Bearer scheme, which may be one of several."""
    values: dict[str, str] = {}
    scheme = "bearer"
    for item in _ITEM.finditer(", ".join(headers)):
        name, quoted, bare = item.groups()
        if quoted is None and bare is None:
            scheme = name.lower()
        elif scheme == "bearer":
            values.setdefault(name.lower(), bare or re.sub(r"\\(.)", r"\1", quoted or ""))
    scopes = joined_scopes(values.get("scope", "").split())
    return Challenge(values.get("resource_metadata"), scopes, values.get("error"))


def resource_metadata_urls(server: URL) -> list[str]:
    """Where to look when the challenge does not say."""
    root = f"{server.origin()}/.well-known/oauth-protected-resource"
    return list(dict.fromkeys([root + server.raw_path.rstrip("/"), root]))


def joined_scopes(*lists: Iterable[str]) -> tuple[str, ...]:
    """Each well-formed scope once, in the order given."""
    scopes = dict.fromkeys(scope for each in lists for scope in each if _SCOPE.fullmatch(scope))
    return tuple(scopes)[: limits.MAX_SCOPES]
