"""Where the key, the logs and managed policies are, unless a flag says otherwise.

Spelled out because the key must be where the Go original put it, and because importing a folders
library would take a third of the time that `serve` has to start.
"""

import os
import sys
from collections.abc import Mapping

MANAGED_VARIABLE = "HERKOS_MANAGED_POLICY"
# Spelled out, since a user can set %ProgramFiles%, and can create folders in %ProgramData%.
SYSTEM_POLICY = {
    "darwin": "/Library/Application Support/Herkos/policy.toml",
    "win32": r"C:\Program Files\Herkos\policy.toml",
}.get(sys.platform, "/etc/herkos/policy.toml")


def config_home(env: Mapping[str, str] = os.environ) -> str:
    """The folder in which this platform's applications keep their settings."""
    return _user_folder(env, "XDG_CONFIG_HOME", ".config")


def config_folder(env: Mapping[str, str] = os.environ) -> str:
    """What the user chose or was granted: the key, rules, tokens."""
    return os.path.join(config_home(env), "herkos")


def default_key(env: Mapping[str, str] = os.environ) -> str:
    return os.path.join(config_folder(env), "key")


def state_folder(env: Mapping[str, str] = os.environ) -> str:
    """What herkos writes as it runs: logs, and what running brokers share."""
    return os.path.join(_user_folder(env, "XDG_STATE_HOME", ".local/state"), "herkos")


def default_receipts(env: Mapping[str, str] = os.environ) -> str:
    return os.path.join(state_folder(env), "receipts")


def clients_folder(env: Mapping[str, str] = os.environ) -> str:
    """The rules for the clients' own tools."""
    return os.path.join(config_folder(env), "clients")


def hooks_folder() -> str:
    """Where the hooks find their resident process."""
    return os.path.join(state_folder(), "hooks")


def managed_paths() -> list[str]:
    """The system's file unless it is known to be absent, and the one that the variable names."""
    paths = [] if _is_absent(SYSTEM_POLICY) else [SYSTEM_POLICY]
    named = os.environ.get(MANAGED_VARIABLE)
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


def _user_folder(env: Mapping[str, str], xdg_variable: str, xdg_default: str) -> str:
    if sys.platform == "win32":
        # Logs and running state must not roam to other machines with the profile.
        is_local = xdg_variable == "XDG_STATE_HOME"
        variable, name = ("LOCALAPPDATA", "Local") if is_local else ("APPDATA", "Roaming")
        return env.get(variable) or os.path.join(os.path.expanduser("~"), "AppData", name)
    home = env.get("HOME") or os.path.expanduser("~")
    if sys.platform == "darwin":
        return os.path.join(home, "Library", "Application Support")
    chosen = env.get(xdg_variable, "")
    return chosen if os.path.isabs(chosen) else os.path.join(home, xdg_default)
