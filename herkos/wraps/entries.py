"""Opening a config for an edit, and choosing the entries that a command names."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from herkos.clients.configs.reader import Config, OtherEntry, find_configs, once_each, read_config
from herkos.clients.configs.server import Server
from herkos.clients.configs.syntax.document import ConfigError
from herkos.state.wrapped_configs import wrapped_configs
from herkos.wraps.paths import user_folders
from scanner.baseline import load_baseline
from scanner.errors import ScanError


class OpenedConfigs(NamedTuple):
    configs: list[Config]
    # For each file that could not be read, why.
    unreadable: dict[str, str]

    @property
    def servers(self) -> list[Server]:
        return [server for config in self.configs for server in config.servers]


def open_configs(paths: Sequence[str] = (), remembered: bool = True) -> OpenedConfigs:
    """The named configs, or those found that have entries.

    `remembered` adds the configs that were wrapped, wherever they are.
    """
    if paths:
        named = map(read_config, once_each(paths))
        return OpenedConfigs(
            [c if c.sections or c.others else require_servers(c) for c in named], {}
        )
    configs, unreadable = [], {}
    for path in config_paths() if remembered else find_configs():
        try:
            configs.append(read_config(path))
        except ConfigError as error:
            unreadable[path] = str(error)
    return OpenedConfigs(
        [each for each in configs if each.servers or not_understood(each)], unreadable
    )


def config_paths() -> list[str]:
    return once_each([*find_configs(), *_once_wrapped()])


def _once_wrapped() -> list[str]:
    return list(filter(os.path.isfile, [*wrapped_configs(), *_named_by_baselines()]))


def is_once_wrapped(path: str) -> bool:
    return os.path.realpath(path) in map(os.path.realpath, _once_wrapped())


def _named_by_baselines() -> Iterator[str]:
    """The first release kept no list of configs, but its baselines say which they are for."""
    for folder in user_folders("baselines"):
        for path in sorted(glob.glob(os.path.join(glob.escape(folder), "*.json"))):
            with suppress(ScanError, OSError):
                baseline = load_baseline(path)
                for approval in baseline.approvals:
                    yield os.path.normpath(os.path.join(baseline.folder, approval.file))


def not_understood(config: Config) -> list[OtherEntry]:
    return [other for other in config.others if other.malformed]


def require_servers(config: Config) -> Config:
    if not config.servers:
        others = "".join(f"; {other.name}: {other.reason}" for other in config.others[:3])
        raise ConfigError(
            f"{config.path} has no MCP servers to wrap{others}; check the path, "
            "or add one with `herkos register --config FILE -- COMMAND`"
        )
    return config


def in_scope(servers: Iterable[Server], project: str | None) -> list[Server]:
    """`project` is "user", or the folder of a project in ~/.claude.json."""
    scopes = (project, os.path.abspath(project or ""))
    return [each for each in servers if not project or each.scope in scopes]


def select(config: Config, name: str | None, project: str | None) -> list[Server]:
    servers = in_scope(config.servers, project)
    if project and not servers:
        scopes = ", ".join(dict.fromkeys(each.scope for each in config.servers)) or "none"
        raise ConfigError(f"{config.path} has no servers for {project}; its scopes: {scopes}")
    named = [each for each in servers if name in (None, each.name)]
    if named or name is None:
        return named
    for other in config.others:
        if other.name == name:
            raise ConfigError(f"{config.path}: line {other.line}: {name}: {other.reason}")
    names = ", ".join(dict.fromkeys(each.name for each in servers)) or "none"
    raise ConfigError(f"{config.path} has no server called {name}; its servers: {names}")


def label(server: Server) -> str:
    return scoped_name(server.name, server.scope)


def scoped_name(name: str, scope: str) -> str:
    return name if scope in ("user", "project", "plugin", "managed") else f"{name} ({scope})"


def where(server: Server) -> str:
    return f"{label(server)} in {server.file}"
