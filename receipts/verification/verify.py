"""Telling what a path holds, and verifying it as that."""

import codecs
import os
import re
from io import BufferedReader

from receipts.errors import ReceiptsError
from receipts.verification.folder import verify_folder
from receipts.verification.ledger_reader import verify_ledger
from receipts.verification.log_reader import verify_log
from receipts.verification.receipt_reader import verify_receipt
from receipts.verification.trust import TrustedKeys
from receipts.verification.verdict import Verdict


def verify_path(path: str, trust: TrustedKeys, tip: str | None, root: str | None) -> Verdict:
    if os.path.isdir(path):
        _refuse_root(root)
        return verify_folder(path, trust, tip)
    with open(path, "rb") as file:
        kind = sniff(file)
        if kind == "receipt":
            return verify_receipt(file, trust, tip, root)
        _refuse_root(root)
        return (verify_ledger if kind == "ledger" else verify_log)(file, trust, tip)


def sniff(file: BufferedReader) -> str:
    """Ledger, receipt or log. What is none of them is left for the log reader to refuse."""
    head = file.peek().removeprefix(codecs.BOM_UTF8)
    if re.match(rb'\{"type":"(opened|sealed|pruned)"', head):
        return "ledger"
    if not head.startswith(b'{"type":"open"') and re.search(rb'"leaves"\s*:', head):
        return "receipt"
    return "log"


def _refuse_root(root: str | None) -> None:
    if root is not None:
        raise ReceiptsError("--root goes with a span receipt, and this is not one; leave it out")
