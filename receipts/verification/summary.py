"""What a receipt or a log says of itself, with nothing checked."""

import json
from collections import Counter
from typing import Any, BinaryIO

from receipts.errors import ReceiptsError
from receipts.verification.blocks import BlockReader
from receipts.verification.receipt_reader import BadReceipt, facts_of, kind_of, read_receipt
from receipts.verification.verify import sniff


def summarise(path: str) -> tuple[str, dict[str, str | int]]:
    """The kind of file, as in `Verdict`, and its facts."""
    with open(path, "rb") as file:
        kind = sniff(file)
        try:
            if kind == "receipt":
                receipt = read_receipt(file)
                return kind_of(receipt), facts_of(receipt)
            first, counts = _count_records(file)
        except BadReceipt as error:
            raise ReceiptsError(f"{path}: {error}") from None
    if kind == "ledger":
        return kind, {name: counts[name] for name in ("opened", "sealed", "pruned")}
    if first.get("type") != "open":
        raise ReceiptsError(f"{path} is not a herkos log or receipt")
    stated = {name: str(first[name]) for name in ("session", "server", "time") if first.get(name)}
    sealed = "yes" if counts["close"] else "no"
    return kind, {**stated, "calls": counts["call"], "denied": counts["denied"], "sealed": sealed}


def _count_records(file: BinaryIO) -> tuple[dict[str, Any], Counter[str]]:
    first: dict[str, Any] = {}
    counts: Counter[str] = Counter()
    lines = (line for block in BlockReader().read(file) for line in block)
    for number, line in enumerate(lines, 1):
        try:
            record = json.loads(line)
            counts[record["type"]] += 1
        except (ValueError, LookupError, TypeError, RecursionError):
            raise BadReceipt(f"line {number} is not a record of a herkos log") from None
        counts["denied"] += record["type"] == "call" and not record.get("allowed")
        first = first or record
    return first, counts
