"""Servers that a client switches off in some other file than the one that defines them."""

import os
from typing import Any

from herkos.configs import clients
from herkos.configs.locations import user_files
from herkos.configs.reader import Config, names_at
from herkos.configs.syntax.document import ConfigError, read_document


def apply_outside_switches(config: Config) -> Config:
    """This reads the user's own files, so `scan`, which must agree between machines, skips it."""
    if config.client is clients.CLAUDE_CODE and config.project:
        off = _off_in_claude_code(config.project)
    elif config.client is clients.GEMINI:
        off = _off_in_gemini()
    else:
        return config
    for server in config.servers:
        server.switched_off |= server.name in off or server.name.lower() in off
    return config


def _off_in_claude_code(project: str) -> list[Any]:
    settings = [
        os.path.join(folder, ".claude", name)
        for folder in (project, os.path.expanduser("~"))
        for name in ("settings.json", "settings.local.json")
    ]
    off = [name for path in settings for name in names_at(_value(path), "disabledMcpjsonServers")]
    for state in map(_value, user_files(clients.CLAUDE_CODE)):
        for key in ("disabledMcpjsonServers", "disabledMcpServers"):
            off += names_at(state, "projects", project, key)
    return off


def _off_in_gemini() -> list[Any]:
    home = os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~")
    states = _value(os.path.join(home, ".gemini", "mcp-server-enablement.json"))
    return [name for name, state in states.items() if state == {"enabled": False}]


def _value(path: str) -> dict[str, Any]:
    try:
        root = read_document(path).root
    except ConfigError:
        return {}
    return root.value if root.is_mapping else {}
