"""Which of the repository's files an import names, in any language."""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping

from index.parsing.languages import GO, JS, PYTHON, RUST, C, Family, language_of

# A file of this name stands for its folder.
_FOLDER_FILES = ("__init__", "index", "mod", "lib")
_ALIAS_PREFIX = re.compile(r"^(?:[@~#]|\$lib|crate)(?:/|$)")
_RUST_RELATIVE = re.compile(r"(?:self|super)(?:/super)*(?=/|$)")


class ModuleMap:
    """Modules are kept as paths that start with the root's name, since imports often do."""

    def __init__(
        self, paths: Iterable[str], root_name: str, family: Family, go_modules: Mapping[str, str]
    ) -> None:
        """`go_modules` has the folder of each go.mod, by the name that it declares."""
        self._root = f"/{root_name}/"
        self._family = family
        self._go_modules = go_modules
        self._files: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            module = self._root + self._without_extension(path)
            folder, _, name = module.rpartition("/")
            if not family.imports_folders:
                self._files[module].append(path)
            if family.imports_folders or name in _FOLDER_FILES or path.endswith("/main.rs"):
                self._files[folder].append(path)
        self._by_last_name: defaultdict[str, list[str]] = defaultdict(list)
        for module in self._files:
            self._by_last_name[module.rpartition("/")[2]].append(module)

    def files(self, module: str, importer: str) -> list[str]:
        if self._family is GO and self._go_modules:
            return self._go_package(module)
        if self._family is RUST:
            return self._rust_module(module, importer)
        if self._family is not PYTHON:
            module = self._without_extension(module)
        beside = posixpath.normpath(f"{self._root}{posixpath.dirname(importer)}/{module}")
        if module.startswith(".") or (self._family.imports_beside and beside in self._files):
            return self._files.get(beside, [])
        wanted = "/" + _ALIAS_PREFIX.sub("", module)
        namesakes = self._by_last_name.get(wanted.rpartition("/")[2], [])
        matches = [known for known in namesakes if self._is_named(known, wanted, module)]
        best = min(matches, key=lambda known: _distance(known, wanted, beside), default=None)
        return self._files[best] if best else []

    def _without_extension(self, path: str) -> str:
        if self._family is C or not language_of(path):
            return path
        return path.rpartition(".")[0].removesuffix(".d")

    def _is_named(self, known: str, wanted: str, written: str) -> bool:
        if self._family is GO:
            # With no go.mod to say it, the module's own name is whatever precedes a folder of ours.
            inside = known[len(self._root) - 1 :]
            return wanted == known or (wanted != inside and wanted.endswith(inside or known))
        if not known.endswith(wanted):
            return False
        place = known.removesuffix(wanted) + "/"
        is_at_the_top = place in ("/", self._root, self._root + "src/")
        if self._family is PYTHON:
            # `import json` does not mean the `json.py` inside some package.
            is_standard = written.partition("/")[0] in sys.stdlib_module_names
            return place + "__init__" not in self._files and (is_at_the_top or not is_standard)
        # Nor does "path" mean some `utils/path.ts`.
        return self._family is not JS or "/" in written or is_at_the_top

    def _go_package(self, path: str) -> list[str]:
        ours = [name for name in self._go_modules if f"{path}/".startswith(name + "/")]
        if not ours:
            return []
        name = max(ours, key=len)
        folder = f"{self._root}{self._go_modules[name]}/{path[len(name) :]}"
        return self._files.get(posixpath.normpath(folder), [])

    def _rust_module(self, path: str, importer: str) -> list[str]:
        own = re.sub(r"(?:/(?:mod|lib|main))?\.rs$", "", self._root + importer)
        first, _, rest = path.partition("/")
        crate = own[: own.rfind("/src/") + 4] if "/src/" in own else own
        if relative := _RUST_RELATIVE.match(path):
            places = [f"{own}/{'../' * relative[0].count('super')}{path[relative.end() :]}"]
        elif first == "crate":
            places = [f"{crate}/{rest}", f"{posixpath.dirname(own)}/{rest}"]
        else:
            # A module inside this one, one named within `use crate::{...}`, or a crate beside ours.
            endings = tuple(f"/{name}/src" for name in (first, first.rpartition("_")[2]))
            sources = self._by_last_name.get("src", [])
            crates = [one for one in sources if one.replace("-", "_").endswith(endings)]
            places = [f"{own}/{path}", f"{crate}/{path}", *(f"{one}/{rest}" for one in crates)]
        found = (self._files.get(posixpath.normpath(place)) for place in places)
        return next(filter(None, found), [])


def _distance(known: str, wanted: str, beside: str) -> tuple[int, int, int, str]:
    shared_ending = posixpath.commonprefix([known[::-1], wanted[::-1]]).count("/")
    shared_start = posixpath.commonpath([known, beside]).count("/")
    return -shared_ending, -shared_start, known.count("/"), known
