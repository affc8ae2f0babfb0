"""Whether `select` serves what an anchor calls, with jedi as the judge of what that is.

From each installed package, a seeded sample of functions that call something else in the package
is taken as anchors, each with a budget of 200 lines. A callee is *served* when the line that
defines it is, and *whole* when all its lines are. A class that is called counts as whole with its
`__init__`. Functions nested in the anchor are left out, since they come with it.
"""

import argparse
import ast
import random
import shutil
from collections import Counter
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import jedi

import herkos.selecting
from benchmarks.harness import print_table, scratch_home
from index.storage.build import build

PACKAGES = ("click", "aiohttp", "rich", "git", "starlette", "jsonschema")
ANCHORS = 30
BUDGET = 200
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def copy_package(name, folder):
    source = Path(find_spec(name).origin).parent
    shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("__pycache__", "*.so"))


def callees(script, file, function, root, definitions):
    """Each definition under root that the function calls, as its file and syntax node."""
    found = {}
    for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
        if not isinstance(call.func, ast.Name | ast.Attribute):
            continue
        place = (call.func.end_lineno, call.func.end_col_offset - 1)
        for name in script.goto(*place, follow_imports=True):
            node = definitions.get((name.module_path, name.line))
            is_inside = (
                name.module_path == file and function.lineno <= name.line <= function.end_lineno
            )
            if node and name.type in ("function", "class") and not is_inside:
                found[str(name.module_path.relative_to(root)), node.lineno] = node
    return [(path, node) for (path, _), node in found.items()]


def lines_needed(node):
    if isinstance(node, ast.ClassDef):
        constructors = [part for part in node.body if getattr(part, "name", "") == "__init__"]
        return {node.lineno}.union(*map(lines_needed, constructors[-1:]))
    return set(range(node.lineno, node.end_lineno + 1))


def measure(root):
    index = str(root / ".herkos" / "index")
    build(str(root), index)
    definitions = {
        (file, node.lineno): node
        for file in sorted(root.rglob("*.py"))
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, (*FUNCTIONS, ast.ClassDef))
    }
    functions = [(file, n) for (file, _), n in definitions.items() if isinstance(n, FUNCTIONS)]
    random.Random(1).shuffle(functions)
    context = {"project": jedi.Project(root), "environment": jedi.InterpreterEnvironment()}
    script_of = cache(lambda file: jedi.Script(path=file, **context))
    counts = Counter()
    for file, function in functions:
        wanted = callees(script_of(file), file, function, root, definitions)
        if not wanted:
            continue
        anchor = f"{file.relative_to(root)}:{function.lineno}"
        spans = herkos.selecting.select(index, [anchor], BUDGET).spans
        served = {(span.file, line) for span in spans for line in range(span.start, span.end)}
        counts.update(anchors=1, callees=len(wanted), over=len(served) > BUDGET)
        for path, node in wanted:
            counts["served"] += (path, node.lineno) in served
            counts["whole"] += all((path, line) in served for line in lines_needed(node))
        if counts["anchors"] == ANCHORS:
            break
    return counts


def main():
    argparse.ArgumentParser(description=__doc__).parse_known_args()
    results = {}
    with scratch_home() as home:
        jedi.settings.cache_directory = str(home / "jedi")
        for name in PACKAGES:
            copy_package(name, home / f"{name}-project")
            results[name] = measure(home / f"{name}-project")
    results["all"] = sum(results.values(), Counter())
    print_table(
        ["Package", "Anchors", "Callees", "Served (target 85%)", "Whole", "Over budget"],
        [
            [name, count["anchors"], count["callees"]]
            + [f"{count[key] / count['callees']:.1%}" for key in ("served", "whole")]
            + [count["over"]]
            for name, count in results.items()
        ],
    )


if __name__ == "__main__":
    main()
