"""Which of the repository's files an import names, in any language."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from index.parsing.languages import PYTHON, C, Family, language_of

# A file of this name stands for its folder.
_FOLDER_FILES = ("__init__", "index", "mod", "lib")
_ALIAS_PREFIX = re.compile(r"^(?:[@~#]|crate|self|super(?:/super)*)(?:/|$)")


class ModuleMap:
    """Modules are kept as paths that start with the root's name, since imports often do."""

    def __init__(self, paths: Iterable[str], root_name: str, family: Family) -> None:
        self._root = f"/{root_name}/"
        self._family = family
        self._files: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            module = self._root + self._without_extension(path)
            folder, _, name = module.rpartition("/")
            if not family.imports_folders:
                self._files[module].append(path)
            if family.imports_folders or name in _FOLDER_FILES:
                self._files[folder].append(path)
        self._by_last_name: defaultdict[str, list[str]] = defaultdict(list)
        for module in self._files:
            self._by_last_name[module.rpartition("/")[2]].append(module)

    def files(self, module: str, importer: str) -> list[str]:
        if self._family is not PYTHON:
            module = self._without_extension(module)
        beside = posixpath.normpath(f"{self._root}{posixpath.dirname(importer)}/{module}")
        if module.startswith(".") or (self._family.imports_beside and beside in self._files):
            return self._files.get(beside, [])
        wanted = "/" + _ALIAS_PREFIX.sub("", module)
        namesakes = self._by_last_name.get(wanted.rpartition("/")[2], [])
        matches = [known for known in namesakes if self._is_named(known, wanted)]
        best = min(matches, key=lambda known: _distance(known, wanted, beside), default=None)
        return self._files[best] if best else []

    def _without_extension(self, path: str) -> str:
        return path.rpartition(".")[0] if language_of(path) and self._family is not C else path

    def _is_named(self, known: str, wanted: str) -> bool:
        if self._family is PYTHON:
            # `import json` does not mean the `json.py` inside some package.
            is_in_package = f"{known.removesuffix(wanted)}/__init__" in self._files
            return known.endswith(wanted) and not is_in_package
        if not self._family.imports_by_path or known.endswith(wanted):
            return True
        # A Go import starts with the module's own name, which is no folder here.
        return wanted.endswith(known[len(self._root) - 1 :])


def _distance(known: str, wanted: str, beside: str) -> tuple[int, int, int, str]:
    shared_ending = posixpath.commonprefix([known[::-1], wanted[::-1]]).count("/")
    shared_start = posixpath.commonpath([known, beside]).count("/")
    return -shared_ending, -shared_start, known.count("/"), known
