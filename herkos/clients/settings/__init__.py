"""The keys with which each client's settings give its agent power.

Clients share many spellings and clash on none, so every key is tried on every settings file.
"""

from collections.abc import Iterator

from herkos.clients.configs.syntax.document import Document
from herkos.clients.settings.endpoints import endpoints
from herkos.clients.settings.grants import RULE_LISTS, grants
from herkos.clients.settings.hooks import answering_hooks, commands_at, hook_prompts, hooks
from herkos.clients.settings.lookup import Lookup
from scanner.inputs import AgentFile, Field

_VARIABLE_TABLES = (
    *("env", "shell_environment_policy/set", "hooks/*/*/env"),
    *(f"terminal.integrated.env.{system}" for system in ("linux", "osx", "windows")),
)
_CREDENTIALS = (
    *("provider/*/options/apiKey", "provider/*/options/headers/*", "models/*/apiKey"),
    *("providers/*/settings/apiKey", "providers/*/headers/*", "security/auth/apiKey"),
    *("model_providers/*/experimental_bearer_token", "model_providers/*/http_headers/*"),
    # The sign-ins of Codex, Claude Code and Gemini CLI, when a client's whole folder is committed.
    *("OPENAI_API_KEY", "tokens/refresh_token", "claudeAiOauth/refreshToken", "refresh_token"),
)
# opencode 1 has a name or [name, options], and opencode 2 a name or {package, options}.
_PACKAGES = ("plugin/*", "plugin/*/*")
_PACKAGES_OF_OPENCODE = ("plugins/*", "plugins/*/package")
# Instructions for the model that are written into settings.
_PROMPTS = (
    *("agent/*/prompt", "agents/*/system", "command/*/template", "commands/*/template"),  # opencode
    *("developer_instructions", "compact_prompt", "prompt"),  # Codex, Kiro
    *("customModes/*/roleDefinition", "customModes/*/customInstructions"),  # Roo
    *("rules/*", "rules/*/rule", "prompts/*/prompt"),  # Continue
    "github.copilot.chat.codeGeneration.instructions/*/text",
)


def powers_of(document: Document) -> AgentFile:
    root = document.root
    # A .code-workspace file holds VS Code's settings one level down.
    settings = Lookup(document, root.get("settings") or root)
    file = AgentFile(document.path)
    file.hooks += hooks(settings)
    file.grants += [*grants(settings), *answering_hooks(settings, file.hooks)]
    file.endpoints += endpoints(settings)
    file.fields += _fields(settings)
    file.fields += (Field("command", h.name, " ".join(h.argv), h.line) for h in file.hooks)
    file.prompts += [*settings.texts("prompt", *_PROMPTS), *hook_prompts(settings)]
    file.packages += settings.texts("package", *_PACKAGES)
    if "opencode" in document.path:  # Others use this key for what is not on npm.
        named = settings.texts("package", *_PACKAGES_OF_OPENCODE)
        file.packages += (each for each in named if not each.text.startswith(("-", "*")))
    return file


def powers_of_container(document: Document) -> AgentFile:
    """What is granted or run inside a dev container stays there. One command runs on the host."""
    commands = commands_at(
        Lookup(document, document.root), "initializeCommand", "initializeCommand/*"
    )
    return AgentFile(document.path, hooks=list(commands))


def _fields(settings: Lookup) -> Iterator[Field]:
    yield from settings.items("env", *_VARIABLE_TABLES)
    yield from settings.texts("setting", *_CREDENTIALS)
    yield from settings.items("command", *RULE_LISTS)
    for _, node in settings.find("claudeCode.environmentVariables/*"):
        name, value = node.get("name"), node.get("value")
        if name and value:
            yield Field("env", str(name.value), str(value.value), settings.line(value))
