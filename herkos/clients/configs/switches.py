"""Whether a server is switched off, by the rules of its own client and no other's."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from herkos.clients.configs import clients
from herkos.clients.configs.locations import user_files, working_folder
from herkos.clients.configs.server import Server
from herkos.clients.configs.syntax.document import optional_mapping
from herkos.clients.configs.syntax.tree import list_at, table_at
from herkos.clients.settings.files import settings_files, user_folder


def apply_switches(servers: Sequence[Server]) -> None:
    """Set `disabled` on the servers of one file."""
    outside = _OUTSIDE_SWITCHES.get(servers[0].client.name) if servers else None
    off_elsewhere = set(outside(servers) if outside else ())
    for server in servers:
        is_off_here = _is_off_in_its_file(server)
        server.disabled_elsewhere = not is_off_here and server in off_elsewhere
        server.disabled = is_off_here or server.disabled_elsewhere


def _is_off_in_its_file(server: Server) -> bool:
    root, client = server.document.root.value, server.client
    if server.is_for_one_project:
        return server.name in list_at(root, *server.section[:2], "disabledMcpServers")
    if client is clients.GEMINI:
        return _is_excluded(root, server.name)
    # opencode 2 moved its servers one level down, and renamed the switch.
    is_second_form = client.command_is_list and server.section == ("mcp", "servers")
    switch = clients.DISABLED if is_second_form else client.off_switch
    return switch is not None and server.entry.value.get(switch[0]) is switch[1]


def _is_excluded(settings: Any, name: str) -> bool:
    allowed = list_at(settings, "mcp", "allowed")
    return name in list_at(settings, "mcp", "excluded") or bool(allowed and name not in allowed)


def _settings(client: str) -> list[dict[str, Any]]:
    """The files that hold everywhere. What one project turns off still starts in the others."""
    files = (file for file in settings_files(client) if file.scope != "project")
    return [optional_mapping(file.path) for file in files if file.path.endswith((".json", ".toml"))]


def _of_claude_code(servers: Sequence[Server]) -> Iterator[Server]:
    first = servers[0]
    if first.plugin:
        project, off = str(working_folder()), []
    elif first.scope == "project" and (project := first.project or ""):
        own = (os.path.join(project, ".claude", f"settings{end}.json") for end in ("", ".local"))
        files = [*_settings("claude-code"), *map(optional_mapping, own)]
        off = [name for file in files for name in list_at(file, "disabledMcpjsonServers")]
    else:
        return
    # On Windows it writes the project's folder with either slash.
    for state in map(optional_mapping, user_files(clients.CLAUDE_CODE)):
        for folder in {project, project.replace(os.sep, "/")}:
            for key in ("disabledMcpjsonServers", "disabledMcpServers"):
                off += list_at(state, "projects", folder, key)
    for server in servers:
        prefix = f"plugin:{server.plugin.name.partition('@')[0]}:" if server.plugin else ""
        if prefix + server.name in off:
            yield server


def _of_codex(servers: Sequence[Server]) -> Iterator[Server]:
    if plugin := servers[0].plugin:
        for file in _settings("codex"):
            table = table_at(file, "plugins", plugin.name, "mcp_servers")
            yield from (s for s in servers if table_at(table, s.name).get("enabled") is False)


def _of_copilot(servers: Sequence[Server]) -> Iterator[Server]:
    off = [name for file in _settings("copilot") for name in list_at(file, "disabledMcpServers")]
    return (server for server in servers if server.name in off)


def _of_gemini(servers: Sequence[Server]) -> Iterator[Server]:
    home, first = user_folder("gemini"), servers[0]
    if os.path.basename(first.file) == "gemini-extension.json":
        extensions = optional_mapping(os.path.join(home, "extensions", "extension-enablement.json"))
        rules = list_at(extensions, str(first.document.root.value.get("name")), "overrides")
        # Rules are by folder, and the last that matches wins. This one covers all of the user's.
        everywhere = os.path.expanduser("~").replace("\\", "/").strip("/")
        if rules[-1:] == [f"!/{everywhere}/*"]:
            yield from servers
    states = optional_mapping(os.path.join(home, "mcp-server-enablement.json"))
    excluded = [name for file in _settings("gemini") for name in list_at(file, "mcp", "excluded")]
    for server in servers:
        if server.name in excluded or states.get(server.name.lower().strip()) == {"enabled": False}:
            yield server


# Each gives those servers of one file that another file of that client switches off.
_OUTSIDE_SWITCHES = {
    clients.CLAUDE_CODE.name: _of_claude_code,
    clients.CODEX.name: _of_codex,
    clients.COPILOT.name: _of_copilot,
    clients.GEMINI.name: _of_gemini,
}
