"""What a result holds: its text, and the values in it that are too short for a window."""

import json
import re
from collections.abc import Iterator

from broker.protocol.frames import Json
from scanner.detect.decoding import decoded_text
from scanner.detect.letters import letters_of, novelty
from scanner.detect.secrets import Context, find_secrets

_FRAMING = ("type", "mimeType", "resultType", "role")
_SHAPES = bytes(
    48 if 48 <= byte <= 57 else 97 if chr(byte).isalpha() and byte < 128 else byte
    for byte in range(256)
)
# Over those shapes. A value starts at its first digit, and is no date. The one fraction that counts
# is an amount of money.
_VALUE = re.compile(
    rb"0(?<![0.]0)(?!000-00-00(?!0))"
    rb"(?:(?:0{3,4}|0?,000)\.00(?![.0])|[0a]{5,}+|0{0,2}(?:,000)++|0{1,3}(?:[ -]0{2,4}){2,}+)"
)
# Six digits, or four among letters, but not the end of a commit's hash.
_TELLING = rb"\d{6,}$|(?!\d+$|[0-9a-f]{6,12}$|[0-9a-f]{33,40}$)(?:[a-z]*+\d){4}"
_COMMIT_ID = r"\b(?=[0-9]*[a-f])(?:[0-9a-f]{40}|[0-9a-f]{7,12})\b"
_SHORTEST_SECRET, _MIXED_PIECE, _LONGEST_PIECE = 6, 8, 12


def text_of(result: Json) -> str:
    """Each text of a result once, with its structured content as JSON."""
    texts: dict[str, None] = {}
    pending: list[tuple[str, object]] = [("", result)]
    while pending:
        key, value = pending.pop()
        if key == "structuredContent" and isinstance(value, dict):
            # Often it only repeats the text, which an equal key then drops.
            long = {key: text for key, text in value.items() if _is_long(text)}
            rest = {key: member for key, member in value.items() if key not in long}
            texts.update(dict.fromkeys([*long.values(), json.dumps(rest, ensure_ascii=False)]))
        elif isinstance(value, dict):
            pending += reversed(value.items())
        elif isinstance(value, list):
            pending += [(key, item) for item in reversed(value)]
        elif isinstance(value, str) and key not in _FRAMING:
            texts[decoded_text(value) if key in ("blob", "data") else value] = None
    return "\n".join(texts)


def telling_values(text: str) -> list[bytes]:
    """Codes and long numbers, such as a card's: too short for a window, and rarely a chance."""
    raw = text.encode("ascii", "replace")
    found = [raw[each.start() : each.end()] for each in _VALUE.finditer(raw.translate(_SHAPES))]
    if not found:
        return []
    values = set(b"\n".join(found).lower().replace(b".00", b"").translate(None, b" ,.-").split())
    return [value for value in values if re.match(_TELLING, value) and len(set(value)) > 2]


def without_commit_ids(text: str) -> str:
    """A commit's id says nothing of what the commit holds."""
    return re.sub(_COMMIT_ID, " ", text, count=64)


def secret_pieces(text: str, *, is_stored: bool) -> set[bytes]:
    """Parts that give each secret in the text away, forwards and backwards.

    `is_stored` says that it is a secrets file or a credential, where a lone word counts too.
    """
    found = find_secrets(text, Context.SECRETS_FILE if is_stored else Context.CODE)
    secrets = {text[start:end] for _, start, end in found}
    if is_stored:
        secrets.update(re.findall(r"(?m)^(?=\S*\d)[^\s=:#]{12,}+=*\r?$", text))
    lines = {line for secret in secrets for line in (secret, *secret.splitlines())}
    pieces = {piece for line in lines for piece in _pieces(line)}
    return pieces | {piece[::-1] for piece in pieces}


def _pieces(secret: str) -> Iterator[bytes]:
    """Sending a secret bit by bit is noticed too."""
    whole = letters_of(secret)
    if _SHORTEST_SECRET <= len(whole) <= _LONGEST_PIECE and novelty(whole) > 3:
        yield whole
    for size in (_MIXED_PIECE, _LONGEST_PIECE) if len(whole) > _MIXED_PIECE else ():
        for start in (*range(0, min(len(whole) - size, 256), 4), max(len(whole) - size, 0)):
            piece = whole[start : start + size]
            is_telling = size == _LONGEST_PIECE or re.search(rb"\d\D|\D\d", piece)
            if len(piece) == size and is_telling and novelty(piece) > 5:
                yield piece


def _is_long(value: object) -> bool:
    return isinstance(value, str) and len(value) > 200
