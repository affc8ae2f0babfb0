"""What differs between clients."""

from typing import NamedTuple


class Client(NamedTuple):
    """The first part of a path in `user_files` is one of the folders that locations.py knows."""

    name: str
    user_files: tuple[str, ...] = ()
    project_files: tuple[str, ...] = ()
    section: tuple[str, ...] = ("mcpServers",)
    # The forms of variable that it expands, as named in variables.py.
    expands: tuple[str, ...] = ()
    # How it spells an entry, for those that herkos writes from nothing.
    local_type: str | None = None
    remote_type: str | None = "http"
    url_key: str = "url"
    headers_key: str = "headers"
    command_key: str = "command"
    env_key: str = "env"
    needs_args: bool = False
    # It splits arguments at spaces, or hands them to a shell.
    splits_args: bool = False
    # It gives servers a short list of variables, not its whole environment.
    drops_env: bool = False
    # Its own feature that matches on the command, and so sees herkos after wrapping.
    command_rules: str | None = None


_EDITOR = ("${env:V}", "${workspaceFolder}")
_VS_CODE_STORAGE = "APP/Code/User/globalStorage"

UNKNOWN = Client("unknown client", expands=(*_EDITOR, "${V}"))
CLAUDE_CODE = Client(
    "Claude Code",
    ("$CLAUDE_CONFIG_DIR/.claude.json",),
    (".mcp.json",),
    expands=("${V}",),
    command_rules="serverCommand rules in managed settings",
)
VS_CODE = Client(
    "VS Code",
    (
        "APP/Code*/User/mcp.json",
        "APP/Code*/User/profiles/*/mcp.json",
        "APP/Code*/User/settings.json",
    ),
    (".vscode/mcp.json", ".vscode/settings.json"),
    ("servers",),
    (*_EDITOR, "~"),
    local_type="stdio",
)
GEMINI = Client(
    "Gemini CLI",
    ("$GEMINI_CLI_HOME/.gemini/settings.json",),
    (".gemini/settings.json",),
    expands=("${V}", "$V"),
    remote_type=None,
    url_key="httpUrl",
)
CODEX = Client(
    "Codex",
    ("$CODEX_HOME/config.toml",),
    (".codex/config.toml",),
    ("mcp_servers",),
    remote_type=None,
    headers_key="http_headers",
    drops_env=True,
    command_rules="command rules in requirements.toml",
)
OPENCODE = Client(
    "opencode",
    tuple(f"$XDG_CONFIG_HOME/opencode/opencode.{kind}" for kind in ("json", "jsonc")),
    (".opencode/opencode.json", ".opencode/opencode.jsonc", "opencode.json", "opencode.jsonc"),
    ("mcp",),
    ("{env:V}",),
    local_type="local",
    remote_type="remote",
    env_key="environment",
)
ZED = Client(
    "Zed",
    ("~/.config/zed/settings.json", "APP/Zed/settings.json"),
    (".zed/settings.json",),
    ("context_servers",),
    ("${V}", "$V", "~"),
    remote_type=None,
    splits_args=True,
    needs_args=True,
)
GOOSE = Client(
    "Goose",
    ("~/.config/goose/config.yaml", "APP/Block/goose/config/config.yaml"),
    section=("extensions",),
    local_type="stdio",
    remote_type="streamable_http",
    url_key="uri",
    command_key="cmd",
    env_key="envs",
    needs_args=True,
)
CONTINUE = Client(
    "Continue",
    ("~/.continue/config.yaml", "~/.continue/mcpServers/*"),
    (".continue/mcpServers/*",),
    expands=("${{ secrets.V }}",),
    remote_type="streamable-http",
    drops_env=True,
)
COPILOT = Client(
    "Copilot CLI",
    ("$COPILOT_HOME/mcp-config.json",),
    (".github/mcp.json",),
    expands=("${V}",),
    local_type="local",
)
AMP = Client(
    "Amp",
    ("~/.config/amp/settings.json", "~/.config/amp/settings.jsonc"),
    (".amp/settings.json",),
    ("amp.mcpServers",),
    ("${V}",),
    command_rules="amp.mcpPermissions rules",
)
CLIENTS = (
    CLAUDE_CODE,
    Client("Claude Desktop", ("APP/Claude/claude_desktop_config.json",), splits_args=True),
    Client(
        "Cursor", ("~/.cursor/mcp.json",), (".cursor/mcp.json",), expands=_EDITOR, splits_args=True
    ),
    VS_CODE,
    Client(
        "Windsurf",
        (
            "~/.codeium/windsurf/mcp_config.json",
            "~/.codeium/mcp_config.json",
            "~/.config/devin/mcp_config.json",
            "APP/devin/mcp_config.json",
        ),
        (".devin/mcp_config.json",),
        expands=("${env:V}",),
        command_rules="a team's list of allowed servers",
    ),
    Client(
        "Cline",
        (
            "~/.cline/data/settings/cline_mcp_settings.json",
            f"{_VS_CODE_STORAGE}/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
        ),
        expands=("${env:V}",),
        remote_type="streamableHttp",
        drops_env=True,
    ),
    Client(
        "Roo",
        (f"{_VS_CODE_STORAGE}/rooveterinaryinc.roo-cline/settings/mcp_settings.json",),
        (".roo/mcp.json",),
        expands=_EDITOR,
        remote_type="streamable-http",
    ),
    GEMINI,
    CODEX,
    OPENCODE,
    ZED,
    GOOSE,
    CONTINUE,
    COPILOT,
    Client(
        "Kiro",
        ("~/.kiro/settings/mcp.json", "~/.kiro/agents/*.json"),
        (".kiro/settings/mcp.json", ".kiro/agents/*.json"),
        expands=("${V}",),
    ),
    AMP,
)
