"""Finding the servers in a document by its shape."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from herkos.configs import clients
from herkos.configs.clients import Client
from herkos.configs.locations import locate
from herkos.configs.server import URL_KEYS, Server
from herkos.configs.syntax.document import Document, read_document
from herkos.configs.syntax.tree import Node

Keys = tuple[str, ...]

# Exact paths, since `formatter`, `agent_servers` and others hold look-alike entries.
_SECTIONS: dict[Keys, Client] = {
    ("mcpServers",): clients.UNKNOWN,
    ("servers",): clients.VS_CODE,
    ("mcp",): clients.OPENCODE,
    ("mcp", "servers"): clients.VS_CODE,
    ("mcp.servers",): clients.VS_CODE,
    ("settings", "mcp", "servers"): clients.VS_CODE,
    ("customizations", "vscode", "mcp", "servers"): clients.VS_CODE,
    ("mcp_servers",): clients.CODEX,
    ("context_servers",): clients.ZED,
    ("extensions",): clients.GOOSE,
    ("amp.mcpServers",): clients.AMP,
}


class OtherEntry(NamedTuple):
    """An entry with neither a command nor a URL: a built-in, an override, or a mistake."""

    name: str
    line: int
    reason: str
    malformed: bool


@dataclass(eq=False)
class Config:
    document: Document
    client: Client
    # The project's folder, when the file is one that a project commits.
    project: str | None
    # Where it keeps servers. With none, the file is no MCP config, or not one yet.
    sections: list[Keys]
    servers: list[Server]
    others: list[OtherEntry]

    @property
    def path(self) -> str:
        return self.document.path


def read_config(path: str | os.PathLike[str]) -> Config:
    """Raises ConfigError, with the line and the cause, for a file that does not parse."""
    return config_of(read_document(os.fspath(path)))


def config_of(document: Document) -> Config:
    client, project = locate(document.path)
    sections = dict(_sections(document.root))
    client = client or _client_by_shape(document, sections)
    config = Config(document, client, project, list(sections), [], [])
    for keys, section in sections.items():
        for name, entry in _entries(section):
            if (*keys, name) not in sections:
                _add_entry(config, keys, name, entry)
    return config


def _add_entry(config: Config, keys: Keys, name: str, entry: Node) -> None:
    document = config.document
    project, scope = config.project, "project" if config.project else "user"
    if keys[:1] == ("projects",):
        project = scope = keys[1]
    server = Server(name, scope, project, config.client, document, keys, entry)
    if server.command_node or server.url_node:
        server.switched_off = _is_listed_off(document.root.value, server)
        config.servers.append(server)
    elif entry.is_mapping:
        reason = "it has no command or URL of its own"
        config.others.append(OtherEntry(name, server.line, reason, False))
    else:
        config.others.append(OtherEntry(name, server.line, "it is not an object", True))


def _sections(root: Node) -> Iterator[tuple[Keys, Node]]:
    found = False
    projects = root.get("projects")
    in_projects = [
        ("projects", folder, "mcpServers")
        for folder, project in (projects.value.items() if projects and projects.is_mapping else ())
        if isinstance(project, dict) and project.get("mcpServers")
    ]
    for keys in [*_SECTIONS, *in_projects]:
        node = root.get(*keys)
        if node and _is_section(keys, node.value):
            found = True
            yield keys, node
    if not found and _is_bare_section(root.value):
        yield (), root


def _is_section(keys: Keys, value: Any) -> bool:
    if keys[-1] == "mcpServers":
        return isinstance(value, dict | list | None)
    if not isinstance(value, dict):
        return False
    if keys == ("mcp",):
        return not value or any(map(_is_entry, value.values()))
    if keys == ("extensions",):
        entries = (entry for entry in value.values() if isinstance(entry, dict))
        return not value or any(entry.keys() & {"cmd", "uri", "enabled"} for entry in entries)
    return keys != ("mcp", "servers") or not _is_entry(value)


def _is_entry(value: Any) -> bool:
    keys = ("command", "enabled", *URL_KEYS)
    return isinstance(value, dict) and any(
        isinstance(value.get(k), str | list | bool) for k in keys
    )


def _is_bare_section(value: Any) -> bool:
    """Copilot and Claude Code plugins allow servers at the top level of .mcp.json."""
    if not isinstance(value, dict):
        return False
    entries = [entry for key, entry in value.items() if not key.startswith("$")]
    return all(isinstance(entry, dict) for entry in entries) and any(
        "command" in entry or ("url" in entry and entry.get("type") in ("http", "sse"))
        for entry in entries
    )


def _entries(section: Node) -> Iterator[tuple[str, Node]]:
    if section.is_mapping:
        yield from (item for item in section.members.items() if item[0] != "$schema")
        return
    for position, entry in enumerate(section.children, 1):
        name = entry.first("name", "uses")
        yield (str(name.value) if name else f"#{position}"), entry


def _client_by_shape(document: Document, sections: dict[Keys, Node]) -> Client:
    """For a file that is not where any client keeps its own."""
    entries = [
        entry.value
        for section in sections.values()
        for entry in section.children
        if entry.is_mapping
    ]
    if any(entry.get("type") in ("local", "remote") for entry in entries) and any(
        keys[:1] == ("mcp",) for keys in sections
    ):
        return clients.OPENCODE
    if any(keys[:1] == ("projects",) for keys in sections):
        return clients.CLAUDE_CODE
    for keys in sections:
        if _SECTIONS.get(keys, clients.UNKNOWN) is not clients.UNKNOWN:
            return _SECTIONS[keys]
    if document.syntax != "jsonc":
        return clients.CODEX if document.syntax == "toml" else clients.CONTINUE
    is_gemini = document.root.get("mcp") or any(e.keys() & {"httpUrl", "trust"} for e in entries)
    return clients.GEMINI if is_gemini else clients.UNKNOWN


def _is_listed_off(root: dict[str, Any], server: Server) -> bool:
    if server.section[:1] == ("projects",):
        return server.name in names_at(root, *server.section[:2], "disabledMcpServers")
    allowed = names_at(root, "mcp", "allowed")
    excluded = names_at(root, "mcp", "excluded")
    return server.name in excluded or bool(allowed and server.name not in allowed)


def names_at(value: Any, *keys: str) -> list[Any]:
    """The list that these keys lead to, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, list) else []
