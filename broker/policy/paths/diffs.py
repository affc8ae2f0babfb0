"""Taking the text of protected files out of a diff, a log or a search."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from scanner.detect.search import searchable
from scanner.detect.tools.words import names_a_path, split_name

WITHHELD = "(herkos: this file may hold secrets, so its text is left out)"

_COLOUR = r"\x1b\[[\d;]*m"
# A line's start, past colours and `git log --graph`. After a single space comes a file's own text.
_LINE = rf"^(?! [^|/\\*_ ])(?:[|/\\*_ ]|{_COLOUR})*+"
_NAMES = rf"--- .*\n{_LINE}\+\+\+ .*\n"
_DETAIL = r"(?:old|new|deleted|similarity|dissimilarity|rename|copy|index|mode) .*\n"
# A file's part starts with git's own line, or with the two names of any unified diff.
_HEADER = (
    rf"(?m){_LINE}(?:diff --(?:git|cc|combined) .*\n(?:{_LINE}{_DETAIL})*+(?:{_LINE}{_NAMES})?"
    rf"|{_NAMES}(?={_LINE}@@))"
)
_NAMING_LINE = rf"(?m){_LINE}(?:---|\+\+\+|(?:rename|copy) (?:from|to)|diff --\w+) ([^\r\n]+)"
_NEXT_COMMIT = rf"(?m){_LINE}(?:(?:[Cc]ommit:?|From) '?[0-9a-f]{{7}}|[0-9a-f]{{7,64}}[ \x1b])"
_PLAIN_HUNKS = r"@@.*\n(?:(?:\r?\n)*+[-+ \\@].*\n?)++"
_WORD_CHANGE = r"\[-|\{\+|\x1b|\n~\n"
_JSON_STRING = r'(?<!\\)"(?:[^"\\\n]++|\\.)*+"'
_NAMES_IN_JSON = r"\+\+\+ [^\n]{0,999}\\n"  # Its line ends in an escape.
_MATCHED_FILE = r"(?m)^(?:([^:\n]{1,999}):)?([^:\n]{1,999}):"  # A revision may come first.
# The members in which forges and git servers give one file's change.
_CHANGE_KEYS = ("patch", "diff", "hunks")
_SIGNS_OF_A_CHANGE = ("+++ ", *_CHANGE_KEYS)


class DiffFilter:
    """`is_protected` gets a path as a diff names it. `is_search` is for lines like `PATH:TEXT`."""

    def __init__(self, is_protected: Callable[[str], bool], is_search: bool) -> None:
        self._ask, self._is_search = is_protected, is_search
        self._answers: dict[str, bool] = {}

    def filtered(self, value: Any) -> Any:
        """A copy of a JSON value with a notice in place of each protected file's text."""
        if isinstance(value, list):
            return list(map(self.filtered, value))
        if isinstance(value, str):
            return self._in_text(value)
        if not isinstance(value, dict):
            return value
        copy = {key: self.filtered(member) for key, member in value.items()}
        changes = [key for key in _CHANGE_KEYS if value.get(key)]
        paths = (path for key, path in value.items() if names_a_path(split_name(key)))
        if changes and any(isinstance(path, str) and self._is_protected(path) for path in paths):
            copy |= {key: WITHHELD if type(value[key]) is str else [] for key in changes}
        return copy

    def _is_protected(self, path: str) -> bool:
        if path not in self._answers:
            self._answers[path] = self._ask(path)
        return self._answers[path]

    def _in_text(self, text: str) -> str:
        whole = searchable(text)
        if not self._is_search and not any(mark in whole for mark in _SIGNS_OF_A_CHANGE):
            return text
        if text.lstrip()[:1] in ("{", "["):
            with suppress(ValueError):
                return self._in_json(text)
        if self._is_search:
            text = self._in_matches(text)
        has_names = "+++ " in whole
        if has_names and re.search(_NAMES_IN_JSON, text):
            text = "\n".join(map(self._in_literals, text.split("\n")))
        return self._in_diff(text) if has_names or "diff --" in whole else text

    def _in_json(self, text: str) -> str:
        value = json.loads(text)
        filtered = self.filtered(value)
        return text if filtered == value else json.dumps(filtered, ensure_ascii=False)

    def _in_literals(self, line: str) -> str:
        return re.sub(_JSON_STRING, self._in_literal, line) if "+++ " in line else line

    def _in_literal(self, literal: re.Match[str]) -> str:
        with suppress(ValueError):
            return self._in_json(literal[0])
        return literal[0]

    def _in_matches(self, text: str) -> str:
        """A line around a match has a dash after its file's name, where the match has a colon."""
        starts = set()
        for first, second in set(re.findall(_MATCHED_FILE, text)):
            if first and self._is_protected(first.strip('"')):
                starts.add(first)
            elif self._is_protected(second.strip('"')):
                starts.add(f"{first}:{second}" if first else second)
        if not starts:
            return text
        names = "|".join(map(re.escape, sorted(starts, key=len)))
        return re.sub(rf"(?m)^({names})[:-].*", rf"\1:{WITHHELD}", text)

    def _in_diff(self, text: str) -> str:
        headers = list(_headers(text))
        ends = [*(header.start() for header in headers), len(text)]
        pieces = [text[: ends[0]]]
        for header, end in zip(headers, ends[1:], strict=True):
            head, body = header[0], text[header.end() : end]
            if any(map(self._is_protected, _names_in(head))):
                # The ids on the index line would let `git show` print the file.
                head = re.sub(rf"(?m){_LINE}index .*\n", "", head)
                body = f"{WITHHELD}\n{body[_end_of_change(body) :]}"
            pieces += [head, body]
        return "".join(pieces)


def _headers(text: str) -> Iterator[re.Match[str]]:
    """Tried only on the lines that may start one, which is much faster than a search."""
    header, tried = re.compile(_HEADER), -1
    for mark in re.finditer("--(?: |git |cc |combined )", text):
        if mark.start() > tried:
            found = header.match(text, text.rfind("\n", 0, mark.start()) + 1)
            line_end = text.find("\n", mark.start())
            tried = found.end() - 1 if found else (line_end if line_end >= 0 else len(text))
            if found:
                yield found


def _names_in(header: str) -> set[str]:
    """Each path in a header, with and without a prefix such as `a/`."""
    lines = re.findall(_NAMING_LINE, re.sub(_COLOUR, "", header))
    parts = (part for line in lines for part in (line, *re.split(r'\t| "?\w/', line)))
    names = {part.strip('" ') for part in parts}
    return names | {name[2:] for name in names if name[1:2] == "/"}


def _end_of_change(body: str) -> int:
    """Where a file's hunks end. A diff by words has no marks, so it runs to the next commit."""
    commit = re.search(_NEXT_COMMIT, body)
    end = commit.start() if commit else len(body)
    hunks = re.match(_PLAIN_HUNKS, body)
    return hunks.end() if hunks and not re.search(_WORD_CHANGE, body[:end]) else end
