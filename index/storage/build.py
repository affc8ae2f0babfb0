"""Brings a folder's index up to date, analysing only the files that changed."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from typing import NamedTuple

from index.errors import IndexingError
from index.parsing.analysis import Job, analyse_all
from index.parsing.languages import language_of
from index.storage import repository
from index.storage.draft import drafting, prepare_place
from index.storage.ignoring import Ignoring, keep_out_of_git
from index.storage.store import Index

# Marks are spaced by a letter for each 512 KB of the repository, or each 512 bytes of the file if
# that is less. So a small repository keeps them all, and a large one is still quick to index.
_MAX_SPACING = 24

Progress = Callable[[int, int], None]
Note = tuple[str, str]  # A path, and what was left undone there.


class Report(NamedTuple):
    files: int
    analysed: int
    symbols: int
    notes: list[Note]


def build(root: str, out: str, progress: Progress = lambda done, total: None) -> Report:
    root, out = os.path.realpath(root), os.path.realpath(out)
    prepare_place(out)
    keep_out_of_git(root, out)
    # An old index that is missing, foreign or damaged gives way to a new one.
    with suppress(IndexingError, sqlite3.Error), closing(Index(out)) as index:
        return _update(root, out, index, progress)
    try:
        return _update(root, out, None, progress)
    except sqlite3.Error as error:
        raise IndexingError(f"cannot write the index {out}: {error}") from error


def _update(root: str, out: str, index: Index | None, progress: Progress) -> Report:
    old = index.files if index else {}
    ignoring = Ignoring(root)
    jobs, notes = _survey(root, ignoring, own_path=os.path.relpath(out, root))
    kept = {
        job.entry.path: job.entry.stamp
        for job in jobs
        if (file := old.get(job.entry.path))
        and job.is_source == file.is_source
        and repository.is_unchanged(root, job.entry, file.stamp, file.checksum)
    }
    changed = [job for job in jobs if job.entry.path not in kept]
    if index and not changed:
        index.check()  # Too slow for every edit. Whoever meets damage is told to run this again.
    with drafting(out, from_scratch=not kept) as draft:
        draft.remove([file.id for path, file in old.items() if path not in kept])
        draft.restamp((new, old[path].id) for path, new in kept.items() if new != old[path].stamp)
        for done, (job, analysis) in enumerate(analyse_all(root, changed), 1):
            draft.add(job, analysis)
            progress(done, len(changed))
        # An index inside its repository finds it again after the two are moved.
        is_inside = os.path.commonpath([root, out]) == root
        place = os.path.relpath(root, os.path.dirname(out)) if is_inside else root
        draft.describe(place, os.path.basename(root), ignoring.left_out)
        return Report(len(jobs), len(changed), draft.symbol_count(), sorted(notes + draft.notes()))


def _survey(root: str, ignoring: Ignoring, own_path: str) -> tuple[list[Job], list[Note]]:
    """A job for each file that belongs in the index, and a note on everything else."""
    notes: list[Note] = []
    entries: list[repository.Entry] = []

    def skip(path: str, reason: str) -> None:
        notes.append((path, f"skipped, {reason}"))

    for entry in sorted(repository.walk(root, ignoring.enter, skip)):
        if repository.holds_secrets(entry.path):
            notes.append((entry.path, "gated but not stored, may hold secrets"))
        elif entry.path != own_path:
            entries.append(entry)
    for folder in ignoring.left_out:
        skip(folder, repository.NOT_OURS)
    spacing = min(sum(entry.size for entry in entries) >> 19, _MAX_SPACING)
    return [
        Job(entry, _is_source(entry, ignoring), min(spacing, entry.size >> 9)) for entry in entries
    ], notes


def _is_source(entry: repository.Entry, ignoring: Ignoring) -> bool:
    return bool(language_of(entry.path)) and not entry.is_link and not ignoring.ignores(entry.path)
