"""The stand-ins of `--mask-secrets`, and the rule that keeps any tool from storing one."""

import re
from binascii import crc_hqx
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from broker.policy.rule import Deny, Rule, Stage, Subject

if TYPE_CHECKING:
    from broker.policy.action import Action

# Letters, digits and "_" are at home in a URL, in YAML and in a shell, with or without quotes.
PREFIX = "REDACTED_"
STAND_IN = PREFIX + "[0-9a-f]{10}"
_MARKS = (
    *("REDACTED", "%52%45%44", "u0052", "5245444143544544"),  # As it is, escaped, and in hex.
    *("UkVEQUNURU", "JFREFDVEVE", "SRURBQ1RFR"),  # At each place in base64.
    *("UgBFAEQAQQ", "IARQBEAEEA", "SAEUARABBA"),  # The same for UTF-16, as PowerShell takes it.
    "H4sI",  # How gzip starts in base64.
)
_SEARCHING = {"grep", "egrep", "rg", "cd", "head", "tail", "wc"}
_REPLACED_TEXT = r"(?i)old(?:[_-]?(?:text|str|string|content))?|search|find"

REFUSAL = Deny(
    f"a {PREFIX} stand-in would be stored in place of a credential. Leave those lines out of the"
    " call; or read that file by itself, through the server that masks it, and write them back"
    " there whole and unchanged; or ask the user to make the change"
)


def stand_in_for(number: int) -> str:
    """Seven digits of the number, and three that tell any process that Herkos made it."""
    digits = f"{number % 16**7:07x}"
    return f"{PREFIX}{digits}{crc_hqx(digits.encode(), 0xFFFF) % 16**3:03x}"


def is_replaced_text(name: str) -> bool:
    """Whether an argument of this name is the text that an edit takes out."""
    return re.fullmatch(_REPLACED_TEXT, name) is not None


def stored_stand_ins(action: "Action") -> Iterator[str]:
    """All that has the form of a stand-in, plain or encoded, and may take a real value's place."""
    from scanner.detect.decoding import DecodingLimit, readings

    if not action.effect.acts or _is_new_message(action) or _is_search(action):
        return
    stored = [each.value for each in action.arguments if not is_replaced_text(each.name)]
    try:
        for text in readings(stored):
            yield from re.findall(STAND_IN, text)
    except DecodingLimit:
        return  # An upload may be any large archive.


class KeepStandInsOut(Rule):
    """Every policy has it, since a stand-in from one server can be written through any other."""

    name = "stand-in"
    stage = Stage.DISPATCH
    marks = tuple(mark.encode() for mark in _MARKS)

    def __init__(self, read: Callable[[Subject], "Action"]) -> None:
        self._read = read

    def check(self, subject: Subject) -> Deny | None:
        # Most policies never read a call, and loading the reader would slow their first one.
        unwrapped = repr(subject.arguments).replace("\\r", "").replace("\\n", "")
        if not any(mark in unwrapped for mark in _MARKS):
            return None
        found = stored_stand_ins(self._read(subject))
        return REFUSAL if any(map(_is_genuine, found)) else None


def _is_genuine(stand_in: str) -> bool:
    return stand_in == stand_in_for(int(stand_in.removeprefix(PREFIX)[:7], 16))


def _is_search(action: "Action") -> bool:
    programs = {each.step.program for each in action.steps}
    return bool(programs) and programs <= _SEARCHING and not action.writes


def _is_new_message(action: "Action") -> bool:
    """Whether it only says something, so that it writes over nothing."""
    from scanner.detect.tools import words
    from scanner.detect.tools.guess import Effect

    is_message = bool(action.words & words.MESSAGE_NOUNS and action.words & words.TELLING_VERBS)
    is_change = action.paths or action.words & words.CHANGING_VERBS
    return action.effect is Effect.SEND and is_message and not is_change
