"""Rules on the names of tools and methods."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from broker.policy.rule import Rule, Stage, Subject
from broker.protocol.strict_json import fold_key


def matches_loosely(name: str, globs: Iterable[str]) -> bool:
    """For rules that restrict: a server may ignore case and padding, so they do too."""
    folded = fold_key(name).strip()
    return any(fnmatchcase(name, glob) or fnmatchcase(folded, fold_key(glob)) for glob in globs)


class Allowlist(Rule):
    name = "allowlist"
    stage = Stage.NAME

    def __init__(self, tools: Iterable[str], globs: Iterable[str] = ()) -> None:
        self._tools = frozenset(tools)
        self._globs = tuple(globs)

    def objection(self, subject: Subject) -> str | None:
        tool = subject.tool
        if tool in self._tools:
            return None
        if tool.isprintable() and any(fnmatchcase(tool, glob) for glob in self._globs):
            return None
        return "the tool is not allowed; its user can allow it with --allow-tool"


class DenyTool(Rule):
    name = "deny-tool"
    stage = Stage.NAME

    def __init__(self, globs: Iterable[str]) -> None:
        self._globs = tuple(globs)

    def objection(self, subject: Subject) -> str | None:
        return "the tool is denied" if matches_loosely(subject.tool, self._globs) else None


class DenyMethod(Rule):
    name = "deny-method"
    stage = Stage.METHOD

    def __init__(self, globs: Iterable[str]) -> None:
        self._globs = tuple(globs)

    def objection(self, subject: Subject) -> str | None:
        denied = subject.method and matches_loosely(subject.method, self._globs)
        return "the method is denied" if denied else None
