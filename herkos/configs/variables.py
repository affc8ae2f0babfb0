"""Expanding the variables in a config's values, as its client would."""

import os
import re
from collections.abc import Callable, Mapping

Lookup = Callable[[re.Match[str], Mapping[str, str], str], str | None]


def _braced(match: re.Match[str], env: Mapping[str, str], project: str) -> str | None:
    if match["name"] == "CLAUDE_PROJECT_DIR":
        return project
    value = env.get(match["name"])
    return value if value or match["default"] is None else match["default"]


def _editor(match: re.Match[str], env: Mapping[str, str], project: str) -> str:
    known = {
        "workspaceFolder": project,
        "workspaceRoot": project,
        "workspaceFolderBasename": os.path.basename(project),
        "userHome": os.path.expanduser("~"),
    }
    return known.get(match["editor"], os.sep)


def _opencode(match: re.Match[str], env: Mapping[str, str], project: str) -> str | None:
    if match["kind"] == "env":
        return env.get(match["subject"], "")
    try:
        with open(os.path.join(project, os.path.expanduser(match["subject"]))) as file:
            return file.read(1 << 20).strip()
    except (OSError, ValueError):
        return None


_FORMS: dict[str, tuple[str, Lookup]] = {
    "${workspaceFolder}": (
        r"\$\{(?P<editor>workspace(?:Folder(?:Basename)?|Root)|userHome|pathSeparator|/)\}",
        _editor,
    ),
    "${env:V}": (r"\$\{env:(?P<env>\w+)\}", lambda match, env, _: env.get(match["env"], "")),
    "${V}": (r"\$\{(?P<name>\w+)(?::-(?P<default>[^{}]*))?\}", _braced),
    "$V": (r"\$(?P<bare>\w+)", lambda match, env, _: env.get(match["bare"])),
    "{env:V}": (r"\{(?P<kind>env|file):(?P<subject>[^{}]+)\}", _opencode),
    "${{ secrets.V }}": (
        r"\$\{\{\s*secrets\.(?P<secret>\w+)\s*\}\}",
        lambda match, env, _: env.get(match["secret"]),
    ),
    "~": (r"^~(?=/|$)", lambda *_: os.path.expanduser("~")),
}


def expand(text: str, forms: tuple[str, ...], env: Mapping[str, str], project: str) -> str:
    """One pass, so that no value is expanded twice. What has no value stays as it is written."""
    chosen = [form for name, form in _FORMS.items() if name in forms]

    def replace(match: re.Match[str]) -> str:
        lookup = chosen[int(str(match.lastgroup).removeprefix("form"))][1]
        value = lookup(match, env, project)
        return match[0] if value is None else value

    pattern = "|".join(f"(?P<form{number}>{form[0]})" for number, form in enumerate(chosen))
    return re.sub(pattern, replace, text) if chosen else text
