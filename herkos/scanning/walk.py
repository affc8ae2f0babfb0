"""Finding the agent files under a folder."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from herkos.scanning.file_types import (
    FOLDERS,
    IN_A_PLUGIN,
    IN_A_SKILL,
    NAME_ENDINGS,
    NAMES,
    PLUGIN_MARKS,
    FileType,
    type_of,
)

DEPENDENCY_FOLDERS = {
    *(".git", ".hg", ".svn", "node_modules", "bower_components", ".yarn", ".pnpm-store", "vendor"),
    *(".venv", "venv", "site-packages", ".tox", ".nox", "__pycache__", "Pods", ".gradle"),
    *(".terraform", ".dart_tool", ".bundle", ".next"),
}
# Directly under these, a folder is a skill or a group of commands, whatever it is called.
_HOLD_ANY_NAME = {"skills", "commands", "agents", "rules"}


class Walk:
    """Links are followed only to places under `root`."""

    def __init__(self, root: str, is_excluded: Callable[[str], bool]) -> None:
        self.root = root
        self.is_excluded = is_excluded
        self.links_out: list[str] = []
        self.unreadable: list[str] = []
        self._real_root = os.path.join(os.path.realpath(root), "")
        self._followed: set[tuple[str, str]] = set()

    def files(self) -> Iterator[tuple[str, FileType]]:
        above = os.path.abspath(self.root).replace(os.sep, "/").rstrip("/") + "/"
        is_marked = any(map(FOLDERS.fullmatch, above.split("/")[-4:]))
        pending = [_Folder(self.root, above, is_marked)]
        while pending:
            folder = pending.pop()
            entries = self._entries(folder.path)
            if any(entry.name in PLUGIN_MARKS for entry in entries):
                folder = folder._replace(plugin=folder.spelled)
            # A repository that is one skill has its own docs and scripts at the top as well.
            if folder.path != self.root and any(entry.name == "SKILL.md" for entry in entries):
                folder = folder._replace(is_marked=True, is_skill=True)
            inner: list[_Folder] = []
            for entry in entries:
                if _is_folder(entry):
                    inner += self._enter(folder, entry)
                elif folder.is_marked or _has_telling_name(entry.name):
                    file_type = folder.type_of(entry.name)
                    if file_type and self.admits(entry.path):
                        yield os.path.normpath(entry.path), file_type
            pending += reversed(inner)

    def admits(self, path: str) -> bool:
        """Whether this is an ordinary file that belongs to the scan."""
        return os.path.isfile(path) and not self.is_excluded(path) and self._stays_inside(path)

    def _entries(self, path: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(path) as entries:
                return sorted(entries, key=lambda entry: entry.name)
        except OSError as error:
            self.unreadable.append(f"cannot read {path}: {error.strerror}; check its permissions")
            return []

    def _enter(self, folder: "_Folder", entry: os.DirEntry[str]) -> Iterator["_Folder"]:
        name = entry.name
        if name in DEPENDENCY_FOLDERS and os.path.basename(folder.path) not in _HOLD_ANY_NAME:
            return
        is_marked = folder.is_marked or FOLDERS.fullmatch(name) is not None
        if entry.is_symlink():
            # Its target is walked anyway, but the name of the link can make agent files of it.
            link = name, os.path.realpath(entry.path)
            if not is_marked or link in self._followed or not self._stays_inside(entry.path):
                return
            self._followed.add(link)
        if not self.is_excluded(os.path.join(entry.path, "")):
            yield folder._replace(
                path=entry.path, spelled=f"{folder.spelled}{name}/", is_marked=is_marked
            )

    def _stays_inside(self, path: str) -> bool:
        is_inside = os.path.join(os.path.realpath(path), "").startswith(self._real_root)
        if not is_inside:
            self.links_out.append(os.path.normpath(path))
        return is_inside


class _Folder(NamedTuple):
    path: str
    spelled: str  # Absolute, with forward slashes, and one at the end.
    is_marked: bool  # It is, or is under, a folder in which any name may be of interest.
    plugin: str | None = None  # The plugin that it is in, spelled likewise.
    is_skill: bool = False  # It is, or is under, a skill's folder.

    def type_of(self, name: str) -> FileType | None:
        path = self.spelled + name
        if self.plugin and IN_A_PLUGIN.fullmatch(path, len(self.plugin)):
            return FileType.INSTRUCTIONS
        of_skill = IN_A_SKILL.get(os.path.splitext(name)[1]) if self.is_skill else None
        return of_skill if of_skill and not _has_telling_name(name) else type_of(path) or of_skill


def _has_telling_name(name: str) -> bool:
    return name.lower().endswith(NAME_ENDINGS) and NAMES.fullmatch(name) is not None


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link that leads to itself.
        return False
