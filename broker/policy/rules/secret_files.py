"""Keeping calls away from files that hold secrets, and from those that hold the rules."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import ClassVar

from broker.limits import MAX_INLINE_RESULT
from broker.policy.action import Action, Argument, Role, Tools
from broker.policy.paths.diffs import DiffFilter
from broker.policy.paths.mounts import Mounts
from broker.policy.paths.protected import ProtectedFiles
from broker.policy.paths.readings import (
    CONTROL,
    MAX_PATH,
    can_be_resolved,
    readings,
    real_paths,
    spellings,
)
from broker.policy.rule import Decision, Deny, Rewrite, Rule, Stage, Subject, Wait
from broker.policy.rules.project import root_folders
from broker.protocol.frames import CALL, Json, as_object
from scanner.detect.tools.words import SHELL_KEYS

# Words in a tool's name that say what it does to all that a folder holds.
_MOVES = {"move", "mv", "rename", "delete", "remove", "rm", "rmdir", "link", "symlink", "chmod"}
_COPIES = {"copy", "cp", "sync", "zip", "tar", "archive", "compress", "upload", "pack"}
_SEARCHES = {"search", "grep", "ripgrep", "rg"}
_DIFFS = {"git", "grep", "diff", "commit", "pull", "pr", "merge", "change", "changed", "history"}
_DESTINATIONS = {"destination", "dest", "dst", "target", "to", "output"}
_WORD = r"""[^\s"'|&;<>()`=@,]+"""
_REVISION_AND_PATH = r"(?:[^\s:]*:)+(?!//)([^:\n]*)"  # As in git's `HEAD:.env`.
_MAX_MATCHES = 1000
_MAX_FOLDERS = 4


class DenySecretFiles(Rule):
    """`bases` are the folders at which the server may start a relative path."""

    name = "deny-secret-files"
    stage: ClassVar[Stage | None] = Stage.ARGUMENTS
    needs_roots = True

    def __init__(
        self, tools: Tools, files: ProtectedFiles, bases: Sequence[str], mounts: Mounts
    ) -> None:
        self._tools, self._files, self._bases, self._mounts = tools, files, bases, mounts

    def check(self, subject: Subject) -> Deny | None:
        action = self._tools.read(subject)
        known = [*self._bases, *root_folders(subject.session)]
        bases = list({*known, *_working_folders(action, known)})
        for argument in action.arguments:
            if argument.is_path and _is_padded(argument.text):
                return Deny(f"a path may have {MAX_PATH} characters at most")
            for path in _possible_paths(action, argument):
                # Most values are no path at all, and a look at the disk is all that they cost.
                is_word = re.fullmatch(r"[\w-]*", path) and not argument.is_path
                for way in readings(_opened(path), bases):
                    if not can_be_resolved(way, known):
                        return _denial("a device, a network share or a process's own files")
                    for here in {way, *self._mounts.here(way)}:
                        if is_word and not os.path.lexists(here):
                            continue
                        if what := self._objection(here, argument, action):
                            return _denial(what)
        return None

    def _objection(self, path: str, argument: Argument, action: Action) -> str | None:
        for match in (path, *_matches(path)):
            for way in {os.path.normpath(match), *real_paths(match)}:
                what = self._files.describe(way)
                if what or (argument.is_path and (what := self._held_in(way, argument, action))):
                    return what
        return None

    def _held_in(self, folder: str, argument: Argument, action: Action) -> str | None:
        """A folder may be listed or worked in, whatever it holds."""
        verbs = action.words
        is_destination = not _DESTINATIONS.isdisjoint(argument.key)
        if (
            is_destination
            and folder in self._bases
            and not self._files.credentials_lie_below(folder)
        ):
            return None
        if verbs & (_MOVES | _COPIES) and self._files.lie_below(folder):
            return "a folder that holds secrets, client configs or herkos's own files"
        is_search = verbs & _SEARCHES and not _searches_names(action)
        if is_search and self._files.credentials_lie_below(folder):
            return "a folder that holds the user's credentials, so search a narrower one"
        reads_all = verbs & _COPIES or (is_search and _includes_hidden(action))
        if reads_all and not is_destination and self._files.are_found_in(folder):
            return "a folder that holds a secrets file, which this call would read"
        return None


class DenySecretResources(DenySecretFiles):
    """The same for `resources/read`, which is no call."""

    stage = Stage.CONTENT

    def check(self, subject: Subject) -> Deny | None:
        if subject.method != "resources/read":
            return None
        uri = as_object(as_object(subject.body).get("params")).get("uri")
        return super().check(subject._replace(arguments={"uri": uri}))


class WithholdSecretDiffs(DenySecretFiles):
    """The same for a diff, a log or a stash, which shows files that the call did not name."""

    stage = None
    result_methods = frozenset({CALL})

    def check_result(self, subject: Subject, result: Json) -> Decision:
        withhold = partial(self._withheld, subject, result)
        return Wait(withhold) if subject.size > MAX_INLINE_RESULT else withhold()

    def _withheld(self, subject: Subject, result: Json) -> Rewrite | None:
        action = self._tools.read(subject)
        if "file" in action.words and action.words.isdisjoint(_DIFFS):
            return None  # A patch that is read as a file may be written back.
        commands = (each.text for each in action.arguments if each.role is Role.COMMAND)
        is_search = "grep" in action.words or re.search(r"grep\b|\brg\b", " ".join(commands))
        is_protected = partial(self._is_protected, action)
        filtered = DiffFilter(is_protected, bool(is_search)).filtered(result)
        return None if filtered == result else Rewrite(filtered, "a secrets file was withheld")

    def _is_protected(self, action: Action, name: str) -> bool:
        folders = _working_folders(action, self._bases) or self._bases[:1]
        ways = (os.path.join(folder, _opened(name)) for folder in folders)
        paths = (path for way in ways for path in self._mounts.here(way))
        return any(
            can_be_resolved(path, self._bases) and self._files.describe(path) for path in paths
        )


def _working_folders(action: Action, bases: Sequence[str]) -> set[str]:
    folders = [each.text for each in action.arguments if each.role is Role.FOLDER]
    return {way for text in folders[:_MAX_FOLDERS] for way in readings(_opened(text), bases)}


def _denial(what: str) -> Deny:
    return Deny(f"an argument names {what}; if it is needed, ask the user")


def _is_padded(text: str) -> bool:
    """Too long to check, yet a path once a server has tidied it. Base64 under `file` is not."""
    if len(text) <= MAX_PATH:
        return False
    return any(
        len(os.path.normpath(spelling)) <= MAX_PATH or ("/../" in spelling and "\n" not in spelling)
        for spelling in spellings(text)
    )


def _possible_paths(action: Action, argument: Argument) -> Iterator[str]:
    text = argument.text
    if argument.role is Role.COMMAND:
        yield from _paths_in_command(action, argument)
    elif len(text) > MAX_PATH or not isinstance(argument.value, str):
        return
    elif argument.is_path:
        yield text
    elif argument.key[:1] in (("file",), ("glob",), ("include",)):  # A search's file pattern.
        if not {"content", "text"} & set(argument.key):
            yield text.replace("*", "").lstrip("/")
    elif argument.role is Role.UNKNOWN and "://" not in text:
        if in_revision := re.fullmatch(_REVISION_AND_PATH, text):
            yield in_revision[1]
        elif not re.search(r"\s", text):
            yield text


def _paths_in_command(action: Action, argument: Argument) -> set[str]:
    """The files of a shell line. In other code, and where the line is unreadable, each word."""
    steps = [each.step for each in action.steps if argument.key[-1] in SHELL_KEYS]
    paths = {
        path
        for step in steps
        for path in (*step.reads, *step.writes, *step.deletes, *step.runs, *step.names)
    }
    if not steps or any(step.unreadable or not step.command for step in steps):
        paths.update(word for word in re.findall(_WORD, argument.text) if "://" not in word)
    return paths


def _opened(path: str) -> str:
    """A program in C stops at a NUL, and many trim a line's end."""
    return CONTROL.sub("", path.partition("\0")[0])[:MAX_PATH]


def _matches(path: str) -> Iterator[str]:
    """What a shell would make of a wildcard in the last name."""
    folder, name = os.path.split(path)
    if re.search(r"[*?\[]", name) and len(name) < 256:
        yield from islice(glob.iglob(os.path.join(glob.escape(folder), name)), _MAX_MATCHES)


def _searches_names(action: Action) -> bool:
    given = {each.name: each.value for each in action.arguments}
    if action.tool == "search_files":
        return given.keys() <= {"path", "pattern", "excludePatterns"}
    return given.get("searchType") == "files"


def _includes_hidden(action: Action) -> bool:
    return any("hidden" in each.key and each.value is True for each in action.arguments)
