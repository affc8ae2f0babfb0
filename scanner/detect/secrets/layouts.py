"""Credentials that only a name gives away, in each layout that ties a value to a name."""

import re
from collections.abc import Iterator
from enum import Enum
from functools import cache
from typing import NamedTuple

from scanner.detect.search import searchable, starts_of
from scanner.detect.secrets.columns import BAR, table_at
from scanner.detect.secrets.forms import QUOTE, Secret
from scanner.detect.secrets.names import (
    MAX_VALUE,
    SCHEME,
    NameKind,
    is_a_name,
    is_literal_secret,
    is_named_secret,
    is_secret_name,
    kind_of_name,
)
from scanner.detect.secrets.samples import (
    is_placeholder,
    looks_made_up,
    looks_random,
    reads_as_words,
)


class Context(Enum):
    """Where a text comes from, which decides what a name such as PASSWORD proves."""

    FORM_ONLY = "names prove nothing: only a credential's own form counts"
    CODE = "any result or file, which may be code, where `password = x` names a variable"
    SETTINGS = "a command line, a URL or a config, where a value after a name is literal"
    SECRETS_FILE = "a file such as .env, where even a password that reads like a sample is real"


class _Label(NamedTuple):
    """A secret's name where it stands in a text."""

    name: str
    before: str  # The few characters before it.
    layout: str
    separator: str  # All that is between it and its value.


# Every secret name holds one of these, where a space stands for anything but a letter.
_LABELS = (
    *(b"pass", b"pw", b"secret", b"token", b"key", b"credential", b"cookie", b"bearer"),
    *(b"auth", b"pat ", b"sig ", b"psk"),
)
_LETTERS = bytes(byte if bytes([byte]).isalpha() else 32 for byte in range(256)).lower()
_REST_OF_NAME = re.compile(r"[\w.-]*+", re.ASCII)
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_MAX_NAME = 80
_WORD_BEFORE_KEY = r"(?:API|[Aa]ccess|[Ss]ecret) [Kk]ey$"

_SPACE = r"[ \t]{0,80}+"
# What a diff, a quote, a listing or grep puts before a line.
_MARGIN = r"(?:[\w./-]{1,200}?[:-]\d++[:-]| *+\d++[\t→:|-]|[+>-])"
# Space that may cross lines, and lines of comment.
_GAP = rf"(?:[ \t\r]|\\?(?:\n|\\++n){_MARGIN}?(?: *+# [^\n\\]{{0,200}}+)?){{0,160}}+"
_BLOCK = rf"[|>][+-]?(?=\r?\n){_GAP}"
_VALUE_KEY = (
    rf"{QUOTE}?(?i:(?:\w++:)?[a-z_]{{0,16}}?value|default|secretstring)"
    rf"{QUOTE}? *+[:=] *+"
)
_OTHER_MEMBER = (
    rf"{QUOTE}?(?!(?i:name|key)\b)\w{{1,30}}+{QUOTE}? *+[:=] *+"
    rf"""(?:"[^"\n]{{0,200}}"|\[[^]\n]{{0,200}}\]|\{{[^{{}}]{{0,300}}\}}"""
    rf"""|[\w\\"]++),?{_GAP}"""
)
_OTHER_OPTIONS = rf"""(?:--(?!name)[\w-]++(?:[ =](?:"[^"\n]*+"|\w\S*+))?{_GAP}){{0,3}}"""
_ATTRIBUTES = r"""(?: [\w:-]++="[^"<>]{0,300}+"){0,8}"""
_TYPE = r"""(?: ?[\w.&|\[\] ]{1,30}?= ?(?=["'])| !!str)"""
_CONVERSION = r"""(?:(?:\[\]byte|[\w.]{0,30}(?:GetBytes|Buffer\.from|SecretStr))\((?=["'\\]))"""
_WORDS_IN_A_CELL = rf"(?:[A-Za-z][A-Za-z ]{{0,24}}+{BAR} *+)"
# What may stand between a name and its value. The first that fits decides.
_LAYOUTS = {
    # Kubernetes, ECS, Terraform and .NET: the name is itself a value, and "value" comes next.
    "pair": (
        rf"{QUOTE}?[,:]? ?\{{?{_GAP}(?:{_OTHER_MEMBER}){{0,3}}?"
        rf"(?:{_VALUE_KEY}(?:{_BLOCK})?|{_OTHER_OPTIONS}(?:--(?:body|value|secret-string)|-b)[ =])"
    ),
    "element": (
        rf"(?:(?:</[\w-]*(?i:name|key)>|{QUOTE}{_ATTRIBUTES}>){_GAP}<[\w-]*(?i:value|string)>"
        rf"|{QUOTE}?{_ATTRIBUTES}>{_GAP}(?:<Value>)?)(?:<!\[CDATA\[)?"
    ),
    "block": rf""": {_BLOCK}| ?= ?(?:"{{3}}|'{{3}}|<<-?\w++)(?=\r?\n){_GAP}""",
    # On the next line, or first in a list.
    "below": (
        rf"{QUOTE}?(?::(?= *+\r?\n){_GAP}(?:- )?"
        rf"|(?: ?[:=] ?\[| =(?=\r?\n)){_GAP}(?={QUOTE}))"
    ),
    "called": rf"\((?={QUOTE})",
    "assigned": (
        rf"(?:{QUOTE}?\]?|\[\d*\]| string| \[None\])[*`]*+{_SPACE}"
        rf"""(?:=>|:=|:-|\?=|=(?!=)|(?:\|\||\?\?|<-)(?= ["'])|:(?!:)\**(?: `|{_TYPE})?){_SPACE}"""
        rf"{_CONVERSION}?"
    ),
    "said": r"(?: (?:is|was):?| for [\w@.-]{1,60}:)\s",
    # The next word of a command line, the next argument, or the next cell of a row.
    "next": (
        rf"{QUOTE}?(?:,{_GAP}(?:<<)?|(?=\r?\n){_GAP}- )|</t[dh]>{_GAP}<td{_ATTRIBUTES}>"
        rf"|[ \t]++(?:\\\r?\n\s*+)?(?!{BAR})"
        rf"|[*`]*+{_SPACE}{BAR} *+{_WORDS_IN_A_CELL}{{0,2}}`?"
    ),
}
_VALUE_FIRST = (
    rf"""{_VALUE_KEY}{QUOTE}?([^\s"'\\]{{4,200}}+){QUOTE}?,?{_GAP}"""
    rf"{QUOTE}?(?i:name|key){QUOTE}? *+[:=] *+{QUOTE}?$"
)
# A value is given anew in a plan, or on a diff's next line.
_CHANGED_TO = rf"""{QUOTE}?(?: -> |,?\r?\n\+ *+{_VALUE_KEY})"""
_QUOTED = r"""(\\++)"((?:[^"\\\n]|\1\\++.)++)\1"|b?(?:"")?"((?:[^"\\\n]|\\.)++)"|b?'([^'\n]++)'"""
_TEMPLATE_STRING = r"(?<== )`([^`\s]++)`"
_BARE = r"""((?:[^\s\\<,`\x1b]++|,(?![\\"'])|\\(?![nrt"\\]))++)"""
_BARE_IN_SETTINGS = r"""(?:\\?["'](?!\+))?+([^\s"'&;,|`\\)}\x1b]++)"""
_ADDED_TO_A_STRING = r"""(?:["']\+)"""
_EXPRESSION = (
    rf"[(\[{{|>*&!].*|{_ADDED_TO_A_STRING}?[A-Za-z_][\w.]*(?:[(\[].*|[,;:)]+)"
    r"""|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+|r?fr?["'].*|[a-z](?:,[a-z][A-Za-z]+:|\|\||&&).*|null;.*"""
    r"|[a-z]{1,12}(?:\.[A-Za-z_]\w*)+(?:[;)}\]]+,?|,[a-z]\w*:.*)"
    r"|(?:Read|Get|New)-[A-Z][A-Za-z]+"
)
_OPERATOR = r"::|[(){}\[\]=]|^[*:&]?[a-z_]\w*\??\."
_VARIABLE_OR_TYPE = r"[A-Za-z_]+(?:(?:8|16|32|64)(?:Array)?)?|[a-z]+_[a-z_]+\d|OAuth\d[A-Za-z]+"
_FROM_THE_ENVIRONMENT = r"(?:os|process|System)\.|\w*env\("
_END_OF_CELL = rf"""\\*["']|`?[ \t]*+(?:{BAR}|;?(?:[,\r\n<]|\\n|$))|\t|  """
_ENDS_A_HEADING = rf"""["'*`]*+(?: *+(?:{BAR}|[\t,;\r\n)\]])|  )"""
_START_OF_A_SENTENCE = r"(?:\w{1,12}(?:-[a-z]{3,12}|'s),?|OAuth\d) [A-Za-z]{2,}[ .\r\n]"
_SHORT_VALUE = 100

_MEMBER = rf"""{_GAP}"?(?!data\b|stringData)([\w.-]++)"?: ?["']?([^\s"',]++)["']?,?"""


def find_by_name(text: str, names: list[tuple[int, int]], context: Context) -> Iterator[Secret]:
    """`names` are the text's `secret_names`. The finds may overlap, and are in no order."""
    value_end = table_end = 0
    for start, end in names:
        # A long value may be full of names, and is not read again for each.
        if end > value_end - _SHORT_VALUE:
            value_end, secrets = _values_of(text, start, end, context)
            yield from secrets or filter(None, [_value_before(text, start, end)])
        may_head_a_column = start >= table_end and _surely_names_a_secret(text[start:end])
        if may_head_a_column and re.compile(_ENDS_A_HEADING).match(text, end):
            table_end, cells = _in_columns(text, start)
            yield from cells
    if "Secret" in searchable(text) and re.search(r'kind"?: ?"?Secret\b', text):
        yield from _in_kubernetes_secrets(text)


def _in_kubernetes_secrets(text: str) -> Iterator[Secret]:
    """The values of a Secret's `data`, whatever they are called."""
    kind, member = "", re.compile(_MEMBER)
    for found in re.finditer(r"""\b(?:kind"?: ?"?(\w+)|(?:data|stringData)"?:(?: ?\{)?)""", text):
        if found[1]:
            kind = found[1]
            continue
        values, at = [], found.end()
        while (each := member.match(text, at)) and each[1] not in ("kind", "type"):
            values.append(Secret(each[1], *each.span(2)))
            at = each.end()
        # kubectl prints the kind after the data, and people write it before.
        after = re.compile(rf"""\}}?,?{_GAP}(?:\}},{_GAP})?"?kind"?: ?"?(\w+)""").match(text, at)
        for secret in values if (after[1] if after else kind) == "Secret" else ():
            value = text[secret.start : secret.end]
            if (value.endswith("=") or looks_made_up(value)) and not is_placeholder(value):
                yield secret


def secret_names(text: str) -> Iterator[tuple[int, int]]:
    """Where the text has a name that is meant for a credential."""
    letters, end = text.encode("ascii", "replace").translate(_LETTERS) + b" ", 0
    for at in sorted(at for label in _LABELS for at in starts_of(label, letters)):
        if at < end or not (rest := _REST_OF_NAME.match(text, at)):
            continue
        end = rest.end()
        before = text[max(end - _MAX_NAME, 0) : end]
        start = end - len(before) + len(before.rstrip(_NAME_CHARACTERS))
        if text[start - 1 : start + 1] in ("\\n", "\\t"):
            start += 1
        elif text[start:end] in ("Key", "key") and (word := re.search(_WORD_BEFORE_KEY, before)):
            start = end - len(word[0])
        if is_secret_name(text[start:end]):
            yield start, end


@cache
def _layouts() -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<{name}>{each})" for name, each in _LAYOUTS.items()))


def _values_of(text: str, start: int, end: int, context: Context) -> tuple[int, list[Secret]]:
    """Where the value after a name ends, and the credentials that it is and is changed to."""
    between = _layouts().match(text, end, end + MAX_VALUE)
    if not between:
        return end, []
    name, layout = text[start:end], between.lastgroup or ""
    if layout == "next" and (
        name.startswith("--") or re.match(r"-(?:\w{3,12}pass|secret|token|password)$", name)
    ):
        layout = "flag"
    label = _Label(name, text[max(start - 8, 0) : start], layout, between[0])
    if _is_no_label(label):
        return end, []
    at, value = _read_value(text, _past_scheme(text, between.end()), label, context)
    end = at + len(value)
    if layout in ("next", "below", "called") and not re.compile(_END_OF_CELL).match(text, end):
        return end, []
    # Prose, a list or a table puts any word after any other, so there the value must look the part.
    is_prose = name in ("pass", "token") and re.search(r"[A-Za-z] $", label.before)
    is_loose = layout in ("said", "next", "below", "called") or (
        is_prose and label.separator == ": "
    )
    if is_loose and (not looks_made_up(value) or _is_an_id_in_prose(label, value)):
        return end, []
    if label.separator == ": " and re.compile(_START_OF_A_SENTENCE).match(text, at):
        return end, []
    values = [(at, value)]
    if change := re.compile(_CHANGED_TO).match(text, end):
        values.append(_read_value(text, change.end(), label, context))
    secrets = (each for each in values if _is_secret(name, each[1], context))
    return end, [Secret(name, at, at + len(value)) for at, value in secrets]


def _read_value(text: str, at: int, label: _Label, context: Context) -> tuple[int, str]:
    """Where the literal text of a value starts, and that text. A variable has none."""
    if quoted := re.compile(f"{_QUOTED}|{_TEMPLATE_STRING}").match(text, at, at + MAX_VALUE):
        start, end = quoted.span(quoted.lastindex or 0)
        start = min(_past_scheme(text, start), end)
        return start, text[start:end]
    is_literal = context is Context.SETTINGS and not (
        label.layout == "element" or "<" in label.separator
    )
    bare = re.compile(_BARE_IN_SETTINGS if is_literal else _BARE).match(text, at, at + MAX_VALUE)
    is_argument = re.match(f"{QUOTE},", label.separator)
    if not bare or is_argument:
        return at, ""
    return bare.start(1), bare[1] if is_literal else _literal_part(bare[1], label, context)


def _past_scheme(text: str, at: int) -> int:
    scheme = re.compile(SCHEME).match(text, at)
    return scheme.end() if scheme else at


def _is_no_label(label: _Label) -> bool:
    """Whether a colon or bracket follows the name for some other reason than to give a value."""
    name, before, layout, separator = label
    if layout == "called":  # `setPassword("…")` is given one, and `getToken("…")` is not.
        return not re.search(r"(?:^|\.)(?:[sS]et|[wW]ith)", name)
    if separator == "=" and re.search(r"(?:[ \t](?:@\w*)?:|update:|svg\?)$", before):
        return True  # A binding in a page's template, or the address of a badge.
    if before.endswith("hecksum/") or (name.startswith(".") and re.search(BAR, separator)):
        return True  # A Helm chart's annotation, or a filter in its template.
    if not separator.strip("\\\"' ").startswith(":") or separator.startswith(":-"):
        return False
    is_in_a_path = separator == ":" and re.search(r"(?:\S/|[:$])$", before) is not None
    is_a_branch = before.rstrip("\\\"'").endswith("? ")
    is_test_verdict = name == "PASS" and separator == ": " and not before.endswith("  ")
    is_style = (name.startswith("--") and separator == ": ") or (name[0], separator) == (".", ":")
    return is_in_a_path or is_a_branch or is_test_verdict or is_style


def _is_an_id_in_prose(label: _Label, value: str) -> bool:
    """As in "restored from key linux-3f78", "fix the token 3f78685" and a list of classes."""
    is_a_class = re.fullmatch(r"(?:\w+\.)?[A-Z]\w*[a-z]\w*", label.name) and "," in label.separator
    if is_a_class and re.search("Auth|Key|Token", value):
        return reads_as_words(re.sub(r"OAuth\d?", "Auth", value))
    is_commit = label.name == "token" and re.fullmatch(r"[0-9a-f]{7,12}|[0-9a-f]{40}", value)
    return bool(is_commit) or (label.separator == " " and label.name.lower() == "key")


def _is_secret(name: str, value: str, context: Context) -> bool:
    if context is Context.SETTINGS:
        return is_literal_secret(name, value)
    is_stored = context is Context.SECRETS_FILE and len(value) >= 8 and re.search(r"\d", value)
    if is_stored and not re.search(r"^[/~.]|[$<]|://", value):
        return True
    return is_named_secret(name, value) and not (context is Context.CODE and is_a_name(name, value))


def _literal_part(value: str, label: _Label, context: Context) -> str:
    """The part of an unquoted value that is literal, which is none of an expression."""
    name, before, layout, separator = label
    if before.endswith(("?", "&", ";")):  # In a connection string, `#` starts no fragment.
        ends = r"""[&;"')]""" if before[-1] == ";" else r"""[&;#"')]"""
        return re.split(ends, value, maxsplit=1)[0]
    if layout in ("said", "next", "flag") or (name.startswith("--") and separator == "="):
        return re.split(BAR, value, maxsplit=1)[0].rstrip(".,;)]\"'")
    if separator == "=" and name.isupper():
        return "" if re.match(_FROM_THE_ENVIRONMENT, value) else value.rstrip("\"',`")
    if layout == "pair" and "{" not in value:
        value = value.rstrip("},")
    if layout != "element" and re.search(r"""["'][ :]*\Z""", separator):
        return ""  # In JSON, only a string can be masked.
    if separator == "=" and before.endswith(('"', "'")):  # The whole setting is in quotes.
        value = value.partition(before[-1])[0]
    if separator == "=" and (first := re.match(r"([^;()]+);[A-Za-z ]{3,}=", value)):
        return first[1]  # Of the settings in a connection string.
    is_code = context is Context.CODE and re.search(_OPERATOR, value) and reads_as_words(value)
    if is_code or re.fullmatch(_EXPRESSION, value):
        return ""
    if not re.fullmatch(_VARIABLE_OR_TYPE, value) or looks_random(value):
        return value
    # A word is a variable or a type, unless it stands as in a file of settings.
    is_setting = before[-1:] in ("", "\n") if "=" in separator else len(value) >= 8
    is_plain = value.islower() and "_" not in value
    return value if (is_setting and is_plain) or (layout == "pair" and name.isupper()) else ""


def _value_before(text: str, start: int, end: int) -> Secret | None:
    """The value in `{"value": ..., "name": "PASSWORD"}`."""
    if re.search(r"(?i:name|key)\W{2,8}$", text[max(start - 12, 0) : start]):
        pair = re.compile(_VALUE_FIRST).search(text, max(start - 400, 0), start)
        if (
            pair
            and "\n-" not in pair[0].replace(" ", "")
            and is_named_secret(text[start:end], pair[1])
        ):
            return Secret(text[start:end], *pair.span(1))
    return None


def _surely_names_a_secret(name: str) -> bool:
    return kind_of_name(name) in (NameKind.PASSWORD, NameKind.TOKEN)


def _in_columns(text: str, name_start: int) -> tuple[int, list[Secret]]:
    """If the name heads a column of a table: where that ends, and the credentials in it."""
    end, rows = table_at(text, name_start)
    found = []
    for heading, *cells in zip(*rows, strict=True):
        name = text[heading]
        for cell in cells if _surely_names_a_secret(name) else ():
            if looks_made_up(text[cell]) and is_named_secret(name, text[cell]):
                found.append(Secret(name, cell.start, cell.stop))
    return end, found
