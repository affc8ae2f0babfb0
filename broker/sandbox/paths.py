"""The ways that lead to a file: the names on its path, and the other mounts that show it."""

import os
from collections.abc import Iterable
from typing import NamedTuple

_MAX_SYMLINKS = 40
# The backslash goes last, so that what it uncovers is not read again.
_MOUNTINFO_ESCAPES = {"\\040": " ", "\\011": "\t", "\\012": "\n", "\\134": "\\"}


class Mount(NamedTuple):
    """The folder `root` of the file system on `device`, shown at `point`."""

    device: str
    root: str
    point: str
    kind: str


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def parse_mounts(mountinfo: str) -> list[Mount]:
    """Read the format of /proc/self/mountinfo."""
    rows = [line.split(" ") for line in mountinfo.split("\n") if line]
    return [
        Mount(row[2], _unescape(row[3]), _unescape(row[4]), row[row.index("-", 6) + 1])
        for row in rows
    ]


def components_of(path: str) -> set[str]:
    """Every folder and symlink that resolving `path` goes through, and its end, if they exist."""
    steps: set[str] = set()
    pending = [path]
    for _ in range(_MAX_SYMLINKS):
        if not pending:
            break
        folder = "/"
        for name in pending.pop().split("/"):
            step = os.path.normpath(os.path.join(folder, name))
            if os.path.islink(step):
                pending.append(os.path.join(folder, os.readlink(step)))
            steps.add(step)
            folder = os.path.realpath(step)
    return {step for step in steps if step != "/" and os.path.lexists(step)}


def mount_aliases(paths: Iterable[str], mounts: list[Mount]) -> set[str]:
    """Every place where the mounts show one of these paths, or something inside one."""
    places = set()
    for path in map(os.path.realpath, paths):
        places.add(path)
        for home in (mount for mount in mounts if is_within(path, mount.point)):
            inner = _rebase(path, home.point, home.root)
            for other in (mount for mount in mounts if mount.device == home.device):
                if is_within(inner, other.root):
                    ours, theirs = path, _rebase(inner, other.root, other.point)
                elif is_within(other.root, inner):
                    ours, theirs = _rebase(other.root, inner, path), other.point
                else:
                    continue
                if _is_same(ours, theirs):  # Either mount may lie under a later one.
                    places.add(theirs)
    return places


def _rebase(path: str, old: str, new: str) -> str:
    return os.path.normpath(os.path.join(new, os.path.relpath(path, old)))


def _is_same(first: str, second: str) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:
        return False


def _unescape(field: str) -> str:
    for escape, character in _MOUNTINFO_ESCAPES.items():
        field = field.replace(escape, character)
    return field
