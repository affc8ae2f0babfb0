"""Whether `select --query` finds the functions that a commit changed, from its message alone.

Each PROJECT is a git clone. Its latest commits are taken that change one to five existing functions
outside tests, and each is searched for in its parent's tree, with a budget of 400 lines. A function
counts when all its lines are served. The comparison is BM25 over whole source files, without tests
and with the same splitting of identifiers, which serves the best files until the budget is spent.
"""

import argparse
import math
import re
import subprocess
from collections import Counter
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path

from benchmarks.harness import print_table, scratch_home
from index.errors import IndexingError
from index.parsing.languages import is_test_file, language_of
from index.parsing.outline import outline
from index.selection.selector import Selector
from index.spans import Span, subtract
from index.storage.build import build
from index.storage.store import Index

COMMITS = 50
BUDGET = 400
HUNK = re.compile(r"^--- a/(.+)|^@@ -(\d+)(?:,(\d+))?", re.MULTILINE)


def git(clone, *words):
    run = subprocess.run(["git", "-C", clone, *words], check=True, capture_output=True)
    return run.stdout.decode(errors="replace")


def changed_functions(clone, commit):
    changed, functions = set(), []
    diff = git(clone, "diff", "-U0", "--diff-filter=M", f"{commit}^", commit)
    for path, start, count in HUNK.findall(diff):
        if path:
            functions = []
            if language_of(path) and not is_test_file(path):
                source = git(clone, "show", f"{commit}^:{path}").encode()
                found = outline(path, source, language_of(path)).definitions
                functions = [one for one in found if one.kind == "function"]
            continue
        # Lines that are only added lie between two old ones, which must both be in the function.
        first, size = int(start), int(count or 1)
        for low, high in [(line, line) for line in range(first, first + size)] or [
            (first, first + 1)
        ]:
            around = [one.span for one in functions if one.start <= low and high < one.end]
            changed.update(around[-1:])
    return changed


def cases(clone):
    """Each commit with its message and the functions that it changed."""
    for commit in git(clone, "rev-list", "--no-merges", "--min-parents=1", "HEAD").split():
        with suppress(subprocess.CalledProcessError):  # A partial clone lacks some files.
            if 1 <= len(changed := changed_functions(clone, commit)) <= 5:
                yield commit, git(clone, "log", "-1", "--format=%B", commit), changed


@lru_cache(maxsize=2000)
def words(text):
    return Counter(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text))


def whole_files(index, query):
    paths = [path for path in index.sources if not is_test_file(path)]
    texts = {path: Path(index.root, path).read_text("utf-8", "replace") for path in paths}
    counts = {path: words(f"{path} {text}") for path, text in texts.items()}
    usual = sum(count.total() for count in counts.values()) / len(paths)
    scores = Counter()
    for word in words(query):
        holders = [path for path in paths if word in counts[path]]
        rarity = math.log(1 + (len(paths) - len(holders) + 0.5) / (len(holders) + 0.5))
        for path in holders:
            damping = 1.2 * (0.25 + 0.75 * counts[path].total() / usual)
            scores[path] += rarity * counts[path][word] * 2.2 / (counts[path][word] + damping)
    left = BUDGET
    for path, _ in scores.most_common():
        if lines := min(texts[path].count("\n"), left):
            left -= lines
            yield Span(path, 1, lines + 1)


def by_query(index, query):
    try:
        return Selector(index).choose([], BUDGET, query).spans
    except IndexingError:
        return []


def measure(project, scratch):
    clone, path = scratch / project.name, str(scratch / f"{project.name}.index")
    git(scratch, "clone", "--shared", project, clone)
    counts = Counter()
    for _, (commit, message, changed) in zip(range(COMMITS), cases(clone), strict=False):
        git(clone, "checkout", "--force", f"{commit}^")
        build(str(clone), path)
        counts.update(commits=1, functions=len(changed))
        with closing(Index(path)) as index:
            for method in (by_query, whole_files):
                spans = list(method(index, message))
                counts[method] += sum(not subtract([span], spans) for span in changed)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", metavar="PROJECT", nargs="*", type=Path)
    projects = parser.parse_known_args()[0].projects or [Path(__file__).parents[1]]
    with scratch_home() as home:
        results = {project.name: measure(project.resolve(), home) for project in projects}
    results["all"] = sum(results.values(), Counter())
    print_table(
        ["Project", "Commits", "Functions", "`select --query`", "BM25 over whole files"],
        [
            [name, count["commits"], count["functions"]]
            + [f"{count[method] / count['functions']:.1%}" for method in (by_query, whole_files)]
            for name, count in results.items()
        ],
    )


if __name__ == "__main__":
    main()
