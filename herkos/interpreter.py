"""Starting herkos under variables that were meant for a server's own Python.

The `herkos` script reads them before any code of ours runs, so only its launch line can help.
"""

import os
import sys
from collections.abc import Mapping
from pkgutil import iter_modules

_STEERING = ("PYTHONHOME", "PYTHONPLATLIBDIR", "PYTHONINSPECT", "PYTHONEXECUTABLE")
# What may be imported before the entry point has put PYTHONPATH last.
_EARLY_MODULES = {*sys.stdlib_module_names, "herkos", "sitecustomize", "usercustomize"}


def launcher_despite(env: Mapping[str, str], cwd: str) -> tuple[str, ...] | None:
    """The words that start herkos with `env` ignored, or None if `herkos` is safe from it."""
    given = env.get("PYTHONPATH", "")
    folders = [os.path.join(cwd, folder) for folder in given.split(os.pathsep) if given]
    is_shadowed = any(module.name in _EARLY_MODULES for module in iter_modules(folders))
    if is_shadowed or any(map(env.get, _STEERING)):
        return sys.executable, "-E", "-P", "-m", "herkos"
    return None
