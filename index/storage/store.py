"""The index file: an SQLite database that is never changed in place, only replaced."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any, NamedTuple

import msgspec

from index.errors import DamagedIndex, IndexingError
from index.parsing.languages import language_of
from index.parsing.symbols import Definition, Import
from index.platform import open_snapshot
from index.spans import Span
from index.storage import repository
from scanner.detect.files import is_secret_file

DEFAULT_PATH = os.path.join(".herkos", "index")
FORMAT = 1
# Raised when parsing learns more. An older index still opens, and `index` parses it all again.
PARSER = 3
_SIGNS_OF_DAMAGE = (sqlite3.Error, msgspec.ValidationError, LookupError, TypeError, ValueError)
APPLICATION_ID = b"HRKX"
# Paths are bytes, since a file's name need not be UTF-8.
SCHEMA = f"""
PRAGMA application_id = {int.from_bytes(APPLICATION_ID)};
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (json TEXT);
CREATE TABLE files (
    id INTEGER PRIMARY KEY, path BLOB UNIQUE, stamp TEXT, checksum BLOB, size INTEGER,
    is_source INTEGER, spacing INTEGER, prints INTEGER, note TEXT, imports TEXT
);
CREATE TABLE definitions (
    file INTEGER, name TEXT, owner TEXT, kind TEXT, start INTEGER, end INTEGER, line INTEGER,
    signature_end INTEGER, doc_line INTEGER, refs TEXT, bindings TEXT
);
CREATE INDEX definitions_by_file ON definitions (file, start, end);
CREATE INDEX definitions_by_name ON definitions (name);
CREATE INDEX definitions_by_owner ON definitions (owner);
CREATE TABLE prints (
    digest INTEGER, file INTEGER, line INTEGER, PRIMARY KEY (digest, file)
) WITHOUT ROWID;
"""


class Facts(NamedTuple):
    root: str  # From the index's folder, or in full.
    name: str
    left_out: list[str]
    parser: int = 1
    renames: dict[str, str] = {}  # noqa: RUF012


class IndexedFile(NamedTuple):
    id: int
    stamp: str
    checksum: bytes
    size: int
    is_source: int  # In a known language, and not ignored.
    spacing: int
    prints: int
    note: str  # What was left undone, and why.


def maker_of(path: str) -> str | None:
    """Which program wrote the file: "herkos", "go" for the Go original, or None for another."""
    with open(path, "rb") as file:
        head = file.read(100)
    if head.startswith(b"SQLite format 3\0") and head[68:72] == APPLICATION_ID:
        return "herkos"
    return "go" if b"\x09indexFile\x01" in head[:24] else None


class Index:
    """A finished index, open for reading. One thread at a time may use it."""

    def __init__(self, path: str, root: str | None = None) -> None:
        self.path = path
        with self._reading():
            self._database = _connect(path)
            if self._rows("PRAGMA user_version") != [(FORMAT,)]:
                raise self._unusable("is from another version of herkos")
            stored = Facts(**json.loads(self._rows("SELECT json FROM facts")[0][0]))
            self.facts = msgspec.convert(stored, Facts)
            home = os.path.dirname(os.path.realpath(path))
            self.root = os.path.realpath(root or os.path.join(home, self.facts.root))
            rows = self._rows(f"SELECT path, {', '.join(IndexedFile._fields)} FROM files")
            self.files = {
                os.fsdecode(row[0]): msgspec.convert(row[1:], IndexedFile) for row in sorted(rows)
            }
        self._mentions: dict[str, list[int]] | None = None
        self.left_out = frozenset(self.facts.left_out)
        self._paths = {file.id: path for path, file in self.files.items()}
        self.sources = [p for p, file in self.files.items() if file.is_source and language_of(p)]
        self._sources = {self.files[path].id: path for path in self.sources}

    def close(self) -> None:
        self._database.close()

    def keep_only(self, is_kept: Callable[[str], bool]) -> "Index":
        """A view of this index in which the other files, and what they define, do not exist."""
        view = copy(self)
        view.files = {path: file for path, file in self.files.items() if is_kept(path)}
        view.sources = [path for path in self.sources if path in view.files]
        return view

    def check(self) -> None:
        """Read all that a selection could, so that no damage outlives indexing again."""
        if self._rows("PRAGMA integrity_check(1)") != [("ok",)]:
            raise self._unusable("is damaged")
        self._definitions("1")
        for path in self.sources:
            self.imports(path)

    def require_root(self) -> None:
        if not os.path.isdir(self.root):
            raise IndexingError(
                f"the indexed folder is not at {self.root}: name its place with --root"
            )

    def relative(self, path: str) -> str:
        """A path as the index spells it, given it so, or as `./a.py`, or in full."""
        if os.path.isabs(path):
            folder, name = os.path.split(path)
            full = os.path.join(os.path.realpath(folder), name)
            path = repository.path_inside(self.root, full) or full
        return os.path.normpath(path).replace(os.sep, "/")

    def is_current(self, path: str, content: bytes) -> bool:
        return path in self.files and self.files[path].checksum == repository.checksum(content)

    def walk(self) -> Iterator[repository.FileEntry]:
        """The files that are there now, outside the folders that were left out."""
        return repository.walk(self.root, lambda folder: folder not in self.left_out)

    def changes(
        self, entries: Iterable[repository.FileEntry], counts: Callable[[str], object]
    ) -> Iterator[str]:
        """Of the paths that count, those that were changed, added or removed since indexing."""
        missing = set(filter(counts, self.files))
        for entry in (one for one in entries if counts(one.path) and not is_secret_file(one.path)):
            missing.discard(entry.path)
            file = self.files.get(entry.path)
            if not file or not repository.is_unchanged(self.root, entry, file.stamp, file.checksum):
                yield entry.path
        yield from missing

    def named(self, name: str) -> list[Definition]:
        return self._definitions("name = ?", name.encode(errors="replace").decode())

    def owned_by(self, owner: str) -> list[Definition]:
        return self._definitions("owner = ?", owner)

    def defined_in(self, path: str) -> list[Definition]:
        return self._definitions("file = ?", self.files[path].id)

    def within(self, outer: Definition) -> list[Definition]:
        """The definition itself, and those inside it."""
        place = (self.files[outer.file].id, outer.start, outer.end)
        return self._definitions("file = ? AND start >= ? AND end <= ?", *place)

    def around(self, inner: Definition | Span) -> list[Definition]:
        """The definitions that take in these lines, the innermost first."""
        place = (self.files[inner.file].id, inner.start, inner.end)
        return self._definitions("file = ? AND start <= ? AND end >= ?", *place)[::-1]

    def mentioning(self, names: Sequence[str]) -> list[Definition]:
        """At least those definitions with a reference that ends in one of the names."""
        if self._mentions is not None:
            rows = {row for name in names for row in self._mentions.get(name, ())}
            return self._definitions("rowid IN (SELECT value FROM json_each(?))", str([*rows]))
        condition = " OR ".join(["instr(refs, ?)"] * len(names))
        return self._definitions(condition, *(name + " " for name in names)) if names else []

    def load_mentions(self) -> None:
        """`mentioning` then need not read every definition. It pays after some ten selections."""
        mentions = defaultdict(list)
        for row, references in self._rows("SELECT rowid, refs FROM definitions"):
            for name in {one[1:].rpartition(".")[2] for one in str(references).split()}:
                mentions[name].append(row)
        self._mentions = mentions

    def names(self) -> list[str]:
        rows = self._rows("SELECT DISTINCT name FROM definitions ORDER BY 1")
        return [str(name) for (name,) in rows]

    def imports(self, path: str) -> list[Import]:
        with self._reading():
            [(text,)] = self._rows("SELECT imports FROM files WHERE id = ?", self.files[path].id)
            return msgspec.convert(json.loads(text), list[Import])

    def places(self, digests: Iterable[int]) -> list[tuple[int, str, int]]:
        """Each digest that is known, with each file that has it and the line there."""
        rows = self._rows(
            "SELECT value, file, line FROM json_each(?) CROSS JOIN prints ON digest = value",
            json.dumps(list(digests)),
        )
        with self._reading():
            return [(digest, self._paths[file], int(line)) for digest, file, line in rows]

    def prints_of(self, path: str) -> dict[int, int]:
        rows = self._rows("SELECT digest, line FROM prints WHERE file = ?", self.files[path].id)
        return dict(rows)

    def _definitions(self, condition: str, *values: object) -> list[Definition]:
        rows = self._rows(f"SELECT * FROM definitions WHERE {condition}", *values)
        with self._reading():
            found = msgspec.convert([(self._sources[r[0]], *r[1:]) for r in rows], list[Definition])
        found = [one for one in found if one.file in self.files]
        return sorted(found, key=lambda one: (one.file, one.start, -one.end, one.qualified))

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._reading():
            return self._database.execute(query, values).fetchall()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """SQLite checks a file's structure, but not that its values make sense."""
        try:
            yield
        except _SIGNS_OF_DAMAGE as error:
            raise self._unusable("is damaged") from error

    def _unusable(self, problem: str) -> DamagedIndex:
        return DamagedIndex(f"the index {self.path} {problem}: run `herkos index` again")


def _connect(path: str) -> sqlite3.Connection:
    if os.path.isdir(path):
        raise IndexingError(f"{path} is a folder: name the index, by default DIR/{DEFAULT_PATH}")
    if not os.path.isfile(path):
        raise IndexingError(f"there is no index at {path}: make one with `herkos index DIR`")
    maker = maker_of(path)
    if maker != "herkos":
        what = "an index of the Go original" if maker else "not an index, or is damaged"
        raise IndexingError(f"{path} is {what}: run `herkos index` again")
    return open_snapshot(path)
