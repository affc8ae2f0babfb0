"""The flags that a wrap ends up with: those it had, changed only where `register` was told to."""

import os
import re
from collections.abc import Collection
from typing import Any

from herkos.clients.configs.launch import as_flags
from herkos.clients.configs.reader import Config
from herkos.clients.configs.server import Server, plain_name
from herkos.errors import HerkosError
from herkos.settings.schema import DEFAULTS, FLAGS, Settings
from herkos.state.folders import default_key, default_receipts
from herkos.wraps.edit.added import is_go_entry
from herkos.wraps.paths import for_client
from scanner.detect.secrets import find_secrets

_PLAIN_NAME = re.compile(r"[\w.:/@+-]+")
_EXPANDED = re.compile(r"[$`%{}\x00-\x1f]|^~")
_VARIABLE = re.compile(r"[A-Za-z_][\w.-]*")
_OPPOSITES = {"receipts": "no_receipts", "no_receipts": "receipts"}


def is_plain(tool: str) -> bool:
    """Whether no client would split this name, expand it, or have a shell act on it."""
    return bool(_PLAIN_NAME.fullmatch(tool))


def check_given(config: Config, given: Settings) -> None:
    if given.listen or given.token_file:
        raise HerkosError(
            "a client starts its entries over stdio; use --listen with `herkos serve`"
        )
    variables = [("--header-env", pair.partition("=")[2]) for pair in given.header_env]
    variables += [("--bearer-env", given.bearer_env)] if given.bearer_env else []
    for flag, variable in variables:
        if not _VARIABLE.fullmatch(variable) or any(find_secrets(variable)):
            raise HerkosError(
                f"{flag} takes the name of a variable, not its value, which would be written "
                "into the config; put the value in the entry's env"
            )
    for tool in given.allow_tool:
        if _EXPANDED.search(tool) or (config.client.splits_args and not is_plain(tool)):
            raise HerkosError(
                f"the client could expand or split the tool name {tool!r} in args; "
                "allow it with `herkos allow`, or in a --policy file"
            )


def field_named(flag: str) -> str:
    field = flag.lstrip("-").replace("-", "_")
    if field not in FLAGS or field == "url":
        raise HerkosError(f"--unset takes a flag of `herkos serve`, such as observe, not {flag}")
    return field


def merged(server: Server, given: Settings, unset: Collection[str]) -> Settings:
    """An --allow-tool list replaces the old one. Other lists grow, so no rule is lost unasked."""
    old = as_flags(server)
    values = old._asdict() | {field: DEFAULTS[field] for field in unset}
    for field, value in given.flags_given().items():
        value = _resolvable(server, field, value)
        if isinstance(value, tuple):
            earlier = () if field == "allow_tool" else values[field]
            value = tuple(dict.fromkeys(earlier + value))
        if field in _OPPOSITES and not getattr(given, _OPPOSITES[field]):
            values[_OPPOSITES[field]] = DEFAULTS[_OPPOSITES[field]]
        values[field] = value
    values |= dict.fromkeys(given.switched_off, False)
    still_off = (field for field in old.switched_off if not (values[field] or field in unset))
    values["switched_off"] = tuple(dict.fromkeys((*still_off, *given.switched_off)))
    if given.name or not (values["name"] or is_go_entry(server)):
        values["name"] = plain_name(given.name or server.name)
    return Settings(**values)


def with_own_folders(config: Config, settings: Settings, in_force: Settings) -> Settings:
    """Clients drop XDG variables, and the wrap would then use another key and log folder."""
    if config.project or in_force.no_receipts:
        return settings
    bare = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    if not in_force.key and default_key() != default_key(bare):
        settings = settings._replace(key=default_key())
    if not in_force.receipts and default_receipts() != default_receipts(bare):
        settings = settings._replace(receipts=default_receipts())
    return settings


def _resolvable(server: Server, field: str, value: Any) -> Any:
    if field == "arg_under":
        rules = (rule.partition("=") for rule in value)
        return tuple(
            argument + equals + (folder and for_client(server, folder))
            for argument, equals, folder in rules
        )
    if not FLAGS[field].is_path:
        return value
    if isinstance(value, tuple):
        return tuple(for_client(server, path) for path in value)
    return for_client(server, value)
