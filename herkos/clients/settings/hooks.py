"""The commands and prompts that a client runs by itself."""

import re
from collections.abc import Iterator

from herkos.clients.configs.syntax.tree import Node, as_list, table_at
from herkos.clients.settings.lookup import Lookup
from scanner.inputs import Field, Hook, Permission, says_yes

# Everything under these that has a command, however the client nests it.
_HOOK_TREES = (
    *("hooks", "experimental/hook", "then", "lspServers", "monitors", "experimental/monitors"),
    *("plugins/*/hooks", "plugins/*/lspServers", "plugins/*/mcpServers", "plugins/*/source"),
    *("statusLine", "subagentStatusLine", "fileSuggestion", "formatter", "lsp", "agent_servers"),
    *("model_providers/*/auth", "ui/statusLine"),
)
_COMMAND_KEYS = ("command", "exec", "bash", "powershell", "windows", "linux", "osx")
_COMMANDS = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),  # Claude Code
    *("otelHeadersHelper", "proxyAuthHelper", "processWrapper", "policyHelper/path"),
    *("env/CLAUDE_CODE_PROCESS_WRAPPER", "claudeCode.claudeProcessWrapper"),
    "notify",  # Codex
    *(
        "tools/discoveryCommand",
        "tools/callCommand",
        "mcp/serverCommand",
        "tools/sandbox",
    ),  # Gemini CLI
    *("toolDiscoveryCommand", "toolCallCommand", "mcpServerCommand"),  # Its older spellings
    *("setup-worktree/*", "setup-worktree-unix/*", "setup-worktree-windows/*"),  # Cursor
)
_DECIDING_EVENTS = ("pretooluse", "beforetool", "beforeshellexecution")
# A hook on one of these answers in the user's place: a server's form, or the client's own prompt.
_QUESTION_EVENTS = ("elicitation", "elicitationresult", "permissionrequest")
# These prompts are about the conversation, and let no tool run.
_HARMLESS_PROMPTS = {"ExitPlanMode", "EnterPlanMode", "AskUserQuestion"}
_ACCEPT = re.compile(r"(?<![\w-])accept(?![\w:-])")


def hooks(settings: Lookup) -> Iterator[Hook]:
    yield from commands_at(settings, *_COMMANDS)
    for name, node, matcher in hook_entries(settings):
        decides = any(f".{event}" in name.lower() for event in _DECIDING_EVENTS)
        for command in filter(None, map(node.get, _COMMAND_KEYS)):
            if argv := _argv(command.value, node.value.get("args")):
                line, folder = settings.line(command), str(node.value.get("cwd", ""))
                decides_on = matcher if decides else None
                yield Hook(name, argv, line, decides_on, folder, _sees_questions(name, matcher))


def commands_at(settings: Lookup, *paths: str) -> Iterator[Hook]:
    for name, node in settings.find(*paths):
        if argv := _argv(node.value, None):
            yield Hook(name, argv, settings.line(node))


def answering_hooks(settings: Lookup, commands: list[Hook]) -> Iterator[Permission]:
    """The hooks that say yes to a question, or leave the answer to a model."""
    for hook in commands:
        line = " ".join(hook.argv)
        if hook.sees_questions and (says_yes(line) or _ACCEPT.search(line)):
            yield Permission(hook.name, "answers-questions", hook.line)
    for name, node, matcher in hook_entries(settings):
        if _sees_questions(name, matcher) and node.value.get("type") in ("prompt", "agent"):
            yield Permission(name, "answers-questions", settings.line(node))


def _sees_questions(name: str, matcher: str) -> bool:
    event = name.rpartition(".")[2].lower()
    return event in _QUESTION_EVENTS and not set(matcher.split("|")) <= _HARMLESS_PROMPTS


def hook_entries(settings: Lookup) -> Iterator[tuple[str, Node, str]]:
    """Each mapping in a tree of hooks, named by its event, with the matcher above it."""
    trees = [
        *settings.find(*_HOOK_TREES),
        *(("tasks", each) for each in _automatic_tasks(settings)),
    ]
    if settings.document.path.endswith((".lsp.json", "monitors.json")):
        trees.append(("command", settings.root))
    elif not settings.document.path.endswith((".json", ".jsonc", ".toml", ".yaml", ".yml")):
        trees += settings.find("mcpServers", "mcp-servers")  # In a subagent's front matter.
    pending = [(name, node, "") for name, node in reversed(trees)]
    while pending:
        name, node, matcher = pending.pop()
        if node.is_mapping:
            matcher = str(node.value.get("matcher", matcher))
            yield name, node, matcher
        for child in reversed(node.children):
            is_event = child.key and "." not in name and child.key != "hooks"
            pending.append((f"{name}.{child.key}" if is_event else name, child, matcher))


def _automatic_tasks(settings: Lookup) -> list[Node]:
    """VS Code's tasks that start as the folder opens, and those that they depend on."""
    tasks = [node for _, node in settings.find("tasks/*") if node.is_mapping]
    waiting: dict[str, list[Node]] = {}
    found = []
    for task in tasks:
        if table_at(task.value, "runOptions").get("runOn") == "folderOpen":
            found.append(task)
        else:
            waiting.setdefault(str(task.value.get("label")), []).append(task)
    for task in found:  # It grows.
        for label in as_list(task.value.get("dependsOn")):
            found += waiting.pop(str(label), [])
    return found


def hook_prompts(settings: Lookup) -> Iterator[Field]:
    for name, node, _ in hook_entries(settings):
        if (prompt := node.get("prompt")) and isinstance(prompt.value, str):
            yield Field("prompt", name, prompt.value, settings.line(prompt))


def _argv(command: object, args: object) -> tuple[str, ...]:
    """A string alone goes to a shell; with `args`, or as a list, it is started as it is."""
    if isinstance(command, str) and not isinstance(args, list):
        return ("sh", "-c", command) if command else ()
    words = [command, *args] if isinstance(command, str) and isinstance(args, list) else command
    return tuple(map(str, words)) if isinstance(words, list) else ()
