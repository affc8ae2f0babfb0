"""A config's entry, as the plain values that the scanner audits and a baseline records."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from herkos.clients.configs.server import ENV_KEYS, URL_KEYS, Server
from herkos.clients.configs.syntax.document import optional_mapping
from herkos.clients.configs.syntax.tree import Node, list_at, table_at
from herkos.errors import HerkosError
from herkos.settings.schema import Settings
from scanner.baseline import Tool
from scanner.inputs import Field, ScannedServer, WrapFacts
from scanner.redaction import named_words, secret_values

if TYPE_CHECKING:
    from broker.transport.discovery import Discovery

# These are read as the launch line.
_LAUNCH_KEYS = {"command", "cmd", "args"}
# The clients' own filters of a server's tools.
_KEEPING_KEYS = ("includeTools", "enabled_tools", "tools", "available_tools")
_DROPPING_KEYS = ("disabledTools", "excludeTools", "disabled_tools")
_PLACES = {
    **dict.fromkeys(ENV_KEYS, "env"),
    **dict.fromkeys(("headers", "http_headers"), "header"),
}


def scanned_server(entry: Server, discovery: "Discovery | None" = None) -> ScannedServer:
    settings = wrap_settings(entry) or entry.settings
    # A URL beside a command counts too: which of them is used is up to the client.
    beside = entry.text_of(entry.url_node) if entry.url_node else ""
    url = settings.url if settings and settings.url else beside
    server = ScannedServer(
        name=entry.name,
        file=entry.file,
        line=entry.line,
        scope=entry.scope,
        served_as=settings.name if settings and settings.name else entry.serve_name,
        disabled=entry.disabled,
        is_inert=entry.disabled and not (entry.disabled_elsewhere and entry.project),
        wrap_advice=f"run `{entry.register_command()}`",
        command=entry.command,
        url=url,
        wrap=_wrap(entry.wrap.launcher, settings) if entry.wrap and settings else None,
        fields=[*_launch_fields(entry, url), *_setting_fields(entry, entry.entry, "setting")],
        blanket_approvals=list(_blanket_approvals(entry)),
        project_packages=_project_packages(entry),
        is_malformed=entry.problem is not None,
    )
    if discovery is None:
        named = [{"name": name} for name in set(settings.allow_tool)] if settings else []
        lenient = settings and settings._replace(read_only=False)
        return replace(server, reachable_tools=_reachable(entry, lenient, named))
    return replace(
        server,
        tools=discovery.tools,
        instructions=discovery.instructions or "",
        variants=discovery.variants,
        other_instructions=discovery.other_instructions,
        reachable_tools=_reachable(entry, settings, discovery.tools),
        given_secrets=given_secrets(entry),
    )


def wrap_settings(entry: Server) -> Settings | None:
    """The wrap's flags and its policy files; None with no wrap, or if such a file is unusable."""
    if not entry.settings or not (entry.settings.policy or entry.settings.rules):
        return entry.settings
    from herkos.clients.configs.launch import settings_in_force

    try:
        return settings_in_force(entry)
    except HerkosError:
        return None


def given_secrets(entry: Server) -> set[str]:
    """The credentials that it gets once its variables are expanded."""
    from herkos.clients.configs.launch import target_of

    settings, env, _ = target_of(entry)
    return secret_values([*env.items(), *named_words(settings.command), ("", settings.url or "")])


def _blanket_approvals(entry: Server) -> Iterator[Field]:
    for key in ("autoApprove", "alwaysAllow", "trust", "default_tools_approval_mode"):
        if (node := entry.entry.get(key)) is None:
            continue
        if node.value in (True, "*", "approve") or (node.is_list and "*" in node.value):
            yield Field("setting", key, str(node.value), entry.document.line(node.lead))


def _project_packages(entry: Server) -> set[str]:
    if not entry.project or entry.cwd or not entry.command:
        return set()
    manifest = optional_mapping(os.path.join(entry.project, "package.json"))
    return {*table_at(manifest, "dependencies"), *table_at(manifest, "devDependencies")}


def _wrap(launcher: Sequence[str], settings: Settings) -> WrapFacts:
    allows_any = any(set(glob) <= set("*?") and "*" in glob for glob in settings.allow_glob)
    return WrapFacts(
        launcher,
        settings.observe,
        allows_any and not settings.read_only,
        settings.allow_host,
        logs=not settings.no_receipts,
        guards=settings.is_guarded,
    )


def _launch_fields(entry: Server, url: str) -> Iterator[Field]:
    for position, (flag, word) in enumerate(named_words(entry.command)):
        yield Field("args", flag, word, entry.command_line(position))
    if url:
        yield Field("URL", "", url, entry.url_line())


def _setting_fields(entry: Server, mapping: Node, place: str) -> Iterator[Field]:
    """Every other value: clients keep credentials in `apiKey` and `oauth` as well as in `env`."""
    for key, node in mapping.members.items():
        if node.is_mapping and key != "env_http_headers":  # That one holds variables' names.
            yield from _setting_fields(entry, node, _PLACES.get(key, place))
        elif isinstance(node.value, str | int | float):
            is_launch = key in _LAUNCH_KEYS or (key in URL_KEYS and node is entry.url_node)
            if place != "setting" or not is_launch:
                yield Field(place, key, entry.text_of(node), entry.document.line(node.start))


def _reachable(entry: Server, settings: Settings | None, tools: Sequence[Tool]) -> int:
    """How many tools get past both the client's own filters and the wrap."""
    kept = [name for key in _KEEPING_KEYS for name in list_at(entry.entry.value, key)]
    dropped = [name for key in _DROPPING_KEYS for name in list_at(entry.entry.value, key)]
    if kept and "*" not in kept:
        tools = [tool for tool in tools if tool["name"] in kept]
    tools = [tool for tool in tools if tool["name"] not in dropped]
    if not tools or settings is None or settings.observe:
        return len(tools)
    from herkos.settings.tool_access import hiding_rule

    return sum(hiding_rule(settings, tool["name"], dict(tool)) is None for tool in tools)
