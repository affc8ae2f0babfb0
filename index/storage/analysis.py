"""Reading, fingerprinting and parsing files, on all cores when there are enough of them."""

import gc
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.json import encode

from index.errors import IndexingError
from index.fingerprints import fingerprint
from index.limits import MAX_PARSED, MAX_READ, MINIFIED_LINE
from index.parsing.languages import language_of
from index.parsing.symbols import Import
from index.storage import repository
from index.storage.repository import FileEntry

_WORTH_A_POOL = 256 * 1024
_BATCH = 128 * 1024


class FileJob(NamedTuple):
    entry: FileEntry
    is_source: bool
    spacing: int


class Analysis(NamedTuple):
    checksum: bytes = b""  # Empty if the file could not be read.
    size: int = 0
    print_count: int = 0
    prints: str = "{}"  # As JSON, which SQLite unpacks faster than Python can bind rows.
    note: str = ""
    # A Definition's fields after `file`, since plain tuples pickle several times faster.
    definitions: Sequence[tuple[object, ...]] = ()
    imports: Sequence[Import] = ()


def analyse(root: str, job: FileJob) -> Analysis:
    path = job.entry.path
    try:
        content = repository.read(root, path)
    except OSError:
        return Analysis(note="skipped, unreadable")
    text = repository.as_text(content)
    prints = fingerprint(text, job.spacing)
    packed = encode(prints).decode()
    analysis = Analysis(repository.checksum(content), len(content), len(prints), packed)
    language = language_of(path) if job.is_source else None
    if job.entry.size and not content:
        return analysis._replace(note="skipped, binary")
    if job.entry.size > MAX_READ:
        return analysis._replace(note=f"skipped past {MAX_READ >> 20} MiB, too large")
    if not language:
        return analysis
    if len(content) > min(MAX_PARSED, MINIFIED_LINE * (text.count("\n") + 20)):
        return analysis._replace(note="gated but not parsed, too large or minified")
    from index.parsing.outline import outline

    definitions, imports, has_errors = outline(path, text.encode(), language)
    note = "parsed in part, syntax errors" if has_errors else ""
    rows = [definition[1:] for definition in definitions]
    return analysis._replace(note=note, definitions=rows, imports=imports)


def analyse_all(root: str, jobs: Sequence[FileJob]) -> Iterator[tuple[FileJob, Analysis]]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = min(cores or 1, len(jobs))
    if workers < 2 or sum(job.entry.size for job in jobs) < _WORTH_A_POOL:
        yield from ((job, analyse(root, job)) for job in jobs)
        return
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # A forked worker would inherit the locks of other threads, and a server's connections.
    start = multiprocessing.get_context("spawn" if threading.active_count() > 1 else None)
    pool = ProcessPoolExecutor(workers, start, _start_worker)
    try:
        for batch in pool.map(partial(_analyse_batch, root), _batches(jobs)):
            yield from batch
    except BrokenProcessPool as error:
        raise IndexingError("a parser was killed or crashed: the index is as it was") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(jobs: Sequence[FileJob]) -> Iterator[list[FileJob]]:
    """Largest files first, so that no core is left with a long job at the end."""
    batch: list[FileJob] = []
    size = 0
    for job in sorted(jobs, key=lambda job: -job.entry.size):
        batch.append(job)
        size += job.entry.size
        if size >= _BATCH:
            yield batch
            batch, size = [], 0
    yield batch


def _analyse_batch(root: str, jobs: list[FileJob]) -> list[tuple[FileJob, Analysis]]:
    return [(job, analyse(root, job)) for job in jobs]


def _start_worker() -> None:
    import multiprocessing

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    # A file's many nodes set off the cycle collector again and again, and they form no cycles.
    gc.disable()
