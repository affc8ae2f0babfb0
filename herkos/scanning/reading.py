"""The files of a scan, read one by one so that a broken file or entry hides no other."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from herkos.clients.audit_input import scanned_server, wrap_settings
from herkos.clients.configs.locations import locate
from herkos.clients.configs.reader import Config, find_configs, read_config
from herkos.clients.configs.server import Server
from herkos.clients.settings import powers_of, powers_of_container
from herkos.clients.settings.files import find_settings
from herkos.errors import HerkosError
from herkos.scanning.agent_files import (
    add_front_matter,
    is_of_type,
    read_bytes,
    references,
    text_file,
)
from herkos.scanning.manifest import is_manifest, read_manifest
from herkos.scanning.walk import Walk
from scanner.detect.files import FileType, read_as
from scanner.findings import Finding, Issue, unchecked
from scanner.inputs import AgentFile, ScannedServer
from scanner.kinds import UNCHECKED

_DOCUMENTS = (FileType.CONFIG, FileType.SHARED, FileType.CONTAINER)
_PROGRAMS = (FileType.SCRIPT, FileType.ANSWERER)
_SPEAKS_OF_AGENTS = re.compile(
    rb'(?i)"(?:mcp|context_servers|hooks"|agent"|claudeCode)|approve|folderOpen'
)
_TEST_DATA = {"fixtures", "__fixtures__", "testdata", "test-fixtures", "test_fixtures"}


@dataclass
class Inputs:
    files: dict[str, str] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    servers: list[ScannedServer] = field(default_factory=list)
    agent_files: list[AgentFile] = field(default_factory=list)
    faults: list[Finding] = field(default_factory=list)
    # The servers that come from a config, and of those, the ones that a probe may start.
    entries: dict[ScannedServer, Server] = field(default_factory=dict)
    startable: dict[ScannedServer, Server] = field(default_factory=dict)
    # Files that were found in a folder of test data.
    test_data: set[str] = field(default_factory=set)
    # Each file is read once as each type, by however many names it is reached.
    seen: set[tuple[str, FileType]] = field(default_factory=set)


class _Source(NamedTuple):
    path: str
    type: FileType
    # Named on the command line, loaded by a client for this user or project, or met on the way.
    origin: Literal["named", "user", "project", "found"] = "found"


def read_inputs(paths: Sequence[str], is_excluded: Callable[[str], bool]) -> Inputs:
    inputs = Inputs()
    if not paths:
        _read_all(list(_loaded_by_clients()), inputs)
    for path in {os.path.realpath(path): path for path in paths}.values():
        if os.path.isdir(path):
            _read_folder(Walk(path, is_excluded), inputs)
        else:
            file_type = read_as(os.path.abspath(path)) or FileType.SHARED
            _read_all([_Source(path, file_type, "named")], inputs)
    if not inputs.files and not inputs.folders:
        nothing = "found no MCP config for this user or project; name one: herkos scan FILE"
        raise HerkosError("; ".join(inputs.unreadable) or nothing)
    return inputs


def _loaded_by_clients() -> Iterator[_Source]:
    """The MCP configs and the clients' own settings, of this user and this project."""
    configs = [(path, locate(path).project is None) for path in find_configs()]
    settings = [(file.path, file.scope == "user") for file in find_settings()]
    here = os.path.join(os.getcwd(), "")
    for path, is_users_own in [*configs, *settings]:
        file_type = FileType.COMMAND_RULES if path.endswith(".rules") else read_as(path)
        origin: Literal["user", "project"] = "user" if is_users_own else "project"
        yield _Source(path.removeprefix(here), file_type or FileType.CONFIG, origin)


def _read_folder(walk: Walk, inputs: Inputs) -> None:
    inputs.folders.append(walk.root)
    # A link comes after the file that it leads to, so that findings name the file itself.
    found = sorted(walk.files(), key=lambda each: os.path.islink(each[0]))
    _read_all([_Source(*each) for each in found], inputs, walk)
    inputs.unreadable += walk.unreadable
    inputs.faults = [fault for fault in inputs.faults if fault.file not in inputs.test_data]
    if walk.links_out:
        links = ", ".join(dict.fromkeys(walk.links_out))
        inputs.notes.append(f"not read, as they lead out of {walk.root}: {links}")


def _read_all(sources: list[_Source], inputs: Inputs, walk: Walk | None = None) -> None:
    """Also what they refer to: all that the walk admits, or with none, the programs of hooks."""
    for source in sources:  # It grows as files refer to others.
        path = source.path
        identity = os.path.realpath(path), source.type
        if identity in inputs.seen:
            continue
        inputs.seen.add(identity)
        if walk and _TEST_DATA.intersection(os.path.relpath(path, walk.root).split(os.sep)):
            inputs.test_data.add(path)
        try:
            read = _read_settings if source.type in _DOCUMENTS else _read_text
            for to, kind in read(source, inputs):
                is_wanted = walk.admits(to) if walk else kind in _PROGRAMS and os.path.isfile(to)
                if is_wanted and is_of_type(to, kind):
                    sources.append(_Source(os.path.normpath(to), kind))
        except HerkosError as error:
            (inputs.notes if path in inputs.test_data else inputs.unreadable).append(str(error))


def _read_settings(source: _Source, inputs: Inputs) -> Iterable[tuple[str, FileType]]:
    path, file_type, origin = source
    is_config = file_type is FileType.CONFIG
    may_be_anothers = origin == "found" and not is_config
    try:
        config = read_config(path)
    except HerkosError:
        if may_be_anothers and not _SPEAKS_OF_AGENTS.search(read_bytes(path)):
            return ()
        raise
    read = powers_of_container if file_type is FileType.CONTAINER else powers_of
    file = read(config.document)
    file.is_users_own = origin == "user"
    may_keep_servers = not may_be_anothers or config.servers or ("mcpServers",) in config.sections
    gives_power = (may_keep_servers and _add_servers(config, inputs)) or file.gives_power
    if origin == "named" and not gives_power and not _is_general_settings(source):
        raise HerkosError(
            f"{path} is not an MCP config: it has no mcpServers, servers or like section; "
            "run `herkos scan` with no file to find your configs"
        )
    if gives_power or is_config or file.fields or origin == "named":
        _add_file(file, config.document.data, inputs)
    return references(file, config.document)


def _is_general_settings(source: _Source) -> bool:
    """Whether it is a client's file that is what it should be even with no servers in it."""
    is_known = source.type is FileType.CONFIG or locate(source.path).client is not None
    return is_known and "mcp" not in os.path.basename(source.path).lower()


def _read_text(source: _Source, inputs: Inputs) -> Iterable[tuple[str, FileType]]:
    data = read_bytes(source.path)
    file = text_file(source.path, data, source.type)
    try:
        add_front_matter(file)
    except HerkosError as error:
        detail = str(error).removeprefix(f"{source.path}: ")
        inputs.faults.append(
            Issue(UNCHECKED, detail, "correct it", subject="front matter").of(file)
        )
    _add_file(file, data, inputs)
    return references(file, None)


def _add_file(file: AgentFile, data: bytes, inputs: Inputs) -> None:
    inputs.files[file.path] = hashlib.sha256(data).hexdigest()
    inputs.agent_files.append(file)


def _add_servers(config: Config, inputs: Inputs) -> bool:
    """Whether the file is one that keeps servers."""
    if is_manifest(config.document):
        servers, faults = read_manifest(config.document)
        inputs.servers += servers
        inputs.faults += faults
    elif config.sections or (config.others and locate(config.path).client):
        _add_entries(config, inputs)
    else:
        return False
    return True


def _add_entries(config: Config, inputs: Inputs) -> None:
    for entry in config.servers:
        server = scanned_server(entry)
        inputs.servers.append(server)
        inputs.entries[server] = entry
        if entry.problem:
            inputs.faults.append(unchecked(server, entry.problem, "correct the entry"))
        elif entry.brokered and wrap_settings(entry) is None:
            detail = "the policy file of its wrap is missing or invalid"
            inputs.faults.append(unchecked(server, detail, "see why with `herkos doctor`"))
        elif not entry.disabled and config.path not in inputs.test_data:
            inputs.startable[server] = entry
    for other in config.others:
        if other.malformed:
            nameless = ScannedServer(other.name, config.path, other.line)
            inputs.faults.append(unchecked(nameless, other.reason, "correct the entry"))
    if names := ", ".join(other.name for other in config.others if not other.malformed):
        inputs.notes.append(f"{config.path} does not say how these start: {names}")
