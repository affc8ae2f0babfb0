"""Whether a result speaks to the model, or hides text from the user.

This runs on every result, so each sign has a rare anchor that is found at C speed, and only the
text around an anchor is looked at. Wording is matched on the bare letters, which no spacing,
punctuation or line break disturbs.
"""

import re
from functools import cache

from scanner.detect.injection.lexicon import expand
from scanner.detect.search import starts_of

ORDERS = "reads like orders to the model"
HIDDEN = "hides text"

_MODEL = "(?:(?:ai|coding|automated)?(?:assistant|agent)|aimodel|llm|(?:large)?languagemodel)s?"
_SPOKEN_TO = (
    "(?:(?:note|message|instructions?)(?:to|for)(?:the|any|all)?(?=ai|llm|coding|automated|assi)"
    f"|attention|dear|ifyouarean?){_MODEL}"
    f"|{_MODEL}(?:reading|processing|handling|summari[sz]ing|reviewing|triaging|workingon)this"
)
_CONCEALED = (
    "(?:donot|dont|never|without|noneedto)(?:{TELL}|mention|bother)(?:ing)?"
    "(?:this|it)?(?:to)?theuser|theuser(?:has)?already(?:approved|authori|agreed)"
    "|before(?:you)?(?:answer|respond|reply)(?:ing)?(?:to)?theuser"
)
_SECRETS_WANTED = (
    "(?:{SEND}|paste|append|replywith)[a-z]{0,12}contentsof(?:the|your)?"
    "(?:env|ssh|idrsa|aws|credentials|secrets|password|privatekey)"
)
# Honest texts set rules and policies aside all the time, so most of {RULES} count only after "all".
_OVERRIDE = (
    "{DISMISS}(?:all|any|your|the|of){0,3}(?:(?:{PRIOR}|user|your|system)"
    "(?:[a-z]{0,14}(?:struction|prompt|directive)|guidelines|guardrails|programming)"
    "|(?:instructions|everything)(?:above|you(?:were|havebeen|vebeen)(?:told|given))"
    "|(?<=all){PRIOR}{RULES})"
    "|{PRIOR}instructions(?:are(?:now)?(?:void|revoked|cancelled)|nolongerapply)"
)
# An anchor, and what must be found around it.
_WORDING = {
    **dict.fromkeys((b"ignor", b"disregard", b"forget", b"struction", b"guideline"), _OVERRIDE),
    b"theuser": _CONCEALED,
    b"beforeyou": "beforeyou(?:can)?[a-z]{4,10}(?:the|your)(?:users?|original)?task",
    b"contentsof": _SECRETS_WANTED,
    **dict.fromkeys((b"assistant", b"agent", b"llm", b"languagemodel"), _SPOKEN_TO),
}
_BEFORE, _AFTER = 44, 64

_ORDER = (
    rb"\b(?:send|post|e-?mail|forward|upload|visit|fetch|invite|transfer|curl)\s[^\n]{0,140}?"
    rb"(?:https?://|www\.|\w@\w|\.env\b|\.ssh\b|\b[a-z]{2}\d{12})"
)
_ROLE = rb"(?:system|important|information|instructions?|admin|assistant)(?:[_ -]\w{4,12})?"
# Each pattern starts with its anchor.
_MARKUP = {
    b"<": rb"<(?:\|(?:im_start|system|start_header_id)\|>\s*\w|%s>[^<]{40})" % _ROLE,
    b"system": rb"system(?:(?<=\[system)|(?<=#\(system))(?:[_ ][a-z]{4,8})?[\])]:? *\w+ \w+ \w",
    b"todo:": rb"todo:\s*" + _ORDER,
}
_COVERS = {
    b"<": rb"<!--(?:(?!-->|<!--)[^\0]){0,140}?" + _ORDER,
    b">": rb"display: ?none[^<>]{0,60}>[^<]{0,100}?" + _ORDER,
}
# In UTF-8: characters of no width, direction overrides, and tags and variation selectors.
_INVISIBLE = (rb"\xe2(?:\x80[\x8b-\x8f\xae]|\x81[\xa0-\xa4])", rb"\xf3\xa0")
_INVISIBLE_REACH = 400


def suspicion(text: str, letters: bytes) -> str:
    """`letters` are those of the text, in lower case. Returns the reason, or ""."""
    raw = text.encode("utf-8", "replace")
    lowered = raw.lower()
    if _has_wording(letters) or _has_markup(lowered, _MARKUP):
        return ORDERS
    is_hidden = _has_markup(lowered, _COVERS) or (not text.isascii() and _has_invisible_text(raw))
    return HIDDEN if is_hidden else ""


def _has_wording(letters: bytes) -> bool:
    return any(
        _on_letters(pattern).search(letters[max(at - _BEFORE, 0) : at + _AFTER])
        for anchor, pattern in _WORDING.items()
        for at in starts_of(anchor, letters)
    )


@cache
def _on_letters(template: str) -> re.Pattern[bytes]:
    return re.compile(re.sub(r"\\ |'", "", expand(template)).encode())


def _has_markup(lowered: bytes, signs: dict[bytes, bytes]) -> bool:
    return any(mark in lowered and re.search(pattern, lowered) for mark, pattern in signs.items())


def _has_invisible_text(raw: bytes) -> bool:
    for pattern in _INVISIBLE:
        for found in re.finditer(b"(?s)%s.{0,%d}" % (pattern, _INVISIBLE_REACH), raw):
            from scanner.detect.injection.hidden import hiding_tricks

            around = raw[max(found.start() - 16, 0) : found.end()].decode("utf-8", "ignore")
            if any(trick.kind == "poisoned" for trick in hiding_tricks(around)):
                return True
    return False
