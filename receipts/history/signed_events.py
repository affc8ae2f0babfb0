"""A log's events in full, for a reader that needs more than a line of history."""

import io
import json
from typing import Any

from receipts.errors import ReceiptsError
from receipts.format.records import ChainRecord
from receipts.platform import open_file
from receipts.verification.blocks import BlockReader
from receipts.verification.log_reader import LogReader
from receipts.verification.trust import TrustedKeys


def signed_events(path: str, trust: TrustedKeys) -> list[dict[str, Any]]:
    """The `open` record, then each event that a signature covers. The log need not be sealed."""
    with open(path, "rb", opener=open_file) as file:
        content = file.read()
    log = LogReader(ChainRecord)
    blocks = log.read(io.BytesIO(content))
    wanted = [
        record.seq for block in blocks for record in block if record.type in ("open", "event")
    ]
    if log.fault or not log.open:
        raise ReceiptsError(f"{path} fails at {log.fault}; `herkos verify` says more")
    trust.learn(log.open.rotations)
    if not trust.accepts(log.chain.pubkey):
        raise ReceiptsError(f"{path} is {trust.why_not(log.chain.pubkey)}")
    lines = [line for block in BlockReader().read(io.BytesIO(content)) for line in block]
    return [json.loads(lines[seq]) for seq in wanted if seq < log.chain.vouched]
