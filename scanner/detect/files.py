"""What a file is, told from its path by the table in files.toml. Nothing here reads the disk."""

import os
import posixpath
import re
from collections.abc import Iterator
from enum import StrEnum
from functools import cache, lru_cache
from typing import Any

from scanner.detect.tables import load_table


class Tag(StrEnum):
    SECRET = "secret"
    AGENT_CONFIG = "agent-config"
    HOOK_SETTINGS = "hook-settings"
    INSTRUCTIONS = "instructions"
    RUNS_LATER = "runs-later"


class FileType(StrEnum):
    """How a scan reads a file. The first three are JSON, TOML or YAML."""

    CONFIG = "config"  # A client's own settings or servers.
    SHARED = "shared"  # Other programs use it too, so it counts only for what it turns out to hold.
    CONTAINER = "container"  # Its servers count, and what it runs outside the container.
    VARIABLES = "variables"  # Variables that a client loads.
    COMMAND_RULES = "command-rules"  # The commands that Codex may run outside its sandbox.
    SCRIPT = "script"  # A shell script that a hook or a skill runs.
    INSTRUCTIONS = "instructions"  # A rules file, skill, command or subagent.
    REFERENCE = "reference"  # A document that comes with a skill.
    ANSWERER = "answerer"  # Any program that a hook runs when the user is asked something.


# Each glob after a text that every path which matches it must hold.
_Globs = list[tuple[str, str]]

_MAX_PATH, _MAX_NAME = 4096, 255
_APP = "{.config,Library/Application Support,AppData/Roaming,AppData/Local}/"
_GLOB_PART = r"\*\*|\[[^]]+\]|."
_NOT_LITERAL = r"\{.*\}|<\w+>|\[.*?\]|\*|APP/|/$"
_WILDCARDS = {"**": ".+", "*": "[^/]*", "{": "(?:", ",": "|", "}": ")"}
# How a shell spells the home folder and the folders for settings, and where homes usually are.
_HOME = (
    r"(?:~[\w.-]*|\$\{?home\}?|\$env:(?:userprofile|home)|%userprofile%|/root|/var/root"
    r"|(?:/mnt/\w|/\w)?/(?:home|users)/(?!linuxbrew/)[^/]+)(?=/|$)"
)
_SETTINGS = r"(?:\$\{?xdg_config_home\}?|\$env:(?:local)?appdata|%(?:local)?appdata%)(?=/|$)"
# An agent's worktrees are projects, and its plans and scratch files are no settings.
_WORKPLACE = (
    r"^.*/\.(?:(?!git/)\w+/worktrees|(?:claude|cursor)/plans|gemini/tmp|copilot/session-state)/"
)
_USER_SETTINGS = (
    r"~/(?:\.(?!cache/)[^/]+|appdata/roaming"
    r"|library/(?!caches/|logs/|mobile documents/|cloudstorage/|developer/.*deriveddata/)[^/]+)/"
)
# What editors, browsers, file managers and people add to the name of a copy, one at a time.
_COPY_MARKS = (
    r"^(?:\.?#|copy of )|[~#]$|\.~\d+~$|\.(?:tmp|txt|crdownload|part|download|rej|gz)$"
    r"|___jb_\w+$|\.(?:dpkg-\w+|rpm(?:save|new|orig))$"
    r"|(?:\.sync-conflict-[\w-]+|_(?:local|remote|base)_\d+|のコピー)(?=(?:\.\w+)?$)"
    r"|(?<=[^.])(?:[ ._-]+(?:copy|[ck]opie|c[oó]pia|копия|副本|ba?kp?|backup|old|orig|save|new)\d*"
    r"|[ ._-]\d[\d_-]*"
    r"| ?\([^()]*\))(?=(?:\.\w+)?$)"
)
_SWAP_FILE = r"\.?(.+)\.(?:sw[a-p]|un~|kate-swp)"
_MAX_COPY_MARKS = 4


def tags_of(path: str) -> frozenset[Tag]:
    """All that the path is. It may be relative, use either slash, or start with `~` or `$HOME`."""
    return frozenset(tag for tag in Tag if has_tag(path, tag))


def has_tag(path: str, tag: Tag) -> bool:
    return _has_tag(_plain(path), tag)


@lru_cache(maxsize=1024)  # Several rules ask about each path of a call.
def _has_tag(plain: str, tag: Tag) -> bool:
    if tag is Tag.SECRET:
        return any(_matches(original, "tags", tag) for original in _originals(plain))
    return _matches(re.sub(_WORKPLACE, "./", plain), "tags", tag)


def is_secret_file(path: str) -> bool:
    """Whether the path is that of a file of credentials, or of a copy of one."""
    return has_tag(path, Tag.SECRET)


def acts_later(path: str, folder: str = "") -> bool:
    """Whether what is written to the path will later run, or configure or instruct an agent.

    The settings of any program in the user's home count, unless the working `folder` is among them.
    """
    if any(has_tag(path, tag) for tag in (Tag.RUNS_LATER, Tag.AGENT_CONFIG, Tag.INSTRUCTIONS)):
        return True
    settings = re.match(_USER_SETTINGS, re.sub(_WORKPLACE, "./", _plain(path)) + "/")
    return settings is not None and not f"{_plain(folder)}/".startswith(settings[0])


def read_as(path: str) -> FileType | None:
    """How a scan reads the file, or None if it gives an agent no power."""
    plain = _plain(path)
    return next((kind for kind in FileType if _matches(plain, "read_as", kind)), None)


def folder_word(name: str) -> str:
    """A folder's name if it can change how a scan reads the files below it, and otherwise ""."""
    word = re.sub(r"^rules-.*", "rules-", name.lower())
    return word if word.removeprefix(".") in _words() else ""


@cache
def _words() -> frozenset[str]:
    globs = (_expression(glob) for row in _rows() if "read_as" in row for glob in row["paths"])
    return frozenset(re.findall(r"[a-z-]+", " ".join(globs).replace("\\-", "-")))


def secret_places() -> Iterator[str]:
    """The files and folders that hold secrets by their place, as the table spells them."""
    for row in _rows():
        if Tag.SECRET in row["tags"]:
            places = (path for path in row["paths"] if "/" in path and "*" not in path)
            yield from (place.rstrip("/") for place in places)


def _plain(path: str) -> str:
    """The path in lower case and with forward slashes, starting with `/`, `~/` or `./`."""
    # Windows reads `a.` and `a::$DATA` as `a`.
    path = path[-_MAX_PATH:].replace("\\", "/").lower().partition("::")[0]
    path = posixpath.normpath(re.sub(r"(?<=[^./ ])[. ]+(?=/|$)", "", path))
    path = re.sub("^/system/volumes/data(?=/)", "", path)
    path = re.sub(r"^(?://[?.]/)?[a-z]:(?=/)|^/private(?=/(?:etc|var|tmp)/)|^/(?=/)", "", path)
    if not path.startswith(("/", "~", "$", "%")):
        return f"./{path}"
    for pattern, short in _own_folders(os.path.expanduser("~"), os.environ.get("XDG_CONFIG_HOME")):
        if found := pattern.match(path):
            return short + path[found.end() :]
    return path if path.startswith("/") else f"./{path}"


@lru_cache(maxsize=1)
def _own_folders(home: str, settings: str | None) -> list[tuple[re.Pattern[str], str]]:
    """Patterns for the start of a path, each with how the table spells that folder."""

    def starts(folder: str | None, spellings: str) -> re.Pattern[str]:
        names = {folder, os.path.realpath(folder)} if folder else set()
        plain = (re.sub(r"^[a-z]:|^/private|/$", "", n.replace("\\", "/").lower()) for n in names)
        return re.compile("|".join([*(f"{re.escape(n)}(?=/|$)" for n in plain if n), spellings]))

    return [(starts(settings, _SETTINGS), "~/.config"), (starts(home, _HOME), "~")]


def _originals(path: str) -> Iterator[str]:
    """The path itself, then each file that it may be a copy of."""
    folder, _, name = path.rpartition("/")
    name = name[-_MAX_NAME:]
    if swapped := re.fullmatch(_SWAP_FILE, name):
        yield f"{folder}/.{swapped[1]}"
        name = swapped[1]
    for _ in range(1 + _MAX_COPY_MARKS):
        yield f"{folder}/{name}"
        name, marks = re.subn(_COPY_MARKS, "", name, count=1)
        if not marks:
            break


def _matches(path: str, key: str, value: str) -> bool:
    """Whether the path is that of a row whose `key` has the value."""
    return any(
        _matches_any(path, paths) and not _matches_any(path, unless)
        for paths, unless in _globs_of_rows(key, value)
    )


def _matches_any(path: str, globs: _Globs) -> bool:
    # Most globs are never compiled, which would take longer than a whole scan of a config.
    return any(_compiled(glob).search(path) for literal, glob in globs if literal in path)


@cache
def _globs_of_rows(key: str, value: str) -> list[tuple[_Globs, _Globs]]:
    rows = (row for row in _rows() if value in (row["tags"] if key == "tags" else [row.get(key)]))
    return [(_with_literals(row["paths"]), _with_literals(row.get("unless", []))) for row in rows]


def _with_literals(globs: list[str]) -> _Globs:
    literals = (max(re.split(_NOT_LITERAL, glob), key=len).lower() for glob in globs)
    return list(zip(literals, globs, strict=True))


@cache
def _compiled(glob: str) -> re.Pattern[str]:
    start = "^" if glob.startswith(("/", "~/")) else "/"
    return re.compile(f"{start}{_expression(glob)}$", re.DOTALL)


def _expression(glob: str) -> str:
    glob = glob.replace("APP/", _APP)
    for name, words in load_table("files.toml")["choices"].items():
        glob = glob.replace(f"<{name}>", "{" + ",".join(words.split()) + "}")
    parts = re.findall(_GLOB_PART, glob.lower())
    expression = "".join(
        part if part[0] == "[" else _WILDCARDS.get(part) or re.escape(part) for part in parts
    )
    return expression.removesuffix("/") + "(?:/.*)?" if glob.endswith("/") else expression


def _rows() -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = load_table("files.toml")["files"]
    return rows
