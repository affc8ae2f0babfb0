"""jedi's view of a Python project."""

import ast

import jedi

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def _definitions(node, is_local=False):
    """Each as its name, its node and its kind."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (*FUNCTIONS, ast.ClassDef)):
            kind = "function" if isinstance(child, FUNCTIONS) else "type"
            yield child.name, child, "constructor" if child.name == "__init__" else kind
        elif isinstance(child, ast.Assign | ast.AnnAssign) and not is_local:
            for target in getattr(child, "targets", None) or [child.target]:
                yield getattr(target, "id", ""), child, "value"
        yield from _definitions(child, is_local or isinstance(child, FUNCTIONS))


def judge_python(project):
    trees = {file: ast.parse(file.read_bytes()) for file in sorted(project.rglob("*.py"))}
    paths = {file: file.relative_to(project).as_posix() for file in trees}
    definitions, names, references = [], set(), []
    for file, tree in trees.items():
        names.update(node.asname for node in ast.walk(tree) if isinstance(node, ast.alias))
        for name, node, kind in _definitions(tree):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            definitions.append([paths[file], node.lineno, first, node.end_lineno, kind])
            names.add(name)
    settings = {
        "project": jedi.Project(project, sys_path=[str(project / "src"), *_library_path()]),
        "environment": jedi.InterpreterEnvironment(),
    }
    for file, tree in trees.items():
        if "tests" in file.relative_to(project).parts:
            continue  # No test is an anchor, and jedi is slow.
        script = jedi.Script(path=file, **settings)
        called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
        for node in ast.walk(tree):
            name = isinstance(node, ast.Name | ast.Attribute) and getattr(node, node._fields[-2])
            if name and name in names and isinstance(node.ctx, ast.Load):
                kind = "call" if node in called else "use"
                references += [
                    [paths[file], node.end_lineno, paths[one.module_path], one.line, kind]
                    for one in _targets(script, node)
                    if one.module_path in paths and one.type not in ("param", "module")
                ]
    return {"definitions": definitions, "references": references}


def _targets(script, node):
    try:
        return script.goto(node.end_lineno, node.end_col_offset - 1, follow_imports=True)
    except AttributeError:  # jedi trips over some lambdas, and then has no opinion.
        return []


def _library_path():
    """The standard library alone, since the project may be installed here as well."""
    return [ast.__file__.removesuffix("ast.py")]
