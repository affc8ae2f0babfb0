"""Replacing a file so that no reader ever sees half of it."""

import os
import stat
import tempfile
from contextlib import suppress

from herkos.errors import HerkosError


class ChangedMeanwhile(HerkosError):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(f"{path} changed while herkos was editing it, and was left so; run again")


def write_atomically(
    path: str | os.PathLike[str], data: bytes, *, mode: int = 0o600, expect: bytes | None = None
) -> None:
    """Write beside the file, then rename. Its mode, its owner and a symlink to it all stay.

    `mode` is for a new file. With `expect`, refuse unless the file still holds those bytes; a
    missing file counts as empty.
    """
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    os.makedirs(folder, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=folder, prefix=f".{name[:100]}.", suffix=".tmp")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        _copy_access(target, temporary, mode)
        if expect is not None:
            ensure_unchanged(path, expect)
        os.replace(temporary, target)
    except BaseException:
        os.unlink(temporary)
        raise


def ensure_unchanged(path: str | os.PathLike[str], expect: bytes) -> None:
    current = b""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        current = file.read()
    if current != expect:
        raise ChangedMeanwhile(path)


def _copy_access(target: str, temporary: str, mode: int) -> None:
    with suppress(FileNotFoundError):
        old = os.stat(target)
        mode = stat.S_IMODE(old.st_mode)
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(temporary, old.st_uid, old.st_gid)
    os.chmod(temporary, mode)
