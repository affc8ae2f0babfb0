"""The project that an agent works on: its folder, its remotes, its packages and its secrets."""

import glob
import os
import posixpath
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum, auto
from fnmatch import translate
from functools import lru_cache
from itertools import groupby, islice
from urllib.parse import unquote

from broker.guard.limits import MAX_FILE_BYTES, MAX_FOLDERS_SEARCHED, SEARCH_SECONDS
from broker.guard.memory.results import secret_pieces
from broker.guard.words import listed
from broker.policy.action.action import absolute
from scanner.detect.addresses import repository_of
from scanner.detect.files import is_secret_file

_TEMPORARY = r"(?i)(?:\w:|/private)?(?:/tmp|/var/tmp|/var/folders|/dev/shm)/|.*/Local/Temp/"
_SYSTEM = (
    r"(?i)/(?:usr|opt|lib\w*|s?bin|nix|snap|System|Applications)/|\w:/(?:Program Files|Windows)"
)
# Where clients keep an agent's plans and scratch files.
_AGENTS_OWN = r"/\.\w+/(?:plans|todos|tasks|tmp|session-state)/|/tool-results/"
_MAY_BE_SECRET = re.compile(r"(?i)env|secret|cred|key|pass|token|vars|account|rc$|\.pem|^id_|state")


class Place(Enum):
    """Where a file lies."""

    PROJECT = auto()
    SCRATCH = auto()  # A temporary folder, or the agent's own.
    DEPENDENCY = auto()  # An installed package or program.
    OTHER_CLONE = auto()  # Of another project.
    ELSEWHERE = auto()


class Project:
    def __init__(self, folder: str, home: str) -> None:
        self.home = home
        self._git = _git_folder(folder)
        self.root = self._git[0] or folder
        # An agent that is started in the home folder does not make a project of all that it holds.
        is_too_wide = not self.root or is_under(home, self.root)
        self._roots = set() if is_too_wide else {self.root, real_path(self.root)}
        self._searched: tuple[float, object, list[str]] = (0, None, [])
        self._pieces: dict[tuple[str, object], set[bytes]] = {}

    def place_of(self, path: str) -> Place:
        """A path that is not absolute is unknown, or in a hosted repository."""
        if not os.path.isabs(path) and not path.startswith("/"):
            return Place.PROJECT
        root = next((root for root in self._roots if is_under(path, root)), "")
        folders = path.removeprefix(root or self.home).split("/")[:-1]
        installed = listed("names", "dependencies" if root else "installed")
        if not (installed | listed("names", "dependencies")).isdisjoint(folders):
            return Place.DEPENDENCY
        if root or self._is_a_checkout(path):
            return Place.PROJECT
        if self._is_temporary(path) or re.search(_AGENTS_OWN, path):
            return Place.SCRATCH
        if re.match(_SYSTEM, path):
            return Place.DEPENDENCY
        top = _git_folder(os.path.dirname(path))[0]
        return Place.OTHER_CLONE if top and not is_under(self.home, top) else Place.ELSEWHERE

    def holds(self, path: str) -> bool:
        return any(is_under(path, root) for root in self._roots)

    def is_of_the_machine(self, path: str) -> bool:
        """Whether it is among the settings of the user or the system, and not of a project."""
        if self.place_of(path) is Place.PROJECT or self.holds(path) or "/memory/" in path:
            return False
        if not is_under(path, self.home):
            return self.place_of(path) is not Place.OTHER_CLONE
        top = path.removeprefix(f"{self.home}/").partition("/")[0]
        return top.startswith(".") or top in listed("names", "home-settings")

    def keeps_settings_in(self, path: str) -> bool:
        """Whether it is in the folder that the project's own program has in the home."""
        starts = (f"{self.home}/.", f"{self.home}/.config/")
        return any(is_under(path, start + name) for name in self.names() for start in starts)

    def is_rebuilt(self, path: str) -> bool:
        """Whether a build or a cache makes it again. Outside the home, only its own name tells."""
        below = (
            path.removeprefix(self.home) if is_under(path, self.home) else os.path.basename(path)
        )
        return not listed("names", "rebuilt").isdisjoint(below.split("/"))

    def short(self, path: str) -> str:
        """A path as its user would write it."""
        if self.holds(path) and path != self.root:
            return path.removeprefix(f"{self.root}/")
        return f"~{path.removeprefix(self.home)}" if path.startswith(f"{self.home}/") else path

    def remotes(self) -> list[str]:
        """The addresses of its git remotes."""
        return _remotes(self._git[1])

    def repositories(self) -> set[str]:
        """Those of its remotes, as OWNER/NAME."""
        return set(filter(None, map(repository_of, self.remotes())))

    def owners(self) -> set[str]:
        return {each.partition("/")[0] for each in self.repositories()}

    def names(self) -> set[str]:
        """What its repositories are called, without their owners."""
        return {each.partition("/")[2] for each in self.repositories()}

    def declares(self, package: str) -> bool:
        """Whether it already uses the package, or its instructions for agents name it."""
        if os.path.lexists(f"{self.root}/node_modules/.bin/{package}"):
            return True
        name = re.compile(rf"(?i)(?<![\w.-]){re.escape(package)}(?![\w-])")
        files = [*listed("names", "manifests"), "AGENTS.md", "CLAUDE.md", "GEMINI.md"]
        files += glob.glob(".github/workflows/*", root_dir=self.root or None)
        return any(name.search(file_text(f"{self.root}/{file}")) for file in files)

    def secrets_files(self) -> list[str]:
        """Those near its top. They are looked for again as time goes by."""
        until, stamp, found = self._searched
        if self.root and (time.monotonic() > until or _stamp(self.root) != stamp):
            found = list(self._search())
            self._searched = time.monotonic() + SEARCH_SECONDS, _stamp(self.root), found
        return found

    def secret_pieces(self) -> set[bytes]:
        """Telling parts of each secret that its secrets files hold, or have held."""
        for path in self.secrets_files():
            if (version := (path, _stamp(path))) not in self._pieces:
                self._pieces[version] = secret_pieces(file_text(path), is_stored=True)
        return set().union(*list(self._pieces.values()))

    def keeps_out_of_git(self, path: str) -> bool:
        """Whether git ignores this file of the project, though no build makes it."""
        is_built = not listed("names", "rebuilt").isdisjoint(
            path.removeprefix(self.root).split("/")
        )
        return self.holds(path) and not is_built and self._is_ignored(path)

    def would_commit(self, path: str) -> bool:
        """Whether `git add` of a folder would take this file for the first time."""
        if not os.path.exists(f"{self.root}/.gitignore"):
            return False  # The user's global rules may well cover it.
        is_tracked = path.removeprefix(f"{self.root}/") in file_text(f"{self._git[1]}/index")
        return not is_tracked and not self._is_ignored(path)

    def _is_ignored(self, path: str) -> bool:
        relative, is_ignored = path.removeprefix(f"{self.root}/"), False
        names = {*folders_of(relative), *relative.split("/")}
        files = [f"{self._git[1]}/info/exclude", f"{self.root}/.gitignore"]
        for file in dict.fromkeys([*files, f"{os.path.dirname(path)}/.gitignore"]):
            for pattern, ignores in _ignore_rules(file, _stamp(file)):
                is_ignored = ignores if any(map(pattern.match, names)) else is_ignored
        return is_ignored

    def _is_a_checkout(self, path: str) -> bool:
        """Whether it lies in another worktree or clone of the project."""
        named = re.search(r"/([^/]*?)[._-]*worktrees/[^/]+/", f"{path}/")
        if named and (named[1].lower() in self.names() or "/." in path[: named.end()]):
            return True
        common = _git_folder(os.path.dirname(path))[1]
        return bool(common) and not set(self.remotes()).isdisjoint(_remotes(common))

    def _is_temporary(self, path: str) -> bool:
        """A home or a project that lies in a temporary folder keeps its neighbours."""
        temporary = re.match(_TEMPORARY, f"{path}/")
        if not temporary:
            return False
        top = temporary[0] + path[temporary.end() :].partition("/")[0]
        return top == temporary[0] or not (is_under(self.home, top) or is_under(self.root, top))

    def _search(self) -> Iterator[str]:
        skipped = listed("names", "dependencies") | listed("names", "rebuilt") | {".git"}
        folders = [self.root]
        for folder in islice(folders, MAX_FOLDERS_SEARCHED if self._roots else 1):
            with suppress(OSError):
                entries = list(os.scandir(folder))
                inner = {each.name for each in entries if each.is_dir(follow_symlinks=False)}
                folders += (f"{folder}/{name}" for name in sorted(inner - skipped))
                names = filter(_MAY_BE_SECRET.search, (each.name for each in entries))
                paths = (f"{folder}/{name}" for name in names if name not in inner)
                yield from filter(is_secret_file, paths)


def project_at(folder: str) -> Project:
    """The project that holds the folder: its git clone, or else the folder itself."""
    return _project(folder, os.path.expanduser("~"))


@lru_cache(maxsize=64)
def _project(folder: str, home: str) -> Project:
    return Project(folder and absolute(folder, ""), absolute(home, ""))


def is_under(path: str, folder: str) -> bool:
    """Whether the path is the folder or lies in it. Both have forward slashes."""
    path, folder = (path.lower(), folder.lower()) if os.name == "nt" else (path, folder)
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def files_under(folder: str, files: Iterable[str]) -> list[str]:
    return [path for path in files if is_under(path, folder)]


def folders_of(path: str) -> list[str]:
    """The path, and each folder above it."""
    found = [path]
    while (folder := posixpath.dirname(found[-1])) not in (found[-1], "", "/"):
        found.append(folder)
    return found


def real_path(path: str) -> str:
    """With links followed, if it is an absolute path on a local drive."""
    with suppress(ValueError, OSError):
        if os.path.isabs(path) and not path.startswith("//"):
            return os.path.realpath(path).replace(os.sep, "/")
    return path


def meanings_of(paths: Iterable[str]) -> list[str]:
    """Each path as it is written, with its links followed, and as a URL would spell it."""
    return list(
        dict.fromkeys(it for path in paths for it in (path, real_path(path), unquote(path)))
    )


def has_content(path: str) -> bool:
    with suppress(OSError):  # It may be gone between the two looks.
        return os.path.isfile(path) and os.path.getsize(path) > 0
    return False


def file_text(path: str) -> str:
    """The start of a regular file, or nothing."""
    with suppress(OSError, ValueError):
        if not path.startswith("//") and os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(MAX_FILE_BYTES).decode("utf-8-sig", "replace")
    return ""


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size


def _remotes(git_folder: str) -> list[str]:
    config = file_text(f"{git_folder}/config") if git_folder else ""
    return re.findall(r"(?m)^\s*(?:push)?url\s*=\s*(\S+)", config)


@lru_cache(maxsize=64)
def _ignore_rules(file: str, version: object) -> list[tuple[re.Pattern[str], bool]]:
    """Each run of like rules in a .gitignore as one pattern, and whether that ignores."""
    lines = filter(None, map(str.strip, file_text(file).splitlines()))
    runs = groupby((line for line in lines if line[0] != "#"), lambda line: line[0] != "!")
    return [
        (
            re.compile(
                "|".join(translate(each.lstrip("!").removeprefix("**/").strip("/")) for each in run)
            ),
            ignores,
        )
        for ignores, run in runs
    ]


def _git_folder(folder: str) -> tuple[str, str]:
    """The top of the clone or worktree that holds the folder, and where its config is."""
    if folder.startswith("//"):  # Even a look at a stranger's share would sign in to it.
        return "", ""
    while folder and not os.path.exists(f"{folder}/.git"):
        if folder == (folder := os.path.dirname(folder)):
            return "", ""
    linked = re.match(r"gitdir: (.+?)(?:/worktrees/[^/]+)?\s*$", file_text(f"{folder}/.git"))
    return folder, folder and absolute(linked[1] if linked else ".git", folder)
