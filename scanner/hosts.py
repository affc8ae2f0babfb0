"""The host that a URL names, as it is written in a config."""

import ipaddress
import re

_HOST = re.compile(
    r"(?i)\s*(?:\$\{\w+:-)?(?:[a-z][a-z0-9+]*://)?(?:[^/?#\\]*@)?(\[.*?\]|[^:/?#\\}\s]*)"
)


def host_of(url: str) -> str:
    """Of `${URL:-default}`, that of the default."""
    match = _HOST.match(url)
    assert match
    return match[1].lower().strip("[].")


def is_beyond_loopback(host: str) -> bool:
    """A variable could hold anything, and is given the benefit of the doubt."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        is_variable = host.startswith(("$", "{", "%", "<"))
        return bool(host) and not (is_variable or is_under(host, "localhost"))
    return not (address.is_loopback or address.is_unspecified)


def is_under(host: str, *domains: str) -> bool:
    return any(f".{host}".endswith(f".{domain}") for domain in domains)
