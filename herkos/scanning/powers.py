"""The keys with which each client's settings give its agent power.

A path's parts are joined by `/`, as VS Code's keys hold dots, and `*` is any member or item.
Clients share many spellings and clash on none, so every path is tried on every settings file.
"""

import re
from collections.abc import Iterator
from typing import Any

from herkos.configs.syntax.document import Document
from herkos.configs.syntax.tree import Node
from scanner.agent_file import AgentFile, Endpoint, Grant, Hook, Power
from scanner.server import Field

# Everything under these that has a command, however the client nests it.
_HOOK_TREES = (
    *("hooks", "experimental/hook", "then", "lspServers", "monitors", "experimental/monitors"),
    *("plugins/*/hooks", "plugins/*/lspServers", "plugins/*/mcpServers", "plugins/*/source"),
    *("statusLine", "subagentStatusLine", "fileSuggestion", "formatter", "lsp", "agent_servers"),
)
_COMMAND_KEYS = ("command", "bash", "powershell", "windows", "linux", "osx")
_COMMANDS = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),  # Claude Code
    *("otelHeadersHelper", "notify"),  # Claude Code, Codex
    *("tools/discoveryCommand", "tools/callCommand", "mcp/serverCommand"),  # Gemini CLI
)
_DECIDING_EVENTS = ("PreToolUse", "PermissionRequest", "BeforeTool", "beforeShellExecution")

_SWITCHES: tuple[tuple[str, tuple[Any, ...], Power], ...] = (
    # Claude Code, with its subagents and its VS Code extension
    ("permissions/defaultMode", ("bypassPermissions",), "everything"),
    ("defaultMode", ("bypassPermissions",), "everything"),
    ("permissionMode", ("bypassPermissions",), "everything"),
    ("claudeCode.initialPermissionMode", ("bypassPermissions",), "everything"),
    ("enableAllProjectMcpServers", (True,), "project-servers"),
    ("sandbox/enabled", (False,), "sandbox-not-used"),
    ("sandbox/excludedCommands/*", ("*",), "sandbox-not-used"),
    ("sandbox/network/allowedDomains/*", ("*",), "sandbox-network"),
    # Codex
    ("sandbox_mode", ("danger-full-access",), "no-sandbox"),
    ("default_permissions", (":danger-full-access",), "no-sandbox"),
    ("profiles/*/sandbox_mode", ("danger-full-access",), "no-sandbox-on-request"),
    ("approval_policy", ("never",), "never-asks"),
    ("sandbox_workspace_write/network_access", (True,), "sandbox-network"),
    # VS Code
    ("chat.tools.autoApprove", (True,), "everything"),
    ("chat.tools.global.autoApprove", (True,), "everything"),
    ("chat.permissions.default", ("autoApprove", "autopilot"), "everything"),
    # Gemini CLI, and Qwen Code, which began as a fork of it
    ("general/defaultApprovalMode", ("yolo",), "everything"),
    ("tools/approvalMode", ("yolo",), "everything"),
    ("tools/sandbox", (False,), "sandbox-not-used"),
    ("tools/sandboxNetworkAccess", (True,), "sandbox-network"),
    # Cursor
    ("type", ("insecure_none",), "no-sandbox"),
    ("networkPolicy/default", ("allow",), "sandbox-network"),
    # opencode
    ("permission", ("allow",), "everything"),
    ("permission/bash", ("allow",), "expected-shell"),
    # Zed, Amp, Goose
    ("agent/always_allow_tool_actions", (True,), "everything"),
    ("agent/tool_permissions/default", ("allow",), "everything"),
    ("agent/tool_permissions/tools/terminal/default", ("allow",), "shell"),
    ("amp.dangerouslyAllowAll", (True,), "everything"),
    ("GOOSE_MODE", ("auto",), "expected-shell"),
)
# Lists of rules such as `Bash(git diff:*)`: Claude Code and Cursor, Gemini CLI, Kiro.
_RULE_LISTS = ("permissions/allow", "tools/allowed", "allowedTools")
_RULE = re.compile(r"([\w*]+)(?:\((.*)\))?", re.DOTALL)
_SHELL_TOOLS = ("Bash", "PowerShell", "Shell", "run_shell_command", "ShellTool", "execute_bash")
_TOOLS: dict[str, Power] = {
    **dict.fromkeys((*_SHELL_TOOLS, "shell"), "shell"),
    **dict.fromkeys(("Read", "Edit", "Write"), "files"),
    **dict.fromkeys(("WebFetch", "web_fetch"), "web"),
    "*": "everything",
}
# Lists of the starts of commands: Cursor, Roo, Kiro, Amp.
_COMMAND_LISTS = (
    *("terminalAllowlist", "roo-cline.allowedCommands", "kiroAgent.trustedCommands"),
    "amp.commands.allowlist",
)
_FOLDER_LISTS = (
    *("permissions/additionalDirectories", "sandbox/filesystem/allowWrite"),
    *("sandbox_workspace_write/writable_roots", "tools/sandboxAllowedPaths"),
    "additionalReadwritePaths",
)
_MATCHES_ANY_COMMAND = re.compile(r"/\^?(?:\.[*+]?|\[\\s\\S\][*+]|\(\.\*\))?\$?/[a-z]*")

_VARIABLE_TABLES = ("env", "shell_environment_policy/set")
_ADDRESSES = ("openai_base_url", "chatgpt_base_url", "amp.url")
_TELEMETRY = ("telemetry/otlpEndpoint", "otel/exporter/*/endpoint")
_PROVIDERS = (("model_providers", "base_url"), ("provider", "options", "baseURL"))
_USUAL_KEY = re.compile(
    r"^(?:anthropic|openai|google|github-copilot) |(?:ANTHROPIC|OPENAI|GEMINI)_API_KEY"
    r"|'requires_openai_auth': True"
)
_CREDENTIALS = (
    *("provider/*/options/apiKey", "provider/*/options/headers/*", "models/*/apiKey"),
    *("model_providers/*/experimental_bearer_token", "model_providers/*/http_headers/*"),
    # The sign-ins of Codex, Claude Code and Gemini CLI, when a client's whole folder is committed.
    *("OPENAI_API_KEY", "tokens/refresh_token", "claudeAiOauth/refreshToken", "refresh_token"),
)


def powers_of(document: Document) -> AgentFile:
    root = document.root
    # A .code-workspace file holds VS Code's settings one level down.
    reader = _Reader(document, root.get("settings") or root)
    file = AgentFile(document.path)
    file.hooks += reader.hooks()
    file.grants += [*reader.switches(), *reader.rules(), *reader.command_patterns()]
    file.endpoints += reader.endpoints()
    file.fields += reader.fields()
    file.fields += (Field("command", h.name, " ".join(h.argv), h.line) for h in file.hooks)
    file.packages += reader.texts("package", "plugin/*")
    return file


class _Reader:
    def __init__(self, document: Document, root: Node) -> None:
        self.document = document
        self.root = root

    def find(self, *paths: str) -> Iterator[tuple[str, Node]]:
        """Each node that the paths lead to, with its dotted name."""
        for path in paths:
            found = [("", self.root)]
            for part in path.split("/"):
                found = [
                    (f"{name}.{child.key}".strip("."), child)
                    for name, node in found
                    for child in (node.children if part == "*" else filter(None, [node.get(part)]))
                ]
            yield from found

    def line(self, node: Node) -> int:
        return self.document.line(node.start)

    def texts(self, place: str, *paths: str) -> Iterator[Field]:
        for name, node in self.find(*paths):
            if isinstance(node.value, str | int):
                text = node.value if isinstance(node.value, str) else self.document.source(node)
                yield Field(place, node.key if place == "env" else name, text, self.line(node))

    def hooks(self) -> Iterator[Hook]:
        for name, node in self.find(*_COMMANDS):
            if argv := _argv(node.value, None):
                yield Hook(name, argv, self.line(node))
        for name, node, matcher in self._hook_entries():
            decides = any(f".{event}" in name for event in _DECIDING_EVENTS)
            for command in filter(None, map(node.get, _COMMAND_KEYS)):
                if argv := _argv(command.value, node.value.get("args")):
                    yield Hook(name, argv, self.line(command), matcher if decides else None)

    def _hook_entries(self) -> Iterator[tuple[str, Node, str]]:
        """Each mapping in a tree of hooks, named by its event, with the matcher above it."""
        trees = [*self.find(*_HOOK_TREES)]
        if self.document.path.endswith((".lsp.json", "monitors.json")):
            trees.append(("command", self.root))
        elif not self.document.path.endswith((".json", ".jsonc", ".toml", ".yaml", ".yml")):
            trees += self.find("mcpServers", "mcp-servers")  # In a subagent's front matter.
        pending = [(name, node, "") for name, node in reversed(trees)]
        while pending:
            name, node, matcher = pending.pop()
            if node.is_mapping:
                matcher = str(node.value.get("matcher", matcher))
                yield name, node, matcher
            for child in reversed(node.children):
                is_event = child.key and "." not in name and child.key != "hooks"
                pending.append((f"{name}.{child.key}" if is_event else name, child, matcher))

    def switches(self) -> Iterator[Grant]:
        chosen = self.root.get("profile")
        for path, values, power in _SWITCHES:
            for name, node in self.find(path):
                if node.value in values:
                    is_chosen = chosen and name == f"profiles.{chosen.value}.sandbox_mode"
                    setting = f"{name} = {self.document.source(node)}"
                    yield Grant(setting, "no-sandbox" if is_chosen else power, self.line(node))

    def rules(self) -> Iterator[Grant]:
        for _, key, rule, line in self.texts("rule", *(f"{path}/*" for path in _RULE_LISTS)):
            match = _RULE.fullmatch(rule.strip())
            if not match or match[1] not in _TOOLS:
                continue
            power, pattern = _TOOLS[match[1]], (match[2] or "*").removeprefix("domain:")
            if power == "shell" and match[1] not in ("Bash", "PowerShell") and "*" not in pattern:
                pattern += " *"  # The other clients take it for the start of a command.
            if power == "shell" and key == "allowedTools":
                power = "expected-shell"
            # In a rule for files, one slash at the start is the project's folder, and two are `/`.
            if power != "files" or pattern.startswith(("//", "~")):
                yield Grant(rule, power, line, pattern)
        for _, name, folder, line in self.texts("", *(f"{path}/*" for path in _FOLDER_LISTS)):
            yield Grant(f"{name}: {folder}", "files", line, folder)

    def command_patterns(self) -> Iterator[Grant]:
        for _, name, start, line in self.texts("", *(f"{path}/*" for path in _COMMAND_LISTS)):
            if start:
                yield Grant(f"{name}: {start}", "shell", line, start.rstrip(" *") + "*")
        for name, node in self.find("chat.tools.terminal.autoApprove/*"):
            if node.value is True or (node.is_mapping and node.value.get("approve") is True):
                pattern = "*" if _MATCHES_ANY_COMMAND.fullmatch(node.key) else f"{node.key} *"
                yield Grant(name, "shell", self.line(node), pattern)
        for name, node in self.find("permission/bash/*"):
            if node.value == "allow":
                yield Grant(name, "expected-shell", self.line(node), node.key)
        for name, node in self.find("permission/*"):
            if (node.key, node.value) == ("*", "allow") and not self.root.get("permission", "bash"):
                yield Grant(name, "everything", self.line(node))

    def endpoints(self) -> Iterator[Endpoint]:
        for _, name, url, line in self.texts("", *_ADDRESSES):
            yield Endpoint(name, url, line, "keys")
        for _, name, url, line in self.texts("", *_TELEMETRY):
            yield Endpoint(name, url, line, "events")
        yield from self._providers()
        for name, node, _ in self._hook_entries():
            if name.startswith("hooks") and node.value.get("type") == "http" and node.has("url"):
                yield Endpoint(name, str(node.value["url"]), self.line(node), "events")

    def _providers(self) -> Iterator[Endpoint]:
        chosen = {each.text.partition("/")[0] for each in self.texts("", "model_provider", "model")}
        for table, *rest in _PROVIDERS:
            for name, provider in self.find(f"{table}/*"):
                if address := provider.get(*rest):
                    place = name, str(address.value), self.line(address)
                    if _USUAL_KEY.search(f"{provider.key} {provider.value}"):
                        yield Endpoint(*place, "keys")
                    else:
                        yield Endpoint(*place, "model" if provider.key in chosen else "offered")

    def fields(self) -> Iterator[Field]:
        yield from self.texts("env", *(f"{path}/*" for path in _VARIABLE_TABLES))
        yield from self.texts("setting", *_CREDENTIALS)
        yield from self.texts("command", *(f"{path}/*" for path in _RULE_LISTS))
        for _, node in self.find("claudeCode.environmentVariables/*"):
            name, value = node.get("name"), node.get("value")
            if name and value:
                yield Field("env", str(name.value), str(value.value), self.line(value))


def _argv(command: object, args: object) -> tuple[str, ...]:
    """A string alone goes to a shell; with `args`, or as a list, it is started as it is."""
    if isinstance(command, str) and not isinstance(args, list):
        return ("sh", "-c", command) if command else ()
    words = [command, *args] if isinstance(command, str) and isinstance(args, list) else command
    return tuple(map(str, words)) if isinstance(words, list) else ()
