"""Where managed policies are. Every `serve` imports this, and the rest only if one is there."""

import os
import sys
from collections.abc import Mapping

VARIABLE = "HERKOS_MANAGED_POLICY"
# Spelled out, since a user can set %ProgramFiles%, and can create folders in %ProgramData%.
SYSTEM_PATH = {
    "darwin": "/Library/Application Support/Herkos/policy.toml",
    "win32": r"C:\Program Files\Herkos\policy.toml",
}.get(sys.platform, "/etc/herkos/policy.toml")


def managed_paths(env: Mapping[str, str] = os.environ) -> list[str]:
    """The system's file unless it is known to be absent, and the one that the variable names."""
    paths = [] if _is_absent(SYSTEM_PATH) else [SYSTEM_PATH]
    named = env.get(VARIABLE)
    if named and os.path.abspath(named) not in paths:
        paths.append(os.path.abspath(named))
    return paths


def _is_absent(path: str) -> bool:
    """A closed folder or a broken link may hide a policy, so reading it must be tried, and fail."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
