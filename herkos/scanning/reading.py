"""The files of a scan, read one by one so that a broken file or entry hides no other."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from herkos import configs
from herkos.audit_input import scanned_server, wrap_settings
from herkos.configs.locations import locate
from herkos.errors import HerkosError
from herkos.scanning.manifest import is_manifest, read_manifest
from scanner.findings import Finding, unchecked
from scanner.server import ScannedServer


@dataclass
class Inputs:
    files: dict[str, str] = field(default_factory=dict)
    unreadable: list[str] = field(default_factory=list)
    servers: list[ScannedServer] = field(default_factory=list)
    faults: list[Finding] = field(default_factory=list)
    # The servers that a probe may start, each with its entry.
    startable: dict[ScannedServer, configs.Server] = field(default_factory=dict)


def read_inputs(paths: Sequence[str]) -> Inputs:
    inputs = Inputs()
    for path in {os.path.realpath(path): path for path in paths or _found()}.values():
        try:
            _read(path, inputs, is_named=bool(paths))
        except HerkosError as error:
            inputs.unreadable.append(str(error))
    if not inputs.files:
        nothing = "found no MCP config for this user or project; name one: herkos scan FILE"
        raise HerkosError("; ".join(inputs.unreadable) or nothing)
    return inputs


def _found() -> list[str]:
    here = os.path.join(os.getcwd(), "")
    return [path.removeprefix(here) for path in configs.find_configs()]


def _read(path: str, inputs: Inputs, is_named: bool) -> None:
    config = configs.read_config(path)
    if is_manifest(config.document):
        servers, faults = read_manifest(config.document)
        inputs.servers += servers
        inputs.faults += faults
    elif not (config.sections or config.others or is_named):
        return
    elif not (config.sections or config.others) and not _holds_other_settings(path):
        raise HerkosError(
            f"{path} is not an MCP config: it has no mcpServers, servers or like section; "
            "run `herkos scan` with no file to find your configs"
        )
    inputs.files[path] = hashlib.sha256(config.document.data).hexdigest()
    for entry in config.servers:
        _add_entry(entry, inputs)
    for other in config.others:
        if other.malformed:
            nameless = ScannedServer(other.name, path, other.line)
            inputs.faults.append(unchecked(nameless, other.reason, "correct the entry"))


def _holds_other_settings(path: str) -> bool:
    """A client's general settings file is what it should be even with no servers in it."""
    return locate(path).client is not None and "mcp" not in os.path.basename(path).lower()


def _add_entry(entry: configs.Server, inputs: Inputs) -> None:
    server = scanned_server(entry)
    inputs.servers.append(server)
    if entry.problem:
        inputs.faults.append(unchecked(server, entry.problem, "correct the entry"))
    elif entry.brokered and wrap_settings(entry) is None:
        detail = "the policy file of its wrap is missing or invalid"
        inputs.faults.append(unchecked(server, detail, "see why with `herkos doctor`"))
    elif not entry.disabled:
        inputs.startable[server] = entry
