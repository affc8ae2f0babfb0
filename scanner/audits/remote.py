"""A remote server that is reached directly, or in clear text."""

import ipaddress
import re
from collections.abc import Iterator

from scanner.audits.unbrokered import wrap_advice
from scanner.findings import Finding, finding
from scanner.server import ScannedServer

_CLEAR_TEXT = re.compile(r"(?i)\s*(?:\$\{\w+:-)?(?:http|ws)://(?:[^/?#\\]*@)?(\[.*?\]|[^:/?#\\}]*)")


def audit(server: ScannedServer) -> Iterator[Finding]:
    if not server.url:
        return
    line = server.line_of(server.url)
    clear = _CLEAR_TEXT.match(server.url)
    if clear and _is_beyond_loopback(clear[1].lower().strip("[].")):
        detail = "reached over plain HTTP; anyone on the way can read and change its calls"
        yield finding("remote", server, detail, "use an https URL", line=line, severity="medium")
    elif not server.brokered:
        detail = "a remote server reached directly; the agent can call any tool that it offers"
        yield finding("remote", server, detail, wrap_advice(server), line=line)


def _is_beyond_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        is_variable = host.startswith(("$", "{", "%"))
        return not (is_variable or f".{host}".endswith(".localhost"))
    return not (address.is_loopback or address.is_unspecified)
