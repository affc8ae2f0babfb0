"""Rules on the names of tools and methods."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from broker.policy.rule import Deny, Rule, Stage, Subject
from broker.protocol.strict_json import fold_key


def matches_loosely(name: str, globs: Iterable[str]) -> bool:
    """For rules that restrict: a server may ignore case and padding, so they do too."""
    folded = fold_key(name).strip()
    return any(fnmatchcase(name, glob) or fnmatchcase(folded, fold_key(glob)) for glob in globs)


class Allowlist(Rule):
    name = "allowlist"
    stage = Stage.NAME

    def __init__(
        self,
        tools: Iterable[str],
        globs: Iterable[str] = (),
        advice: Callable[[str], str] = lambda _: "its user can allow it with --allow-tool",
    ) -> None:
        self._tools = frozenset(tools)
        self._globs = tuple(globs)
        self._advice = advice
        self.is_permissive = "*" in self._globs

    def check(self, subject: Subject) -> Deny | None:
        tool = subject.tool
        if tool in self._tools:
            return None
        if tool.isprintable() and any(fnmatchcase(tool, glob) for glob in self._globs):
            return None
        return Deny(f"the tool is not allowed; {self._advice(tool)}")


class DenyTool(Rule):
    name = "deny-tool"
    stage = Stage.NAME

    def __init__(self, globs: Iterable[str]) -> None:
        self._globs = tuple(globs)

    def check(self, subject: Subject) -> Deny | None:
        return Deny("the tool is denied") if matches_loosely(subject.tool, self._globs) else None


class DenyMethod(Rule):
    name = "deny-method"
    stage = Stage.METHOD

    def __init__(self, globs: Iterable[str]) -> None:
        self._globs = tuple(globs)

    def check(self, subject: Subject) -> Deny | None:
        denied = subject.method and matches_loosely(subject.method, self._globs)
        return Deny("the method is denied") if denied else None
