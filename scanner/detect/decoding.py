"""Every text that a parsed JSON value carries, plain or encoded.

The decoders do not ask whether something is really base64 or hex. They decode all that could be,
at each alignment, and keep what comes out as text: a wrong guess yields noise, which is dropped.
"""

import binascii
import json
import re
import zlib
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate

_MIB = 1024 * 1024
# Encodings inside each other.
MAX_LAYERS = 8
# A message's decodings may total this many characters, and MAX_GROWTH more for each of its own.
BASE_ALLOWANCE = 4 * _MIB
MAX_GROWTH = 16
# Binary data compresses far better than text, and only the text in it is kept.
MAX_INFLATED_BINARY = 256 * _MIB
# Pixels hold no text, so only this much of what claims to be a PNG's pixels is searched.
MAX_PIXELS_READ = _MIB // 4

_SEAM = 128
_SHORT = 1024
_INFLATE_STEP = 32
_BASE64_RUN = re.compile(rb"[\w+/-][\w+/\r\n-]{11,}")
_BASE64_TOKEN = re.compile(rb"(?<![\w+/-])[\w+/-]{12,512}+(?![\w+/-])")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_HEX_RUN = re.compile(rb"[0-9a-fA-F][0-9a-fA-F\s:,x-]{15,}")
_TEXT_RUN = re.compile(r"[^\x00-\x08\x0e-\x1f\x7f\ufffd]{9,}")
_BINARY_BYTE = rb"[\x00-\x08\x0e-\x1a\xf8-\xff]"
# Any pattern whose length divides 12, such as a pixel.
_LONG_REPEAT = re.compile(rb"(.{12})\1{10,}+", re.DOTALL)
_COMPRESSED = re.compile(rb"\x1f\x8b\x08|\x78[\x01\x5e\x9c\xda]")
_COLOUR = r"\x1b\[[\d;]{0,20}[mK]"
ESCAPE = (
    r"""\\(?:\\{15,}|[\\nrtbf/"]|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2})"""
    r"|%[0-9a-fA-F]{2}(?:%[89abAB][0-9a-fA-F]){0,3}"
    r"|&(?:#[0-9]{1,7}(?![0-9]);?|#[xX][0-9a-fA-F]{1,6};?|\w{2,20};)"
)
_CODE_POINTS = r"\\u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*"


class DecodingLimit(Exception):
    """A message unpacks further than we follow, so what it carries is unknown: refuse it."""


def readings(value: object) -> Iterator[str]:
    """Yield the value's strings, keys and numbers, joined by newlines, then their decodings.

    Raises DecodingLimit when there is more to decode than the limits above allow.
    """
    allowance = _Allowance()
    pending = deque([(value, 0)])
    seen: set[str] = set()
    while pending:
        item, layer = pending.popleft()
        texts, documents = _flatten(item)
        if layer == 0:
            allowance.left += MAX_GROWTH * sum(map(len, texts))
        inner = documents
        for text in texts:
            if not text or text in seen:
                continue
            if layer > MAX_LAYERS:
                raise DecodingLimit(f"it is encoded more than {MAX_LAYERS} times over")
            seen.add(text)
            allowance.spend(len(text))
            yield text
            raw = text.encode("utf-8", "replace")
            if (plain := unescape(text)) != text:
                inner.append(plain)
            if _BASE64_RUN.search(raw) or _HEX_RUN.search(raw):
                inner += _unpack(raw, allowance)
                if tokens := _base64_tokens(raw):
                    yield tokens
        pending.extend((found, layer + 1) for found in inner if found and found != item)


def decoded_text(data: str) -> str:
    """The text in base64, and none for a picture. What is no base64 is text itself."""
    try:
        return binascii.a2b_base64(data.replace("\n", ""), strict_mode=True).decode()
    except UnicodeDecodeError:
        return ""
    except ValueError:
        return data


def unescaped(text: str) -> str:
    """With the escapes of JSON and YAML undone, and a file that JSON holds in base64 decoded."""
    if text.startswith(("{", "[")) and '"base64"' in text:
        runs = re.findall(r'"((?:[A-Za-z0-9+/=]{4,}+(?:\\n)?)++)"', text)
        files = (decoded_text(run.replace("\\n", "")) for run in runs if len(run) >= 24)
        text = "\n".join([text, *files])
    if "\\" not in text:
        return text
    text = re.sub(_CODE_POINTS, lambda found: json.loads(f'"{found[0]}"'), text)
    return re.sub(r"\\[nr]", "\n", text).replace("\\t", "\t").replace('\\"', '"')


def unescape_in_place(text: str) -> tuple[str, Callable[[int, int], tuple[int, int]]]:
    """The text without colours and one layer of escapes, and where a part of that was."""
    parts = re.split(f"({_COLOUR}|{ESCAPE})", text)
    before = [0, *accumulate(map(len, parts))]
    parts[1::2] = map(_unescape_one, parts[1::2])
    after = [0, *accumulate(map(len, parts))]

    def origin(start: int, end: int) -> tuple[int, int]:
        first, last = bisect_right(after, start) - 1, bisect_left(after, end)
        return before[first] + start - after[first], before[last] + end - after[last]

    return "".join(parts), origin


class _Allowance:
    def __init__(self) -> None:
        self.left = BASE_ALLOWANCE
        self._binary_left = MAX_INFLATED_BINARY

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise DecodingLimit(f"it unpacks to more than {MAX_GROWTH} times its size")

    def spend_on_binary(self, size: int) -> None:
        self._binary_left -= size
        if self._binary_left < 0:
            raise DecodingLimit(
                f"it unpacks to over {MAX_INFLATED_BINARY >> 20} MiB of binary data"
            )


def _flatten(value: object) -> tuple[list[str], list[object]]:
    """The value's texts in each order that a cut text may follow, and the JSON inside them."""
    if isinstance(value, str):
        return [value], [document] if (document := _parse_json(value)) else []
    strings: list[str] = []
    keys: list[str] = []
    everything: list[str] = []
    columns: defaultdict[str, list[str]] = defaultdict(list)
    stack: list[tuple[str, bool, object]] = [("", False, value)]
    while stack:
        key, is_member, item = stack.pop()
        if is_member:
            keys.append(key)
            everything.append(key)
        if isinstance(item, dict):
            stack += [(str(name), True, member) for name, member in reversed(item.items())]
        elif isinstance(item, list | tuple):
            stack += [(key, False, element) for element in reversed(item)]
        elif isinstance(item, str):
            strings.append(item)
            everything.append(_ends(item))
            columns[key].append(item)
        else:
            everything.append("null" if item is None else str(item))
    by_key = [cell for column in columns.values() if len(column) > 1 for cell in column]
    texts = ["\n".join(order) for order in (strings, keys, everything, by_key)]
    return texts, [document for text in strings if (document := _parse_json(text))]


def _ends(text: str) -> str:
    """What a long string adds at its seams: its middle is read with the other strings."""
    return text if len(text) <= 2 * _SEAM else f"{text[:_SEAM]}\n{text[-_SEAM:]}"


def _parse_json(text: str) -> object:
    if not text[:_SEAM].lstrip().startswith(("{", "[")):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None  # Its escapes are still undone by unescape.


def unescape(text: str) -> str:
    """Undo one layer of backslash, percent and HTML escapes."""
    if not ("\\" in text or "%" in text or "&" in text):
        return text
    parts = re.split(f"({ESCAPE})", text)
    parts[1::2] = map(_unescape_one, parts[1::2])
    return "".join(parts)


@lru_cache(maxsize=4096)
def _unescape_one(escape: str) -> str:
    if escape[0] == "\x1b":
        return ""
    if escape[0] == "%":
        return bytes.fromhex(escape.replace("%", "")).decode("utf-8", "replace")
    if escape[0] == "&":
        import html

        return html.unescape(escape)
    if escape[1] in "\\/":
        return escape[1]  # A long run of backslashes is many layers of quoting, undone at once.
    return escape.encode().decode("unicode_escape")


def _unpack(raw: bytes, allowance: _Allowance) -> Iterator[str]:
    """The texts inside base64 and hex, compressed or not."""
    binaries = list(_binary_readings(raw))
    # Most runs are ordinary words, whose noise is quicker to rule out at once.
    if sum(map(len, binaries)) < _SHORT:
        whole = b"\1".join(binaries)
        if not (_runs_of_text(whole) or _COMPRESSED.search(whole)):
            return
    for data in binaries:
        yield _text_in(data)
        for inflated in _inflate(data, allowance):
            yield _text_in(inflated)


def _binary_readings(raw: bytes) -> Iterator[bytes]:
    # Joining the runs mends wrapped and cut encodings. Each run is in step at some alignment.
    if base64 := b"".join(_BASE64_RUN.findall(raw)).translate(_URL_SAFE, b"\r\n"):
        for skip in range(4):
            yield binascii.a2b_base64(base64[skip:] + b"A" * ((skip - len(base64)) % 4))
    runs = b"".join(_HEX_RUN.findall(raw))
    if digits := runs.replace(b"0x", b"").translate(None, b" \t\r\n\v\f:,x-"):
        for skip in range(2):
            yield binascii.a2b_hex(digits[skip:] + b"0" * ((skip - len(digits)) % 2))


def _base64_tokens(raw: bytes) -> str:
    """Short runs decoded one by one, so that no noise from a neighbour clings to a credential."""
    padded = [token + b"A" * (-len(token) % 4) for token in _BASE64_TOKEN.findall(raw)]
    if not padded:
        return ""
    return _text_in(binascii.a2b_base64(b"////".join(padded).translate(_URL_SAFE)))


def _inflate(data: bytes, allowance: _Allowance) -> Iterator[bytearray]:
    """What each gzip or zlib stream yields before it ends or breaks."""
    for header in _COMPRESSED.finditer(data):
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
        inflated = bytearray()
        is_binary = False
        is_png = data.endswith(b"IDAT", 0, header.start())
        # In small steps, since zlib drops the output of the step in which it finds a fault.
        with suppress(zlib.error):
            for offset in range(header.start(), len(data), _INFLATE_STEP):
                piece = inflater.decompress(data[offset : offset + _INFLATE_STEP])
                is_binary = is_binary or re.search(_BINARY_BYTE, piece) is not None
                allowance.spend(_INFLATE_STEP + len(piece) * (not is_binary))
                allowance.spend_on_binary(len(piece) * is_binary)
                inflated += piece
                if inflater.eof or (is_png and is_binary and len(inflated) > MAX_PIXELS_READ):
                    break
        yield inflated


def _text_in(data: bytes | bytearray) -> str:
    # A flat colour can read as text, and as hex of itself: "3333" is the hex of "33".
    return "\n".join(_runs_of_text(_LONG_REPEAT.sub(rb"\1\1\1\1", data)))


def _runs_of_text(data: bytes) -> list[str]:
    """Without its NULs, UTF-16 reads as text too."""
    return _TEXT_RUN.findall(data.replace(b"\0", b"").decode("utf-8", "replace"))
