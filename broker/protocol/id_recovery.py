"""Finding the ids in a refused frame, so that no one is left waiting for an answer to it."""

import json
import re
from itertools import islice
from typing import NamedTuple

from broker.protocol.lines import Line, Oversized
from broker.protocol.strict_json import fold_key

_MAX_TOKENS = 100_000
_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_SCALAR = _STRING + rb"|[-+.\w]++"
_TOKEN = rb'("(?:[^"\\]++|\\.)*+"?)(\s*+:\s*+(' + _SCALAR + rb")?)?|[\[\]{}]"
_LAST_ID = rb'"id"\s*:\s*(' + _SCALAR + rb')\s*(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?}\s*$'
_MAX_SCALAR_BYTES = 1024


class Claim(NamedTuple):
    """What one message in a refused frame seems to be. An id of no usable type is None."""

    ids: list[str | float | None]
    keys: set[str]

    @property
    def asks(self) -> bool:
        return "method" in self.keys

    @property
    def answers(self) -> bool:
        return not self.asks or not self.keys.isdisjoint(("result", "error"))


def ends_of(line: Line) -> tuple[bytes, bytes]:
    return (line.head, line.tail) if isinstance(line, Oversized) else (line, line)


def is_meant_as_message(line: Line) -> bool:
    """False for a banner or a log line, JSON or not, that a server printed to stdout."""
    head, tail = ends_of(line)
    opens = head[:64].lstrip(b"\xef\xbb\xbf[ \t\r").startswith(b"{")
    return opens and (b'"jsonrpc"' in head or b'"jsonrpc"' in tail)


def claims_in(line: Line) -> list[Claim]:
    head, tail = ends_of(line)
    is_batch = head[:64].lstrip().startswith(b"[")
    claims = _scan(head, message_depth=2 if is_batch else 1)
    last_id = re.search(_LAST_ID, tail[-_MAX_SCALAR_BYTES:])
    if claims and not claims[-1].ids and last_id:
        claims[-1].ids.append(_scalar(last_id[1]))
    return [claim for claim in claims if claim.ids]


def _scan(data: bytes, message_depth: int) -> list[Claim]:
    claims: list[Claim] = []
    depth = 0
    for token in islice(re.finditer(_TOKEN, data), _MAX_TOKENS):
        if token[1] is None:
            opens = token[0] in b"[{"
            depth += 1 if opens else -1
            if opens and depth == message_depth:
                claims.append(Claim([], set()))
        elif token[2] and depth == message_depth and claims:
            key = fold_key(str(_scalar(token[1])))
            claims[-1].keys.add(key)
            if key == "id":
                claims[-1].ids.append(_scalar(token[3] or b""))
    return claims


def _scalar(token: bytes) -> str | float | None:
    try:
        value: str | float = json.loads(token[:_MAX_SCALAR_BYTES].decode())
        json.dumps(value, allow_nan=False)
    except ValueError:
        return None
    return None if isinstance(value, bool) else value
