"""Brings a folder's index up to date, analysing only the files that changed."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from index import repository
from index.analysis import Job, analyse_all
from index.draft import drafting, prepare_place
from index.errors import IndexingError
from index.ignoring import Ignoring
from index.languages import language_of
from index.store import File, Index

# A small repository keeps every mark. A larger one spaces them, a letter for each 512 KB, up to this.
_MAX_SPACING = 20

Progress = Callable[[int, int], None]


class Report(NamedTuple):
    files: int
    analysed: int
    symbols: int
    notes: list[tuple[str, str]]  # A path, and what was left undone there.


def build(root: str, out: str, progress: Progress = lambda done, total: None) -> Report:
    root, out = os.path.realpath(root), os.path.realpath(out)
    prepare_place(out)
    try:
        return _update(root, out, _files_of(out), progress)
    except sqlite3.Error as error:
        raise IndexingError(f"cannot write the index {out}: {error}") from error


def _files_of(path: str) -> dict[str, File]:
    """What the present index knows: nothing if it is missing, foreign or damaged."""
    try:
        with closing(Index(path)) as index:
            index.check()
            return index.files
    except IndexingError:
        return {}


def _update(root: str, out: str, old: dict[str, File], progress: Progress) -> Report:
    ignoring = Ignoring(root)
    notes: list[tuple[str, str]] = []
    own_path = os.path.relpath(out, root)
    walk = repository.walk(root, ignoring.enter, lambda *note: notes.append(note))
    entries = sorted(e for e in walk if e.path != own_path and not repository.holds_secrets(e.path))
    notes += [(folder, "dependencies or build output") for folder in ignoring.left_out]
    spacing = min(sum(min(e.size, repository.MAX_READ) for e in entries) >> 19, _MAX_SPACING)

    jobs: list[Job] = []
    kept: dict[str, str] = {}
    for entry in entries:
        is_code = language_of(entry.path) is not None and not entry.is_link
        job = Job(entry, is_code and not ignoring.ignores(entry.path), spacing)
        if entry.path in old and _is_unchanged(root, job, old[entry.path]):
            kept[entry.path] = entry.stamp
        else:
            jobs.append(job)

    with drafting(out, from_scratch=not kept) as draft:
        draft.remove([file.id for path, file in old.items() if path not in kept])
        draft.restamp((new, old[path].id) for path, new in kept.items() if new != old[path].stamp)
        for done, (job, analysis) in enumerate(analyse_all(root, jobs), 1):
            draft.add(job, analysis)
            progress(done, len(jobs))
        # An index inside its repository finds it again after the two are moved.
        is_inside = os.path.commonpath([root, out]) == root
        place = os.path.relpath(root, os.path.dirname(out)) if is_inside else root
        draft.describe(place, os.path.basename(root), ignoring.left_out)
        skipped = [(path, f"skipped, {reason}") for path, reason in notes]
        return Report(
            len(entries), len(jobs), draft.symbol_count(), sorted(skipped + draft.notes())
        )


def _is_unchanged(root: str, job: Job, file: File) -> bool:
    if job.is_source != file.is_source:
        return False
    if job.entry.is_as_stamped(file.stamp):
        return True
    try:
        return repository.checksum(repository.read(root, job.entry.path)) == file.checksum
    except OSError:
        return False
