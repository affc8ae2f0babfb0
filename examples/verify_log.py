"""Verify a Herkos log by the steps in docs/log-format.md, with no code from Herkos.

Usage: python verify_log.py LOG PUBKEY_HEX        (needs pynacl)
"""

import hashlib
import json
import re
import sys

from nacl.exceptions import BadSignatureError
from nacl.signing import VerifyKey


def require(condition, step):
    if not condition:
        raise ValueError(step)


def is_object(line):
    try:
        return isinstance(json.loads(line), dict)
    except ValueError:
        return False


def verify(data, pubkey):
    """The verdict, the number of calls and the tip. Raises for a log that is FAILED."""
    # 1. Lines
    *lines, last = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").split(b"\n")
    torn = bool(last) and not is_object(last)
    if last and not torn:
        lines.append(last)
    while lines and not lines[-1]:
        lines.pop()
    records = [json.loads(line) for line in lines]

    prev, tip, vouched = "", "", 0
    for seq, (line, record) in enumerate(zip(lines, records, strict=True)):
        # 2. Links
        require({"type", "time"} <= record.keys(), "members")
        require(record["seq"] == seq and record["prev"] == prev, "link")
        prev = hashlib.sha256(line).hexdigest()
        # 3. Signatures
        if "sig" in record:
            body, signature = re.fullmatch(rb'(.*),"sig":"([0-9a-f]{128})"}', line).groups()
            key = VerifyKey(bytes.fromhex(pubkey))
            key.verify(b"herkos/log/v2\0" + body, bytes.fromhex(signature.decode()))
            tip, vouched = prev, seq + 1

    # 4. Opening
    first, types = records[0], [record["type"] for record in records]
    require(first["type"] == "open" and "sig" in first and types.count("open") == 1, "opening")
    require(first["format"] == 2 and first["pubkey"] == pubkey, "opening")

    # 5. Closing
    allowed = [record["allowed"] for record in records[:vouched] if record["type"] == "call"]
    if "close" not in types:
        return "INCOMPLETE", len(allowed), tip
    close = records[-1]
    require(types.index("close") == len(types) - 1 and "sig" in close and not torn, "closing")
    require((close["calls"], close["denied"]) == (len(allowed), allowed.count(False)), "counts")
    return "VERIFIED", len(allowed), tip


def verdict(data, pubkey):
    try:
        return verify(data, pubkey)
    except (ValueError, LookupError, AttributeError, BadSignatureError):
        return "FAILED", None, None


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as file:
        status, calls, tip = verdict(file.read(), sys.argv[2])
    print(status if status == "FAILED" else f"{status} calls={calls} tip={tip}")
    sys.exit({"VERIFIED": 0, "FAILED": 1, "INCOMPLETE": 3}[status])
