"""Rules on the values of named arguments."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from urllib.parse import unquote

from broker.policy.bounds import Bound
from broker.policy.rule import Deny, Rule, Stage, Subject
from broker.policy.rules.names import matches_loosely
from broker.protocol.strict_json import fold_key

_MAX_PATH = 4096
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_PARENT_STEP = re.compile(r"(?:^|[/\\])\.\.(?:$|[/\\])")


class _ArgumentRule(Rule):
    """Bounds with the same tool and argument are alternatives; all others must each hold."""

    stage = Stage.ARGUMENTS
    requirement: str

    def __init__(self, bounds: Iterable[Bound]) -> None:
        self._limits: dict[tuple[str, str], list[str]] = {}
        for bound in bounds:
            self._limits.setdefault((bound.tool, bound.argument), []).append(bound.limit)

    def accepts(self, value: str, argument: str, limits: list[str]) -> bool:
        raise NotImplementedError

    def check(self, subject: Subject) -> Deny | None:
        problem = self._problem(subject)
        return Deny(problem) if problem else None

    def _problem(self, subject: Subject) -> str | None:
        arguments = {} if subject.arguments is None else subject.arguments
        if not isinstance(arguments, dict):
            return "the arguments must be an object"
        for (tool, argument), limits in self._limits.items():
            if tool and not matches_loosely(subject.tool, [tool]):
                continue
            requirement = f"{argument} must {self.requirement} {' or '.join(limits)}"
            # Left out, the argument takes the server's default, which no one has checked.
            if tool and arguments.get(argument, []) == []:
                return f"{argument} must be given; {requirement}"
            for value in _values_named(_loose_name(argument), arguments):
                is_text = isinstance(value, str) and not _CONTROL.search(value)
                if not is_text or not self.accepts(str(value), argument, limits):
                    return requirement
        return None


def _loose_name(key: str) -> str:
    return fold_key(key).replace("_", "").replace("-", "")


def _values_named(name: str, value: object) -> Iterator[object]:
    """Every value, or element of a list, under that key at any depth and in any spelling."""
    if isinstance(value, list):
        for element in value:
            yield from _values_named(name, element)
    elif isinstance(value, dict):
        for key, member in value.items():
            if _loose_name(key) == name:
                yield from member if isinstance(member, list) else [member]
            else:
                yield from _values_named(name, _unpacked(member))


def _unpacked(value: object) -> object:
    """The Python SDK's servers parse a string that holds a JSON list or object."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return json.loads(value)
        except json.JSONDecodeError:
            pass
    return value


class ArgMatch(_ArgumentRule):
    name = "arg-match"
    requirement = "be one line of text, without a .. step, that matches"

    def accepts(self, value: str, argument: str, limits: list[str]) -> bool:
        if _unpacked(value) is not value or _PARENT_STEP.search(unquote(value)):
            return False
        return any(fnmatchcase(value, glob) for glob in limits)


class ArgUnder(_ArgumentRule):
    name = "arg-under"
    requirement = "be an absolute path inside"

    def __init__(self, bounds: Iterable[Bound]) -> None:
        super().__init__(
            bound._replace(limit=os.path.abspath(os.path.expanduser(bound.limit)))
            for bound in bounds
        )
        # Resolved once, so that swapping a root for a link does not move it.
        roots = {root for limits in self._limits.values() for root in limits}
        self._real = {root: os.path.realpath(root) for root in roots}

    def accepts(self, value: str, argument: str, limits: list[str]) -> bool:
        # Under any other name, a server would take `file:///x` for a relative path.
        if re.search("ur[il]", argument.lower()) and re.fullmatch("file:///[^?#]*", value):
            value = value.removeprefix("file://")
        if len(value) > _MAX_PATH:
            return False
        real_roots = [self._real[root] for root in limits]
        return all(
            _is_inside(os.path.normpath(path), limits + real_roots)
            and _is_inside(_resolve(path), real_roots)
            and _is_inside(_resolve(os.path.normpath(path)), real_roots)
            for path in _spellings(value)
        )


def _spellings(path: str) -> set[str]:
    """What servers are known to make of a path before they open it."""
    return {
        path,
        path.strip().strip("'\""),
        unquote(path),
        path.replace("\\", "/"),
        os.path.expandvars(path),
        unicodedata.normalize("NFC", path),
        unicodedata.normalize("NFD", path),
    }


def _resolve(path: str) -> str:
    # Twice: at a loop of links, realpath gives up and leaves the later links unresolved.
    return os.path.realpath(os.path.realpath(path))


def _is_inside(path: str, roots: list[str]) -> bool:
    return any(path == root or path.startswith(root.rstrip("/") + "/") for root in roots)
