"""The files that `--deny-secret-files` keeps calls away from. See docs/reference/paths.md."""

import os
from collections.abc import Iterator
from functools import partial

from broker.platform.identity import account_home
from broker.policy.paths.protected import CONFIG, Place, ProtectedFiles
from herkos.rules.own_files import RULE_FOLDERS, own_folders, rule_paths, secret_paths
from herkos.settings.schema import Settings
from herkos.state.folders import config_home
from herkos.state.wrapped_configs import wrapped_configs
from scanner.detect.files import secret_places

_OWN = "one of herkos's own files"
_MAX_CONFIG_BYTES = 4 << 20

# An editor's general settings are ordinary work, until a server in them is wrapped.
_GENERAL_SETTINGS = (".vscode/settings.json", ".zed/settings.json")


def protected_files(settings: Settings) -> ProtectedFiles:
    own = [*secret_paths(settings), *rule_paths(settings), *RULE_FOLDERS]
    return ProtectedFiles(partial(_places, own), _is_wrapped_config)


def _is_wrapped_config(path: str) -> bool:
    """Whether the file starts a server through Herkos, whatever the notes say."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        content = file.read() if os.path.getsize(path) <= _MAX_CONFIG_BYTES else b""
    if b"serve" not in content or b"herkos" not in content.lower():
        return False
    from herkos.clients.configs.reader import config_of
    from herkos.clients.configs.syntax.document import ConfigError, parse_document

    try:
        return any(server.brokered for server in config_of(parse_document(path, content)).servers)
    except ConfigError:
        return False


def _places(own: list[str]) -> Iterator[Place]:
    from herkos.clients.configs.clients import BY_FILE_NAME, CLIENTS
    from herkos.clients.configs.locations import user_patterns

    yield from (Place(path, _OWN) for path in own)
    yield Place(own_folders()[0])  # So that the key counts among the credentials.
    yield from (Place(path, CONFIG) for path in (*wrapped_configs(), *BY_FILE_NAME))
    for client in CLIENTS:
        for pattern in (*user_patterns(client), *client.project_files):
            if pattern not in _GENERAL_SETTINGS:
                yield Place(pattern, CONFIG, is_pattern=True)
    yield from map(Place, _credentials())


def _credentials() -> Iterator[str]:
    """The detector's places, where they are on this machine."""
    homes = {os.path.expanduser("~"), account_home()}
    settings = {config_home(), os.environ.get("LOCALAPPDATA"), *(f"{h}/.config" for h in homes)}
    folders = {"~": homes, "APP": set(filter(None, settings))}
    for place in secret_places():
        start, _, rest = place.partition("/")
        if start in folders:
            yield from (os.path.join(folder, rest) for folder in folders[start])
        else:
            yield place
