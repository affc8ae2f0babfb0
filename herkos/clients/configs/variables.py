"""Expanding the variables in a config's values, as its client would."""

import os
import re

# The pattern of each form. Its group holds the variable's name, and is named for `_value_of`.
_FORMS = {
    "${workspaceFolder}": (
        r"\$\{(?P<editor>workspace(?:Folder(?:Basename)?|Root)|userHome|pathSeparator|/)\}"
    ),
    "${extensionPath}": r"\$\{(?P<extension>extensionPath|workspacePath|pathSeparator|/)\}",
    "${PLUGIN_ROOT}": r"\$\{(?P<plugin>(?:[A-Z]+_)?PLUGIN_ROOT|__dirname)\}",
    "${env:V}": r"\$\{env:(?P<env>\w+)\}",
    "${V}": r"\$\{(?P<braced>\w+(?::-[^{}]*)?)\}",
    "$V": r"\$(?P<bare>\w+)",
    "%V%": r"%(?P<percent>\w+)%",
    "{env:V}": r"\{env:(?P<opencode_env>[^{}]+)\}|\{file:(?P<file>[^{}]+)\}",
    "${{ secrets.V }}": r"\$\{\{\s*secrets\.(?P<secret>\w+)\s*\}\}",
    "~": r"^(?P<home>~)(?=/|$)",
}


def expand(text: str, forms: tuple[str, ...], project: str, plugin: str) -> str:
    """Replace the variables of these forms, for an entry of this project or plugin's folder.

    It takes one pass, so that no value is expanded twice. What has no value stays as it is written.
    """

    def replace(match: re.Match[str]) -> str:
        kind = str(match.lastgroup)
        value = _value_of(kind, match[kind], project, plugin)
        return match[0] if value is None else value

    pattern = "|".join(pattern for form, pattern in _FORMS.items() if form in forms)
    return re.sub(pattern, replace, text) if pattern else text


def _value_of(kind: str, name: str, project: str, plugin: str) -> str | None:
    if kind == "plugin" or (kind, name) == ("extension", "extensionPath"):
        return plugin
    if kind == "home" or (kind, name) == ("editor", "userHome"):
        return os.path.expanduser("~")
    if kind in ("editor", "extension"):
        folder = os.path.basename(project) if name.endswith("Basename") else project
        return folder if name.startswith("workspace") else os.sep
    if kind == "file":
        try:
            with open(os.path.join(project, os.path.expanduser(name)), encoding="utf-8") as file:
                return file.read(1 << 20).strip()
        except (OSError, ValueError):
            return None
    if kind == "braced":
        name, has_default, default = name.partition(":-")
        if name == "CLAUDE_PROJECT_DIR":
            return project
        if has_default:
            return os.environ.get(name) or default
    return os.environ.get(name, "" if kind in ("env", "opencode_env") else None)
