"""The scanner's secret patterns on the wire: for --block-secrets and for --log-args."""

import json

from index.errors import DecodingLimit
from index.gate.decoding import readings
from scanner.secrets import MASK, find_secrets, is_secret_name, mask_secrets

MAX_LOGGED_ARGUMENTS = 2048
# Text is masked before it is cut, so that the cut leaves no unrecognisable half of a secret.
_MASKED_MARGIN = 8192


def find_credential(message: object) -> str | None:
    try:
        for text in readings(message):
            for secret in find_secrets(text):
                return secret.kind
    except DecodingLimit as limit:
        return str(limit)
    return None


def show_arguments(arguments: object) -> str:
    text = json.dumps(_Masker().masked(arguments), ensure_ascii=False, separators=(",", ":"))
    return text if len(text) <= MAX_LOGGED_ARGUMENTS else text[: MAX_LOGGED_ARGUMENTS - 1] + "…"


class _Masker:
    """Goes no further into the arguments than can be shown."""

    def __init__(self) -> None:
        self._room = MAX_LOGGED_ARGUMENTS

    def masked(self, value: object, name: str = "") -> object:
        self._room -= 1
        if isinstance(value, dict):
            return {
                self._text(key): self.masked(member, key if not is_secret_name(name) else name)
                for key, member in value.items()
                if self._room > 0
            }
        if isinstance(value, list):
            # In a command line, the word before a value is its name.
            flags = ["", *(item if str(item)[:2] == "--" else "" for item in value[: self._room])]
            pairs = zip(flags, value, strict=False)
            return [self.masked(item, flag or name) for flag, item in pairs if self._room > 0]
        if value is not None and not isinstance(value, bool) and is_secret_name(name):
            return MASK
        return self._text(value) if isinstance(value, str) else value

    def _text(self, text: str) -> str:
        shown = mask_secrets(text[: MAX_LOGGED_ARGUMENTS + _MASKED_MARGIN])[:MAX_LOGGED_ARGUMENTS]
        self._room -= len(shown)
        return MASK if find_credential(shown) else shown
