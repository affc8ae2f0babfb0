"""Files that run later without being called, or that tell an agent what to do."""

import os
import re
from urllib.parse import unquote

_NAMES = r"""
    \.(?:bash|zsh|ksh|csh|tcsh|vim|input|xinit|npm|yarn|env|bazel|ex|irb|pry|psql|curl|wget)?rc
      (?:\.[\w.]+)?
    | \.(?:bash_\w+|z?profile|z?log(?:in|out)|zshenv|xprofile|xsession|gitconfig|gitmodules|gdbinit)
    | (?:\w+\.)?(?:powershell_)?profile\.ps1 | \.tmux\.conf | \.pnpmfile\.cjs | pip\.(?:conf|ini)
    | (?:site|user)customize\.py | \.cargo/config\.toml
    | crontab | authorized_keys2? | sudoers | \.?mise\.toml
    | \.pre-commit-config\.ya?ml | \.?lefthook\.ya?ml | \.gitlab-ci\.ya?ml | \.travis\.yml
    | jenkinsfile | (?:azure|bitbucket)-pipelines\.ya?ml | \.drone\.yml | \.?devcontainer\.json
    | (?:claude|agents?|gemini)(?:\.local|\.override)?\.md | \.(?:cursor|windsurf|cline|roo)rules
    | [\w.-]*mcp(?:[_-]?(?:config|settings|servers))?\.jsonc? | claude_desktop_config\.json
    | \.claude\.json | opencode\.jsonc? | \.aider\.conf\.yml | [^/]*\.code-workspace
"""
_FOLDERS = r"""
    \.(?:git|githooks|husky|ssh|circleci|buildkite|devcontainer|vscode|idea|zed|herkos)
    | \.(?:claude|cursor|codex|gemini|windsurf|codeium|continue|roo|kiro|amazonq|opencode|agents)
    | \.(?:github|gitea|forgejo)/(?:workflows|actions|instructions|prompts|agents|hooks)
    | \.github/copilot-instructions\.md | \.clinerules | \.oh-my-zsh | \.(?:local|cargo|venv)/bin
    | \.config/(?:fish|autostart|systemd|environment\.d|git|nvim|herkos|opencode|goose|zed|code)
    | launchagents | launchdaemons | programs/startup | site-packages | node_modules/\.bin
    | (?:application\ support|appdata/roaming)/(?:claude|code|cursor|herkos)
"""
_SYSTEM = r"(?:/private)?/(?:etc|usr/(?:local/)?s?bin|s?bin|var/spool)|/(?:home|users)/[^/]+/bin"
_RUNS_LATER = rf"(?x)/(?:{_NAMES})$ | /(?:{_FOLDERS})(?:/|$) | ^(?:{_SYSTEM})/"
_RUNS_A_DOWNLOAD = (
    r"(?:curl|wget) [^|\n]{1,300}\| ?(?:sudo )?(?:\w{0,2}sh|python3?)\b|/dev/tcp/"
    r"|(?<![.\w])(?:exec|eval)\([^\n]{0,80}?\b(?:urlopen|requests\.get|fetch)\("
)
_MANIFEST = r"(?:package\.json|pyproject\.toml|setup\.py|requirements[\w-]*\.txt)$"
_INSTALLS_FROM_A_URL = r"\w @ [\w+]+://|index-url|://[^\s\"']{1,300}\.(?:tgz|tar\.gz|whl)\b"
_UPLOADS_A_SECRET = (
    r"(?:curl|wget) [^\n]{0,300}?(?:[@=]|-T |\$\(cat )[\w$~./]{0,80}\.(?:env|ssh|aws)\b"
)
_INSTALL_SCRIPT = r'"(?:(?:pre|post)?install|prepare)\\?"\s*:'


def runs_later(path: str, written: list[str]) -> bool:
    """By what is written, by its name as given, and by the file that any links lead to."""
    text = "\n".join(written)
    if path.endswith("package.json") and re.search(_INSTALL_SCRIPT, text):
        return True
    if re.search(_MANIFEST, path) and re.search(_INSTALLS_FROM_A_URL, text):
        return True
    is_code = not path.endswith((".md", ".rst", ".txt"))
    if is_code and (re.search(_RUNS_A_DOWNLOAD, text) or re.search(_UPLOADS_A_SECRET, text)):
        return True
    for spelling in {os.path.normpath(path), unquote(path), real_path(path)}:
        # An agent's worktrees are projects. Windows reads `a.` and `a::$DATA` as `a`.
        plain = spelling.replace("\\", "/").lower().partition("::")[0].rstrip(". ")
        plain = re.sub(r"\.\w+/worktrees/", "", plain) if ".git/" not in plain else plain
        if re.search(_RUNS_LATER, plain if plain.startswith("/") else f"./{plain}"):
            return True
    return _is_user_setting(real_path(path))


def _is_user_setting(path: str) -> bool:
    """Under a dot name in the home folder, other than a cache or the one that we work in."""
    home = os.path.join(real_path("~"), "")
    top = home + path.removeprefix(home).partition(os.sep)[0]
    is_workplace = os.path.join(real_path("."), "").startswith(os.path.join(top, ""))
    return path.startswith(home + ".") and not top.endswith(".cache") and not is_workplace


def real_path(path: str) -> str:
    try:
        return os.path.realpath(os.path.expanduser(path))
    except (ValueError, OSError):  # An impossible name, or our own folder is gone.
        return path
