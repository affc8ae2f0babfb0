"""What the index does differently on Windows, where an open file cannot be replaced or removed."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path


def open_snapshot(path: str) -> sqlite3.Connection:
    """A database for reading, which stays as it is when another takes its file's place."""
    uri = Path(os.path.abspath(path)).as_uri() + "?immutable=1"
    # Not through a memory map: a file that shrank under one would kill the process.
    database = sqlite3.connect(uri, uri=True, check_same_thread=False)
    if sys.platform == "win32":
        copy = sqlite3.connect(":memory:", check_same_thread=False)
        with closing(database):
            database.backup(copy)
        return copy
    return database


def remove_if_abandoned(path: str, writer_pid: int) -> None:
    """Raises OSError if the file is gone, or is another user's, or is open on Windows."""
    try:
        if sys.platform != "win32":
            os.kill(writer_pid, 0)
            return
    except ProcessLookupError:
        pass
    os.remove(path)
