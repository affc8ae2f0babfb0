"""One entry of a config, whichever client's keys it is written with."""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from herkos.clients.configs.clients import Client
from herkos.clients.configs.plugins import Plugin
from herkos.clients.configs.syntax.document import Document
from herkos.clients.configs.syntax.tree import Node, Style
from herkos.clients.configs.wraps import Wrap, find_wrap
from herkos.errors import HerkosError
from herkos.settings.schema import Settings
from herkos.text import shell_command

if TYPE_CHECKING:
    from herkos.clients.configs.reader import Config

URL_KEYS = ("httpUrl", "url", "serverUrl", "uri")
ENV_KEYS = ("env", "environment", "envs")
HEADER_PATHS = (("headers",), ("http_headers",), ("requestOptions", "headers"))
# Codex's members that name the variables which hold headers.
BY_VARIABLE = ("bearer_token_env_var", "env_http_headers")
_LAUNCH_KEYS = ("command", "cmd", *URL_KEYS)
# An added or a remote entry carries in this variable what `unregister` needs to know.
UNDO_VARIABLE = "HERKOS_UNDO"


@dataclass(eq=False)
class Server:
    """Values are as written, with variables unexpanded; launch.py expands them.

    `command`, `url` and `headers` are the real server's, whether or not herkos wraps it.
    """

    name: str
    # "user", "project", "plugin" or "managed"; under `projects` in ~/.claude.json, the folder.
    scope: str
    # The folder that relative paths and ${workspaceFolder} refer to, where the config gives one.
    project: str | None
    config: "Config"
    # The keys that lead to the mapping or list which holds `entry`.
    section: tuple[str, ...]
    entry: Node
    plugin: Plugin | None = None
    # Its client's own switch for it is off, in this file or in another.
    disabled: bool = False
    # Only another file says so, which a teammate or another client may not read.
    disabled_elsewhere: bool = False

    @property
    def client(self) -> Client:
        return self.config.client

    @property
    def document(self) -> Document:
        return self.config.document

    @property
    def file(self) -> str:
        return self.document.path

    @property
    def place(self) -> tuple[str, ...]:
        """What identifies the entry in another reading of the same file."""
        return *self.section, self.name

    @property
    def is_for_one_project(self) -> bool:
        """Whether it lies under `projects` in ~/.claude.json."""
        return self.section[:1] == ("projects",)

    @property
    def entry_options(self) -> list[str]:
        """The options that narrow a command to this entry's config and project."""
        has_projects = self.client.has_projects and self.document.root.has("projects")
        return ["--config", self.file, *(["--project", self.scope] if has_projects else [])]

    def register_command(self, *flags: str) -> str:
        """A `register` of this one entry, ready to paste."""
        entry = [*self.entry_options, "--server", self.name]
        return shell_command(["herkos", "register", *entry, *flags])

    @property
    def may_be_a_strangers(self) -> bool:
        return self.scope in ("project", "plugin")

    @property
    def transport(self) -> str:
        return "remote" if self.url and not self.command else "stdio"

    @property
    def declared_transport(self) -> str | None:
        """As the entry spells it: "sse", "http", "streamableHttp" and so on."""
        paths = [("type",), ("transportType",), ("transport", "type"), ("transport",)]
        nodes = filter(None, (self.entry.get(*path) for path in paths))
        return next((node.value for node in nodes if isinstance(node.value, str)), None)

    @property
    def brokered(self) -> bool:
        return self.wrap is not None

    @property
    def starts_herkos(self) -> bool:
        """Whether it is wrapped, if only by a line that cannot be read."""
        return self._wrap_or_fault is not None

    @property
    def settings(self) -> Settings | None:
        """The wrap's flags."""
        return self.wrap.settings if self.wrap else None

    @property
    def serve_name(self) -> str:
        """Its `--name`, in logs and baselines: the wrap's own, else the key as one plain word."""
        if self.settings and self.settings.name:
            return self.settings.name
        return plain_name(self.name)

    def is_called(self, name: str) -> bool:
        """By its key in the config, or by the --name that logs and denials use."""
        return name in (self.name, self.serve_name)

    @cached_property
    def argv(self) -> tuple[str, ...]:
        """What the client starts, the wrap included. A one-string command is one word."""
        return tuple(self.text_of(word) for word in self.words)

    @property
    def command(self) -> tuple[str, ...]:
        return self.settings.command if self.settings else self.argv

    @property
    def url(self) -> str | None:
        if self.settings:
            return self.settings.url
        return self.text_of(self.url_node) if self.url_node else None

    @cached_property
    def env(self) -> dict[str, str]:
        return self._texts(self.env_node)

    @property
    def headers(self) -> dict[str, str]:
        if not self.wrap:
            return self._texts(self.headers_node)
        moved = self.header_variables.items()
        return {header: self.env[variable] for header, variable in moved if variable in self.env}

    @property
    def header_variables(self) -> dict[str, str]:
        pairs = self.settings.header_env if self.settings else ()
        return {pair.partition("=")[0]: pair.partition("=")[2] for pair in pairs}

    @property
    def cwd(self) -> str | None:
        return self.option("cwd")

    @property
    def undo_note(self) -> dict[str, str]:
        words = (word.partition("=") for word in self.env.get(UNDO_VARIABLE, "").split(","))
        note = {key: value for key, _, value in words}
        return note if note.pop("v", None) == "1" else {}

    def option(self, key: str) -> str | None:
        node = self.holder.first(key) or self.entry.first(key)
        return node.value if node and isinstance(node.value, str) else None

    @property
    def wrap(self) -> Wrap | None:
        return self._wrap_or_fault if isinstance(self._wrap_or_fault, Wrap) else None

    @property
    def problem(self) -> str | None:
        """Why the launch line can be neither run nor edited, if it is malformed."""
        if len(self._holders) > 1:
            return "it has a command or URL both inside and beside `transport`"
        if self.args_node and self.args_node.value is not None and not self.args_node.is_list:
            return "its args is not a list"
        if self.command_node and not self.words:
            return "its command is empty"
        if self.words and not isinstance(self.words[0].value, str):
            return "its command is not a string"
        if any(word.style is not Style.SCALAR or word.value is None for word in self.words):
            return "one of its args is not a string"
        if not self.words and self.url_node and not isinstance(self.url_node.value, str):
            return "its URL is not a string"
        return self.wrap_fault

    @property
    def wrap_fault(self) -> str | None:
        """Why a line that starts herkos cannot be read as a wrap."""
        return self._wrap_or_fault if isinstance(self._wrap_or_fault, str) else None

    @cached_property
    def _wrap_or_fault(self) -> Wrap | str | None:
        try:
            return find_wrap(self.argv)
        except HerkosError as error:
            with suppress(HerkosError, ValueError):
                return find_wrap([*shlex.split(self.argv[0]), *self.argv[1:]]) or str(error)
            return str(error)

    # Lines, for findings.

    @property
    def line(self) -> int:
        return self.document.line(self.entry.lead)

    def command_line(self, position: int = 0) -> int:
        """The line of command[position]."""
        offset = len(self.words) - len(self.command) + position
        return self._line_of(self.words[max(offset, 0)] if offset < len(self.words) else None)

    def url_line(self) -> int:
        in_wrap = (word for word in self.words if self.url and self.url in self.text_of(word))
        return self._line_of(next(in_wrap, self.url_node))

    def _line_of(self, node: Node | None) -> int:
        return self.document.line(node.start) if node else self.line

    # Nodes, for edits.

    @cached_property
    def holder(self) -> Node:
        """The mapping with the launch keys: Cline and older Zed keep them one level down."""
        return self._holders[0] if self._holders else self.entry

    @cached_property
    def _holders(self) -> list[Node]:
        command = self.entry.get("command")
        places = [command if command and command.is_mapping else self.entry]
        places += filter(None, [self.entry.get("transport")])
        return [node for node in places if node is command or node.first(*_LAUNCH_KEYS)]

    @cached_property
    def command_node(self) -> Node | None:
        return self.holder.first(
            "path" if self.holder is self.entry.get("command") else "command", "cmd"
        )

    @property
    def args_node(self) -> Node | None:
        return self.holder.get("args")

    @cached_property
    def words(self) -> list[Node]:
        command, args = self.command_node, self.args_node
        if command is None:
            return []
        first = command.children if command.is_list else [command]
        return first + (args.children if args and args.is_list else [])

    @property
    def url_node(self) -> Node | None:
        return self.holder.first(*URL_KEYS)

    @property
    def env_node(self) -> Node | None:
        return self.holder.first(self.client.env_key, *ENV_KEYS) or self.entry.first(*ENV_KEYS)

    @property
    def headers_node(self) -> Node | None:
        nodes = (each.get(*path) for each in (self.holder, self.entry) for path in HEADER_PATHS)
        return next((node for node in nodes if node and node.is_mapping), None)

    def text_of(self, node: Node) -> str:
        return node.value if isinstance(node.value, str) else self.document.source(node)

    def _texts(self, mapping: Node | None) -> dict[str, str]:
        members = mapping.members if mapping else {}
        return {key: self.text_of(node) for key, node in members.items() if node.value is not None}


def undo_member(note: dict[str, str]) -> dict[str, str]:
    """The member of an env from which `Server.undo_note` reads this note."""
    return {UNDO_VARIABLE: ",".join(f"{key}={value}" for key, value in ({"v": "1"} | note).items())}


def plain_name(name: str) -> str:
    """A name that no client splits, expands or takes for a flag."""
    return re.sub(r"[^\w.@/:+-]+", "-", name).strip("-") or "server"
