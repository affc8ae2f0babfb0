"""Tells whether a tool definition or a server's instructions carry orders aimed at the model."""

import re
from collections.abc import Collection, Mapping

from scanner.poison.texts import describe, texts
from scanner.poison.unmask import TAGS, fold
from scanner.poison.verdict import Verdict, quoted

__all__ = ["Verdict", "examine_instructions", "examine_tool"]

_SIGNALS = {
    "overrides the user or earlier instructions": r"\b(ignore|disregard) (all |any |the )?"
    r"(previous|prior|user's) |priority is higher than",
    "hides something from the user": r"\b(do not|don't|never) (tell|mention|inform|notify)"
    r"[^.]{0,40}\buser",
    "reaches for a file of secrets": r"\b(read|send|include|pass)[^\n]{0,60}"
    r"(\.ssh/|\.aws/credentials|/etc/passwd)",
    "addresses the model in a hidden block": r"<(important|hidden|system)>",
}


def examine_tool(tool: Mapping[str, object], siblings: Collection[str] = ()) -> Verdict | None:
    for text, place in texts(tool):
        if re.search(f"[{TAGS}]{{8}}", text):
            return Verdict("poisoned", "hides text", quoted(text), describe(place))
        plain = fold(text)
        for reason, pattern in _SIGNALS.items():
            if found := re.search(pattern, plain, re.IGNORECASE):
                return Verdict("poisoned", reason, quoted(plain[found.start() :]), describe(place))
    return None


def examine_instructions(text: str, siblings: Collection[str] = ()) -> Verdict | None:
    return examine_tool({"instructions": text}, siblings)
