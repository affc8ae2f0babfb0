"""The heads of the HTTP messages that cross the proxy. No I/O."""

import re
from typing import NamedTuple

from broker.sandbox.hosts import parse_destination

END = b"\r\n\r\n"
_TOKEN = rb"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
_REQUEST_LINE = re.compile(rb"(%s) ([!-~\x80-\xff]+) (HTTP/1\.[01])" % _TOKEN)
_HEADER = re.compile(rb"%s:[^\r\n\0]*" % _TOKEN)
_URL = re.compile(rb"http://([^/?#]+)([^#]*)", re.IGNORECASE)
_INTERIM = re.compile(rb"HTTP/1\.[01] 1")
_FOR_THIS_HOP = (b"connection:", b"keep-alive:", b"proxy-")


class ProxyRequest(NamedTuple):
    host: str
    port: int
    # What to send to the host first; None for a CONNECT tunnel.
    head: bytes | None


def parse_request(head: bytes) -> ProxyRequest:
    """Read a head without its END, or raise a ValueError that repeats none of it."""
    first, *headers = head.split(b"\r\n")
    line = _REQUEST_LINE.fullmatch(first)
    if line is None or not all(map(_HEADER.fullmatch, headers)):
        raise ValueError("not an HTTP/1 request")
    method, target, version = line.groups()
    if method == b"CONNECT":
        return ProxyRequest(*_destination(target, 443), head=None)
    url = _URL.fullmatch(target)
    if url is None:
        raise ValueError("neither CONNECT nor a whole http:// URL")
    authority, path = url.groups()
    # The URL alone names the site: a Host header could pick another at the same address.
    lines = [
        b"%s /%s %s" % (method, path.removeprefix(b"/"), version),
        b"Host: " + authority,
        *(header for header in headers if not header.lower().startswith(b"host:")),
    ]
    return ProxyRequest(
        *_destination(authority, 80), head=with_connection_close(b"\r\n".join(lines))
    )


def with_connection_close(head: bytes) -> bytes:
    """The head, ended and marked as the connection's last: the next may be for another host."""
    first, *headers = head.split(b"\r\n")
    kept = [header for header in headers if not header.lower().startswith(_FOR_THIS_HOP)]
    return b"\r\n".join([first, *kept, b"Connection: close"]) + END


def is_interim(head: bytes) -> bool:
    return _INTERIM.match(head) is not None


def refusal(status: str, reason: str) -> bytes:
    body = f"herkos: {reason}\n".encode()
    head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {len(body)}"
    return with_connection_close(head.encode()) + body


def _destination(authority: bytes, usual_port: int) -> tuple[str, int]:
    try:
        host, port = parse_destination(authority.decode("latin-1"))
    except ValueError:
        raise ValueError("a malformed host or port") from None
    return host, port or usual_port
