"""Files on Linux and macOS."""

import fcntl
import os

read_at = os.pread
replace = os.replace
remove = os.unlink


def open_file(path: str, flags: int) -> int:
    """`os.open`, and an `opener` for `open`. A new file is for this user alone."""
    return os.open(path, flags, 0o600)


def is_private(path: str) -> bool:
    return not os.stat(path).st_mode & 0o077


def make_private(path: str) -> None:
    os.chmod(path, 0o600)


def privacy_command(path: str) -> list[str]:
    """The words that make a file private."""
    return ["chmod", "600", path]


def lock(descriptor: int, *, shared: bool = False, wait: bool = True) -> bool:
    """False if another holds it. It stops no reader or writer, and a killed holder loses it."""
    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(descriptor, kind if wait else kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def unlock(descriptor: int) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_UN)


def sync_folder(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError:
        pass  # Some network and container file systems cannot sync a folder.
    finally:
        os.close(descriptor)
