"""Turning an entry into what its client would start: argv, environment and folder."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from herkos.clients.configs.clients import CODEX, GEMINI
from herkos.clients.configs.mcp_remote import read_mcp_remote, variable_for
from herkos.clients.configs.reader import Config
from herkos.clients.configs.server import Server
from herkos.clients.configs.syntax.tree import list_at, table_at
from herkos.clients.configs.variables import expand
from herkos.errors import HerkosError
from herkos.settings.argv import format_serve_argv, parse_serve_argv
from herkos.settings.policy_file import read_policy, with_values
from herkos.settings.schema import Settings
from scanner.detect.secrets import find_secrets

# What a client passes on even if it drops the rest, on POSIX and on Windows.
_ALWAYS_PASSED = {
    *("HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"),
    *("APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES"),
    *("SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE"),
}
_LOOKS_SECRET = re.compile(
    "TOKEN|SECRET|PASSW|KEY|AUTH|CRED|PRIVATE|CERT|CLIENT_ID|CONNECTION_STRING|WEBHOOK"
    "|DATABASE_URL|DB_URI",
    re.IGNORECASE,
)


class Target(NamedTuple):
    """`settings.command` is run as it is; without one, `settings.url` is asked."""

    settings: Settings
    env: Mapping[str, str]
    cwd: str = ""


def target_of(server: Server, settings: Settings | None = None) -> Target:
    """The real server, not its wrap. `settings` stands in for the flags of the wrap."""
    # The client itself reads a remote entry's variables, from its whole environment.
    is_started = server.transport == "stdio"
    env = _environment(server, _passed_on(server) if is_started else dict(os.environ))
    settings = (settings or _flags_of(server))._replace(command=server.command)
    if server.transport == "remote" and not server.brokered:
        env |= {variable_for(name): expanded(server, text) for name, text in server.headers.items()}
        own = as_flags(server)
        settings = settings._replace(
            url=own.url,
            header_env=tuple(dict.fromkeys(settings.header_env + own.header_env)),
            bearer_env=settings.bearer_env or own.bearer_env,
            transport=settings.transport or own.transport,
        )
    elif settings.url and (line := read_mcp_remote(server.command)):  # The wrap takes its place.
        settings = settings._replace(command=())
        added = line.as_settings()[1]
        env |= {name: expanded(server, text) for name, text in added.items()}
    if settings.bearer_file:
        settings = settings._replace(bearer_file=path_in(server, settings.bearer_file))
    words = [expanded(server, word) for word in format_serve_argv(settings)]
    return Target(parse_serve_argv(words), env, folder_of(server))


def client_target_of(server: Server) -> Target:
    """The entry as it is written, wrap and all, with only the variables its client passes on."""
    command = tuple(expanded(server, word) for word in server.argv)
    return Target(
        Settings(command=command), _environment(server, _passed_on(server)), folder_of(server)
    )


def as_flags(server: Server) -> Settings:
    """The flags of its wrap, or those with which `serve` would reach the same server."""
    if server.settings or server.transport == "stdio":
        return server.settings or Settings(command=server.command)
    variables = {header: variable_for(header) for header in server.headers}
    variables |= table_at(server.entry.value, "env_http_headers")
    # Only "sse" needs saying: Streamable HTTP is tried first, and clients fall back from it.
    is_sse = (server.declared_transport or "").lower() == "sse"
    return Settings(
        url=server.url,
        header_env=tuple(f"{header}={variable}" for header, variable in variables.items()),
        bearer_env=server.option("bearer_token_env_var"),
        transport="sse" if is_sse else None,
    )


def own_account(server: Server) -> str | None:
    """The entry's name, if another beside it has the same URL.

    A client signs in to each entry by itself, and two accounts are the usual reason for such twins.
    """
    address = _address_of(server)
    has_twin = address and _entries_by_address(server.config)[server.section, address] > 1
    return server.serve_name if has_twin else None


@lru_cache(maxsize=8)
def _entries_by_address(config: Config) -> Counter[tuple[tuple[str, ...], str]]:
    return Counter((each.section, _address_of(each)) for each in config.servers)


def _flags_of(server: Server) -> Settings:
    return server.settings or Settings(account=own_account(server) if server.url else None)


def _address_of(server: Server) -> str:
    line = read_mcp_remote(server.command)
    return (server.url or (line.url if line else "")).rstrip("/")


def expanded(server: Server, text: str, more_forms: tuple[str, ...] = ()) -> str:
    root = server.plugin.root if server.plugin else os.path.dirname(os.path.abspath(server.file))
    forms = server.client.expands + more_forms + (("${PLUGIN_ROOT}",) if server.plugin else ())
    return expand(text, forms, _workspace(server), root)


def folder_of(server: Server) -> str:
    """The working folder: the entry's own, else its project's, else ours."""
    cwd = os.path.expanduser(expanded(server, server.cwd or "."))
    is_from_plugin = server.plugin and server.cwd and server.client is CODEX
    start = server.plugin.root if server.plugin and is_from_plugin else _workspace(server)
    return os.path.normpath(os.path.join(start, cwd))


def path_in(server: Server, path: str) -> str:
    """The file that a path in the entry's args means."""
    written = os.path.expanduser(expanded(server, path))
    return os.path.normpath(os.path.join(folder_of(server), written))


def settings_in_force(
    server: Server, settings: Settings | None = None, rules: Mapping[str, Any] | None = None
) -> Settings:
    """The flags of its wrap, or `settings` in their place, joined with their policy and rules.

    `rules` stands in for what the rules file holds.
    """
    settings = settings or _flags_of(server)
    if rules is None and settings.rules:
        rules = read_policy(existing_file(server, settings.rules, "rules"))
    settings = with_values(settings, dict(rules or {}))
    if settings.policy:
        settings = with_values(
            settings, read_policy(existing_file(server, settings.policy, "policy"))
        )
    return settings


def existing_file(server: Server, path: str, flag: str) -> str:
    path = path_in(server, path)
    # A stranger's config could name a pipe, and reading that would never end.
    if not os.path.isfile(path):
        raise HerkosError(f"there is no {flag} file at {path}; restore it, or check --{flag}")
    return path


def launch_line(server: Server) -> list[str]:
    """The real server's command, or its URL alone, as `serve` is given it."""
    return [expanded(server, word) for word in server.command or (server.url or "",)]


def _workspace(server: Server) -> str:
    # ~/.claude.json keeps the entries of projects that are long gone.
    is_gone = server.project == server.scope and not os.path.isdir(server.scope)
    return server.project if server.project and not is_gone else os.getcwd()


def withheld(server: Server, names: Iterable[str]) -> list[str]:
    """Those of these variables that are set here, and that the entry would not be given."""
    given = {*_passed_on(server), *server.env}
    return [name for name in names if os.environ.get(name) and name not in given]


def _passed_on(server: Server) -> dict[str, str]:
    """Our environment, without what the entry's client would withhold."""
    listed = list_at(server.entry.value, "env_vars")
    named = {*_ALWAYS_PASSED, *(str(table_at(each).get("name", each)) for each in listed)}

    def is_passed(name: str, value: str) -> bool:
        if name in named or server.client.drops_env:
            return name in named
        if server.client.drops_secrets:
            return not (_LOOKS_SECRET.search(name) or any(find_secrets(value)))
        return True

    return {name: value for name, value in os.environ.items() if is_passed(name, value)}


def _environment(server: Server, inherited: dict[str, str]) -> dict[str, str]:
    env = inherited | _env_file(server)
    more_forms = ("%V%",) if os.name == "nt" and server.client is GEMINI else ()
    env |= {name: expanded(server, text, more_forms) for name, text in server.env.items()}
    members = server.env_node.members if server.env_node else {}
    unset = {name for name, node in members.items() if node.value is None}
    return {name: value for name, value in env.items() if name not in unset}


def _env_file(server: Server) -> dict[str, str]:
    path = server.option("envFile")
    if path is None:
        return {}
    from dotenv import dotenv_values

    path = os.path.join(_workspace(server), os.path.expanduser(expanded(server, path)))
    if not os.path.isfile(path):
        return {}
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        values = dotenv_values(stream=file, interpolate=False)
    return {name: value for name, value in values.items() if value is not None}
