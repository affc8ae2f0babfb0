"""The host that a URL names, and how near to this machine it is."""

import re
from enum import IntEnum
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_HOST = r"(?i)\s*(?:\$\{\w+:-)?(?:[a-z][a-z0-9+]*://)?(?:[^/?#\\]*@)?(\[.*?\]|[^:/?#\\}\s]*)"
_NAT64 = ip_network("64:ff9b::/96")
_IPV4_COMPATIBLE = ip_network("::/96")


class Zone(IntEnum):
    """How far inside the user's own network an address lies."""

    PUBLIC = 0
    PRIVATE = 1
    LOOPBACK = 2
    LINK_LOCAL = 3  # where clouds hand out a machine's credentials


def host_of(url: str) -> str:
    """Of `${URL:-default}`, that of the default."""
    match = re.match(_HOST, url)
    assert match
    return match[1].lower().strip("[].")


def is_loopback(host: str) -> bool:
    """Whether a host, given without a port, is this machine to every program that reads it."""
    address = as_address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def is_beyond_loopback(host: str) -> bool:
    """Whether a config's host is surely another machine. A variable could hold anything."""
    is_variable = host.startswith(("$", "{", "%", "<"))
    is_here = is_loopback(host) or host in ("0.0.0.0", "::") or is_under(host, "localhost")
    return bool(host) and not is_variable and not is_here


def is_under(host: str, *domains: str) -> bool:
    return any(f".{host}".endswith(f".{domain}") for domain in domains)


def as_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def zone_of(address: IPv4Address | IPv6Address) -> Zone:
    if address.is_loopback or address.is_unspecified:
        return Zone.LOOPBACK
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _NAT64 or address in _IPV4_COMPATIBLE:
            return zone_of(IPv4Address(address.packed[-4:]))
        if address.sixtofour:
            return zone_of(address.sixtofour)
        if address.is_site_local:
            return Zone.PRIVATE
    if address.is_link_local:
        return Zone.LINK_LOCAL
    is_special = address.is_multicast or address.is_reserved
    return Zone.PUBLIC if address.is_global and not is_special else Zone.PRIVATE
