"""Writing an index: a copy beside the old one, which takes its place only once it is whole."""

import json
import os
import re
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from index.errors import IndexingError
from index.platform import remove_if_abandoned
from index.storage.analysis import Analysis, FileJob
from index.storage.store import DEFAULT_PATH, SCHEMA, Facts, maker_of


class IndexWriter:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, job: FileJob, analysis: Analysis) -> None:
        file = self._database.execute(
            "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                os.fsencode(job.entry.path),
                job.entry.stamp if analysis.checksum else "",
                analysis.checksum,
                analysis.size,
                job.is_source,
                job.spacing,
                analysis.print_count,
                analysis.note,
                json.dumps(analysis.imports),
            ),
        ).lastrowid
        self._database.executemany(
            "INSERT INTO definitions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(file, *row) for row in analysis.definitions],
        )
        self._database.execute(
            "INSERT INTO prints SELECT CAST(key AS INTEGER), ?, value FROM json_each(?)",
            (file, analysis.prints),
        )

    def remove(self, files: list[int]) -> None:
        if not files:
            return
        for table, column in (("prints", "file"), ("definitions", "file"), ("files", "id")):
            self._database.execute(
                f"DELETE FROM {table} WHERE {column} IN (SELECT value FROM json_each(?))",
                [json.dumps(files)],
            )

    def restamp(self, stamps: Iterable[tuple[str, int]]) -> None:
        self._database.executemany("UPDATE files SET stamp = ? WHERE id = ?", stamps)

    def describe(self, facts: Facts) -> None:
        self._database.execute("DELETE FROM facts")
        self._database.execute("INSERT INTO facts VALUES (?)", [json.dumps(facts._asdict())])

    def symbol_count(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM definitions").fetchone()[0])

    def notes(self) -> list[tuple[str, str]]:
        rows = self._database.execute("SELECT path, note FROM files WHERE note != ''")
        return [(os.fsdecode(path), note) for path, note in rows]


def prepare_path(path: str) -> None:
    """Make the index's folder, and refuse a path where something else would be lost."""
    folder = os.path.dirname(path)
    is_ours = path.endswith(os.sep + DEFAULT_PATH)
    if os.path.exists(path) and not (
        os.path.isfile(path) and (is_ours or os.path.getsize(path) == 0 or maker_of(path))
    ):
        raise IndexingError(
            f"{path} exists and is not an index: remove it, or choose another --out"
        )
    os.makedirs(folder, mode=0o700, exist_ok=True)
    _remove_abandoned_drafts(path)


def _remove_abandoned_drafts(path: str) -> None:
    folder, name = os.path.split(path)
    for other in os.listdir(folder):
        if draft := re.fullmatch(re.escape(name) + r"\.draft-([0-9]{1,9})", other):
            with suppress(OSError):
                remove_if_abandoned(os.path.join(folder, other), int(draft[1]))


@contextmanager
def writing(path: str, from_scratch: bool) -> Iterator[IndexWriter]:
    draft = f"{path}.draft-{os.getpid()}"
    with suppress(FileNotFoundError):
        os.remove(draft)
    try:
        os.close(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        if not from_scratch:
            shutil.copyfile(path, draft)
        with closing(sqlite3.connect(draft)) as database:
            database.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;"
                "PRAGMA cache_size = -400000;" + (SCHEMA if from_scratch else "")
            )
            yield IndexWriter(database)
            database.commit()
        with open(draft, "r+b") as file:
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
