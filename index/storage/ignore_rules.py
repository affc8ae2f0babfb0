"""What git ignores, and which folders hold dependencies or build output."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from index.errors import IndexingError
from index.storage.repository import path_inside

# Any of these may be a package of the project's own, so they are left out only when ignored.
_BUILD_FOLDERS = {
    ".cache", ".next", ".nuxt", ".svelte-kit", ".turbo", ".yarn", "_build", "bin", "build",
    "coverage", "deps", "dist", "htmlcov", "obj", "out", "Pods", "target", "third_party", "vendor",
    "venv",
}  # fmt: skip
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")

# True if a path is ignored, False if it is taken back with `!`, None if no pattern matches.
Rules = Callable[[str], bool | None]


class IgnoreRules:
    """Learns each folder's rules as a walk enters it."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._rules: dict[str, list[tuple[str, Rules]]] = {}
        self._ignored_folders: set[str] = set()
        self.left_out: list[str] = []

    def enter(self, folder: str) -> bool:
        if not folder:
            self._rules[""] = self._load("", ".gitignore") + self._load("", ".git/info/exclude")
            return True
        is_ignored = self.ignores(folder)
        name = os.path.basename(folder[:-1])
        if (is_ignored and name in _BUILD_FOLDERS) or self._is_environment(folder):
            self.left_out.append(folder)
            return False
        if is_ignored:
            self._ignored_folders.add(folder)
        else:
            self._rules[folder] = self._load(folder, ".gitignore") + self._rules[_parent(folder)]
        return True

    def ignores(self, path: str) -> bool:
        if _parent(path) in self._ignored_folders:
            return True
        for folder, rules in self._rules[_parent(path)]:
            if (verdict := rules(path.removeprefix(folder))) is not None:
                return verdict
        return False

    def ignores_anywhere(self, path: str) -> bool:
        """As `ignores`, for a path whose folders no walk has entered."""
        folders = ["", *(path[: end + 1] for end, char in enumerate(path) if char == "/")]
        for folder in folders:
            is_known = folder in self._rules or folder in self._ignored_folders
            if not (is_known or self.enter(folder)):
                return True
        return self.ignores(path)

    def _is_environment(self, folder: str) -> bool:
        markers = (os.path.join(self._root, folder, name) for name in _ENVIRONMENT_MARKERS)
        return any(map(os.path.exists, markers))

    def _load(self, folder: str, name: str) -> list[tuple[str, Rules]]:
        path = os.path.join(self._root, folder, name)
        if not (os.path.isfile(path) and os.access(path, os.R_OK)):
            return []
        from pathspec import GitIgnoreSpec

        patterns: list[Any] = []
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            for line in file.read().splitlines():
                with suppress(ValueError):  # git, too, passes over a malformed pattern.
                    patterns += GitIgnoreSpec.from_lines([line]).patterns
        spec = GitIgnoreSpec(patterns)
        return [(folder, lambda path: spec.check_file(path).include)]


def glob_matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """For globs as a .gitignore file has them."""
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(globs).match_file
    except (ValueError, re.error) as error:
        raise IndexingError(f"a glob is malformed: {error}") from error


def keep_out_of_git(root: str, index: str) -> None:
    """Our own folder ignores itself. Anywhere else, the index is excluded in this clone alone."""
    folder, inside = os.path.dirname(index), path_inside(root, index)
    if os.path.basename(folder) == ".herkos":
        with suppress(FileExistsError), open(os.path.join(folder, ".gitignore"), "xb") as file:
            file.write(b"*\n")
    elif inside and os.path.isdir(os.path.join(root, ".git", "info")):
        pattern = b"/" + re.sub(rb"[][*?\\ ]", rb"\\\g<0>", os.fsencode(inside))
        with open(os.path.join(root, ".git", "info", "exclude"), "a+b") as exclude:
            exclude.seek(0)
            if pattern not in exclude.read().splitlines():
                exclude.write(b"\n" + pattern + b"\n")


def _parent(path: str) -> str:
    return path[: path.rfind("/", 0, -1) + 1]
