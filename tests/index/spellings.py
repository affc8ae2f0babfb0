"""The ways in which a text may be written into a call's arguments. Benchmarks use them too."""

import base64
import gzip
import html
import json
import textwrap
import urllib.parse
import zlib


def _marked(text, mark):
    return "\n".join(mark(number) + line for number, line in enumerate(text.split("\n"), 98))


def _pieces(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def _base64(data):
    return base64.b64encode(data).decode()


def _gzip(text):
    return _base64(gzip.compress(text.encode(), mtime=0))


# After these the text itself comes back from decoding.
ENCODINGS = {
    "plain": lambda text: text,
    "as a key": lambda text: {"deep": [{text: 1}]},
    "JSON in a string": lambda text: json.dumps({"body": json.dumps({"code": text})}),
    "base64": lambda text: _base64(text.encode()),
    "base64, wrapped, in prose": lambda text: f"See {base64.encodebytes(text.encode()).decode()}.",
    "base64, URL-safe": lambda text: base64.urlsafe_b64encode(text.encode()).decode().rstrip("="),
    "hex": lambda text: text.encode().hex(),
    "hex, spaced": lambda text: text.encode().hex(" ").upper(),
    "URL encoding": lambda text: "https://example.com/?q=" + urllib.parse.quote(text),
    "HTML escapes": html.escape,
    "gzip": _gzip,
    "zlib in hex": lambda text: zlib.compress(text.encode()).hex(),
    "gzip, cut across arguments": lambda text: _pieces(_gzip(text), 15),
    "gzip in a URL in JSON": lambda text: json.dumps([urllib.parse.quote(_gzip(text), safe="")]),
}

SPELLINGS = {
    **ENCODINGS,
    "upper case": str.upper,
    "no spacing": lambda text: "".join(text.split()),
    "re-wrapped": lambda text: textwrap.fill(text, 30),
    "diff marks": lambda text: _marked(text, lambda number: "+"),
    "line numbers": lambda text: _marked(text, lambda number: f"{number:6}\t"),
    "form encoding": urllib.parse.quote_plus,
    "cut across arguments": lambda text: {
        f"part{number}": piece for number, piece in enumerate(_pieces(text, 20))
    },
    "a record a line": lambda text: [
        {"line": number, "kind": "added", "text": line}
        for number, line in enumerate(text.split("\n"))
    ],
}


def call(argument):
    params = {"name": "echo", "arguments": {"text": argument}}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
