"""Opening a config for an edit, and choosing the entries that a command names."""

import os

from herkos.configs import Config, ConfigError, Server, find_configs, read_config


def open_config(path: str) -> Config:
    return read_config(path)


def open_configs(paths: tuple[str, ...]) -> tuple[list[Config], dict[str, str]]:
    """The named configs, or those found that hold servers; and why each other could not be read."""
    if paths:
        named = map(open_config, paths)
        return [each if each.sections else require_servers(each) for each in named], {}
    configs, unreadable = [], {}
    for path in find_configs():
        try:
            configs.append(open_config(path))
        except ConfigError as error:
            unreadable[path] = str(error)
    return [config for config in configs if config.servers], unreadable


def require_servers(config: Config) -> Config:
    if not config.servers:
        others = "".join(f"; {other.name}: {other.reason}" for other in config.others[:3])
        raise ConfigError(
            f"{config.path} has no MCP servers to wrap{others}; check the path, "
            "or add one with `herkos register --config FILE -- COMMAND`"
        )
    return config


def select(config: Config, name: str | None, project: str | None) -> list[Server]:
    """`project` is "user", or the folder of a project in ~/.claude.json."""
    servers = config.servers
    if project:
        servers = [each for each in servers if each.scope in (project, os.path.abspath(project))]
        if not servers:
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
    return server.name if server.scope in ("user", "project") else f"{server.name} ({server.scope})"
