"""What programs must be told to work inside: the proxy, the temp folder, and to stay offline."""

import os
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from broker.sandbox.hosts import AllowedHosts
from broker.sandbox.plan import PRIVATE_TEMP, PROXY_ADDRESS

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_NPM_PROXY_VARIABLES = ("npm_config_proxy", "npm_config_https_proxy")
_NO_PROXY_VARIABLES = ("no_proxy", "npm_config_noproxy")
# A registry that no variable names may be set in any config file. Only `*` is sure to allow it.
_UNKNOWN_REGISTRY = "https://unknown.invalid"


class PackageRunner(NamedTuple):
    """A program that asks its registry before it runs a package, even one that it has."""

    name: str
    offline_variable: str
    registry_variables: tuple[str, ...]
    # What it prints when it is offline and the package is not in its cache.
    cold_signs: tuple[bytes, ...]


_RUNNERS = (
    PackageRunner(
        "npx",
        "npm_config_offline",
        ("npm_config_registry",),
        (b"ENOTCACHED",),
    ),
    PackageRunner(
        "uvx",
        "UV_OFFLINE",
        ("UV_DEFAULT_INDEX", "UV_INDEX_URL"),
        (b"network was disabled", b"connectivity is disabled", b"Failed to initialize cache"),
    ),
)
COLD_CACHE_ADVICE = {
    sign: f"{runner.name} cannot download in the sandbox, and its cache lacks this package: "
    "run the server's command once by itself, outside herkos, and start again; "
    f"or allow its registry with --allow-host and set {runner.offline_variable}=false"
    for runner in _RUNNERS
    for sign in runner.cold_signs
}


def adapt(env: Mapping[str, str], allowed: AllowedHosts, is_confined: bool) -> dict[str, str]:
    """The server's environment. `is_confined` says that most of the file system is read-only."""
    adapted = dict(env)
    folded = {name.lower(): value for name, value in env.items()}
    for runner in _RUNNERS:
        if runner.offline_variable.lower() not in folded and not _reaches(runner, folded, allowed):
            adapted[runner.offline_variable] = "true"
    if is_confined:
        adapted["TMPDIR"] = PRIVATE_TEMP
    return adapted | _proxy_variables(allowed) if allowed else adapted


def cache_folders(env: Mapping[str, str]) -> tuple[str, ...]:
    """Where npx and uvx write even when they have the package."""
    home = env.get("HOME") or os.path.expanduser("~")
    cache = env.get("XDG_CACHE_HOME") or f"{home}/.cache"
    data = env.get("XDG_DATA_HOME") or f"{home}/.local/share"
    folders = (
        env.get("npm_config_cache") or env.get("NPM_CONFIG_CACHE") or f"{home}/.npm",
        env.get("UV_CACHE_DIR") or f"{cache}/uv",
        env.get("UV_TOOL_DIR") or f"{data}/uv/tools",
    )
    return tuple(map(os.path.abspath, folders))


def _reaches(runner: PackageRunner, folded: Mapping[str, str], allowed: AllowedHosts) -> bool:
    chosen = (folded.get(name.lower()) for name in runner.registry_variables)
    try:
        url = urlsplit(next(filter(None, chosen), _UNKNOWN_REGISTRY))
        return allowed.allows(url.hostname or "", url.port or (80 if url.scheme == "http" else 443))
    except ValueError:
        return False


def _proxy_variables(allowed: AllowedHosts) -> dict[str, str]:
    url = "http://{}:{}".format(*PROXY_ADDRESS)
    # `localhost` is the sandbox's own, unless the rules speak of the broker's.
    direct = "" if allowed.lists_loopback() else "localhost,127.0.0.1,::1"
    variables = dict.fromkeys((*_PROXY_VARIABLES, *_NPM_PROXY_VARIABLES), url)
    variables |= dict.fromkeys(_NO_PROXY_VARIABLES, direct)
    variables |= {name.upper(): value for name, value in variables.items()}
    # Browsers go round a proxy for loopback addresses. Playwright's do not, once it knows of one.
    playwright = {"PLAYWRIGHT_MCP_PROXY_SERVER": url, "PLAYWRIGHT_MCP_PROXY_BYPASS": direct}
    return variables | playwright | {"NODE_USE_ENV_PROXY": "1"}
