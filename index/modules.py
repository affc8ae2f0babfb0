"""Which of the repository's files an import names, in any language."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from index.languages import PYTHON, Family, language_of

# A file of this name stands for its folder.
_FOLDER_FILES = ("__init__", "index", "mod", "lib")
_ALIAS_PREFIX = re.compile(r"^(?:[@~#]|crate|self|super(?:/super)*)(?:/|$)")


class Modules:
    def __init__(self, paths: Iterable[str], root_name: str, family: Family) -> None:
        """Modules are kept as paths that start with the root's name, since imports often do."""
        self._root = f"/{root_name}/"
        self._files: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            folder, name = posixpath.split(stem := self._root + path.rpartition(".")[0])
            self._files[stem].append(path)
            if name in _FOLDER_FILES or family.imports_folders:
                self._files[folder].append(path)
        self._by_last_name: defaultdict[str, list[str]] = defaultdict(list)
        for module in self._files:
            self._by_last_name[module.rpartition("/")[2]].append(module)
        self._family = family

    def files(self, module: str, importer: str) -> list[str]:
        if language_of(module) and not self._family.imports_folders:
            module = module.rpartition(".")[0]
        beside = posixpath.normpath(f"{self._root}{posixpath.dirname(importer)}/{module}")
        if module.startswith(".") or (self._family.imports_beside and beside in self._files):
            return self._files.get(beside, [])
        wanted = "/" + _ALIAS_PREFIX.sub("", module)
        matches = [
            known
            for known in self._by_last_name.get(wanted.rpartition("/")[2], [])
            if self._is_named(known, wanted)
        ]
        nearest = min(matches, key=lambda known: _distance(known, beside), default=None)
        return self._files[nearest] if nearest else []

    def _is_named(self, known: str, wanted: str) -> bool:
        if not known.endswith(wanted):
            # A Go import, or a PHP namespace, starts with names that are not folders here.
            return self._family is not PYTHON and wanted.endswith("/" + known[len(self._root) :])
        # `import json` does not mean the `json.py` inside some package.
        parent = known.removesuffix(wanted)
        return self._family is not PYTHON or f"{parent}/__init__" not in self._files


def _distance(known: str, beside: str) -> tuple[int, int, str]:
    return -posixpath.commonpath([known, beside]).count("/"), known.count("/"), known
