"""Keeping every path of a call inside the project that the client has open."""

import os
import re
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from broker.policy.paths.arguments import Argument, ArgumentKind, strings_in
from broker.policy.paths.readings import is_readable, path_of_uri, readings, stays_inside
from broker.policy.rule import Deny, Rewrite, Rule, SessionInfo, Stage, Subject

_URL = re.compile(r"\s*[a-z][a-z0-9+.-]+:/", re.IGNORECASE)


def root_folders(session: SessionInfo) -> list[str]:
    paths = map(path_of_uri, session.roots or ())
    return [os.path.abspath(path) for path in paths if path and os.path.isabs(path)]


class ProjectOnly(Rule):
    """`folder` is the project unless the client names roots. `bases` are the server's folders."""

    name = "project-only"
    stage = Stage.ARGUMENTS
    needs_roots = True
    insists_on_roots = True

    def __init__(self, folder: str, bases: Sequence[str]) -> None:
        self._folder = os.path.realpath(folder)
        self._bases = bases

    def check(self, subject: Subject) -> Deny | Rewrite | None:
        project = self._project(subject.session)
        start = self._folder if stays_inside(self._folder, project) else project[0]
        bases = list({*self._bases, *project, start})
        paths = [
            pair for pair in strings_in(subject.arguments, subject.definition) if pair[0].is_path
        ]
        # A working folder comes first, since the other paths start there.
        paths.sort(key=lambda pair: pair[0].kind is not ArgumentKind.WORKING_FOLDER)
        absolute: dict[Argument, str] = {}
        for argument, path in paths:
            holds_everywhere = _holds(path, bases, project)
            if not holds_everywhere and not _holds(path, [start], project):
                return _denial(argument, project)
            full = os.path.join(start, os.path.expanduser(path)) if path != "." else start
            if not holds_everywhere and not (_URL.match(path) and ".." not in path):
                if argument.is_packed or _URL.match(path) or not _holds(full, bases, project):
                    return _denial(argument, project)
                absolute[argument] = full
            if argument.kind is ArgumentKind.WORKING_FOLDER and argument is paths[0][0]:
                start = full
                bases.append(full)
        if not absolute:
            return None
        detail = "a relative path was made absolute, since the server might start it elsewhere"
        return Rewrite(_replaced(subject.arguments, absolute), detail)

    def _project(self, session: SessionInfo) -> list[str]:
        """A root is resolved once, so that swapping it for a link does not move it."""
        real = session.state.setdefault(self.name, {})
        for root in (roots := root_folders(session)):
            if root not in real:
                real[root] = os.path.realpath(root)
        return [real[root] for root in roots] or [self._folder]


def _holds(path: str, bases: Sequence[str], project: Sequence[str]) -> bool:
    return is_readable(path) and all(stays_inside(way, project) for way in readings(path, bases))


def _denial(argument: Argument, project: Sequence[str]) -> Deny:
    name = argument.name if argument.name.isidentifier() and len(argument.name) < 40 else "a path"
    return Deny(
        f"{name} must be inside the current project, {' or '.join(project)}; "
        "for anything outside it, ask the user"
    )


def _replaced(arguments: Any, values: dict[Argument, str]) -> Any:
    copy = deepcopy(arguments)
    for argument, value in values.items():
        holder = copy
        for step in argument.route[:-1]:
            holder = holder[step]
        holder[argument.route[-1]] = value
    return copy
