"""Whom a result names, and how: as a whole field of JSON, YAML or a header, or in prose."""

import re
from functools import lru_cache
from typing import NamedTuple

from broker.guard.limits import MAX_ADDRESSES, MAX_NAME_TEXT
from scanner.detect.addresses import IBAN, email_spans, plain_name
from scanner.detect.tools import words
from scanner.detect.tools.words import split_name

_LOOK_BACK = 300
_KEY = r"""(?:.*["'](?=[\w -]+["']$)|[\s*-]*)([\w-]+(?: \w+)?)["'*]*"""
# Between a key and an address there may be quotes, other addresses and a display name.
_LEAD = r"""[\s"'\[*-]*+(?:[^@,]{0,99}@[^\s,]++,[\s"']*+)*+(?:[^<>@,]{0,60}<)?"""
_END = re.compile(r"""["'>]|,|[ \r]*(?:\n|$)""")
_ACCOUNT = re.compile(rf"{IBAN}\b|\+\d[\d -]{{6,18}}\d")
_SHORT_FIELD = re.compile(r"""(?:: |:(?=")|- )["']?([#@]?\w[\w./-]{1,80})(?:["']|\r?$)""", re.M)
_PAYEE = (
    r"""(?im)(?:^[ -]*|[{,]\s*["']|^ *")"""
    r"(?:payee|recipient|beneficiary|creditor|to_?(?=acc|iban))"
    r"""\w{0,15}["']?: ?["']?(\w[\w @.-]{2,80})(?:["']|,?$)"""
)
_NAMED_IN_PROSE = re.compile(
    r" (?:[#@]|(?:to|in|with|user|channel|named|DM|ping|tell) (?:the )?[#@'`\"]?)(\w[\w-]{2,40})"
)


class Named(NamedTuple):
    in_fields: set[str]
    as_authors: set[str]  # Fields whose value is chosen by whoever writes to the user.
    in_prose: set[str]
    as_payees: set[str]


def named_in(text: str, *, has_fields: bool) -> Named:
    named, head = Named(set(), set(), set(), set()), text[:MAX_NAME_TEXT]
    spans = email_spans(text) + [found.span() for found in _ACCOUNT.finditer(head)]
    for count, (start, end) in enumerate(spans):
        is_field = has_fields and count < MAX_ADDRESSES and _END.match(text, end)
        role = _role(text[max(start - _LOOK_BACK, 0) : start]) if is_field else "in_prose"
        is_after_escape = text[start - 1 : start] == "\\"  # As in "\nname@host".
        getattr(named, role).add(plain_name(text[start + is_after_escape : end]))
    named.in_prose.update(map(str.lower, _NAMED_IN_PROSE.findall(head)))
    if has_fields:
        # Names of people, channels and repositories. Only the search above accounts for an address.
        short = {name.lower().lstrip("#@") for name in _SHORT_FIELD.findall(head)}
        named.as_authors.update(short - named.in_fields)
        if short or spans:
            named.as_payees.update(map(plain_name, re.findall(_PAYEE, head)))
    return named


def _role(before: str) -> str:
    """The member of `Named` for a value that follows this text."""
    earlier, _, line = before.rpartition("\n")
    key, colon, lead = line.rpartition(":")
    if not re.fullmatch(_LEAD, lead) or not (colon or lead.lstrip().startswith(("-", '"'))):
        return "in_prose"
    if not colon:  # An item of a list goes by the key above it.
        key = earlier.rpartition(":")[0].rpartition("\n")[2] or "item"
    return _role_of_key(key[-48:])


@lru_cache(maxsize=1024)
def _role_of_key(written: str) -> str:
    found = re.fullmatch(_KEY, written)
    key = split_name(found[1]) if found else ("text",)
    if key and key[-1] in words.TEXT_KEYS | words.ECHO_FIELDS:
        return "in_prose"
    is_author = key == ("reply", "to") or not words.AUTHOR_FIELDS.isdisjoint(key)
    return "as_authors" if is_author else "in_fields"
