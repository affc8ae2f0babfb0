"""The members of log and ledger records that readers use. Any others are skipped."""

from datetime import UTC, datetime
from typing import Any

import msgspec


class Record(msgspec.Struct, gc=False):
    """What a peer may have chosen is `Any`: an odd value must not fail a sound log."""

    type: str
    seq: int
    prev: str
    time: str
    sig: str | None = None
    # call
    tool: Any = None
    allowed: bool | None = None
    rule: Any = None
    detail: Any = None
    observed: Any = None
    args: Any = None
    # result
    call: int | None = None
    outcome: str | None = None
    duration_ms: float | None = None
    # open
    format: int | None = None
    session: str = ""
    pubkey: str = ""
    server: Any = None
    policy: Any = None
    root: Any = None
    # event
    event: Any = None
    name: Any = None
    method: Any = None
    host: Any = None
    reason: Any = None
    # close
    calls: int | None = None
    denied: int | None = None
    ledger: bool = True
    # the ledger's entries
    file: str = ""
    opening: str = ""
    tip: str = ""


decode_record = msgspec.json.Decoder(Record).decode
UNREADABLE = (msgspec.DecodeError, ValueError, RecursionError)


def time_text(moment: datetime) -> str:
    """As records spell it."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
