"""The settings of `serve`: one schema for its flags, `register`'s flags and policy files."""

from typing import Annotated, Any, NamedTuple

Many = tuple[str, ...]


class Flag(NamedTuple):
    """How a setting is written. Its default gives its kind: () repeats and False is a switch."""

    metavar: str
    help: str
    number: type[int] | type[float] | None = None
    is_path: bool = False


def _switch(help: str) -> Flag:
    return Flag("", help)


def _path(metavar: str, help: str) -> Flag:
    return Flag(metavar, help, is_path=True)


DEFAULT_MAX_MESSAGE = 64 * 1024 * 1024
DEFAULT_BUDGET = 200


class Settings(NamedTuple):
    """`allow_tool` is `--allow-tool` on a command line and `allow-tool` in a policy file."""

    name: Annotated[str | None, Flag("NAME", "The server's name in logs and baselines.")] = None
    allow_tool: Annotated[Many, Flag("NAME", "Allow the tool of exactly this name.")] = ()
    allow_glob: Annotated[Many, Flag("GLOB", "Allow the tools that match.")] = ()
    deny_tool: Annotated[Many, Flag("GLOB", "Deny the tools that match; denial wins.")] = ()
    read_only: Annotated[bool, _switch("Deny tools not annotated as read-only.")] = False
    confirm_tool: Annotated[Many, Flag("GLOB", "Ask the human before each such call.")] = ()
    deny_method: Annotated[Many, Flag("GLOB", "Deny these methods, in either direction.")] = ()
    arg_under: Annotated[Many, Flag("[TOOL:]ARG=DIR", "Keep a path argument inside DIR.")] = ()
    arg_match: Annotated[Many, Flag("[TOOL:]ARG=GLOB", "Require an argument to match.")] = ()
    arg_deny: Annotated[Many, Flag("[TOOL:]ARG=GLOB", "Deny an argument that matches.")] = ()
    project_only: Annotated[bool, _switch("Keep every path inside the current project.")] = False
    deny_secret_files: Annotated[bool, _switch("Deny paths to secrets and to herkos.")] = False
    check_schema: Annotated[bool, _switch("Check arguments against the input schema.")] = False
    block_secrets: Annotated[bool, _switch("Stop credentials on their way to the server.")] = False
    mask_secrets: Annotated[bool, _switch("Replace credentials in results.")] = False
    timeout: Annotated[float | None, Flag("SECONDS", "Give up on a slow call.", float)] = None
    baseline: Annotated[str | None, _path("FILE", "Deny tools that differ from this file.")] = None
    policy: Annotated[str | None, _path("FILE", "Read more settings from a TOML file.")] = None
    rules: Annotated[str | None, _path("FILE", "A policy file that applies as it changes.")] = None
    observe: Annotated[bool, _switch("Log what would be denied, and let it pass.")] = False
    max_message: Annotated[int | None, Flag("BYTES", "Largest message [64 MiB].", int)] = None

    guard: Annotated[str | None, Flag("off|balanced|strict", "Ask before risky calls.")] = None
    agent: Annotated[str | None, Flag("NAME", "Share what was read under this name.")] = None
    tool_effect: Annotated[Many, Flag("GLOB=EFFECT", "Tell the guard what a tool does.")] = ()
    allow_destination: Annotated[Many, Flag("GLOB", "The guard need not ask about these.")] = ()

    receipts: Annotated[str | None, _path("DIR", "Write the log here [state folder].")] = None
    no_receipts: Annotated[bool, _switch("Write no log.")] = False
    key: Annotated[str | None, _path("FILE", "Sign with this key [config folder].")] = None
    log_args: Annotated[bool, _switch("Log arguments too, with secrets masked.")] = False
    log_targets: Annotated[bool, _switch("Log the path or host that a call names.")] = False

    index: Annotated[str | None, _path("FILE", "The content gate's index.")] = None  # type: ignore[assignment]
    root: Annotated[str | None, _path("DIR", "The indexed folder, if it has moved.")] = None
    served_span: Annotated[Many, Flag("FILE[:START-END]|GLOB", "Text that may leave.")] = ()
    anchor: Annotated[Many, Flag("SYMBOL", "Let what `select` picks for it leave.")] = ()
    budget: Annotated[int | None, Flag("LINES", "Line budget for --anchor [200].", int)] = None
    live_spans: Annotated[bool, _switch("Let what `context` has shown leave.")] = False
    repository: Annotated[Many, _path("DIR", "Of these, gate the one that it starts in.")] = ()

    isolate: Annotated[bool, _switch("Run the server in a sandbox with no network.")] = False
    allow_host: Annotated[Many, Flag("HOST[:PORT]", "Let the sandbox reach this host.")] = ()
    allow_write: Annotated[Many, _path("DIR", "Let the sandbox write only here.")] = ()
    hide: Annotated[Many, _path("PATH", "Hide a file, folder or socket from the sandbox.")] = ()
    clear_env: Annotated[bool, _switch("Start the server with a minimal environment.")] = False
    pass_env: Annotated[Many, Flag("NAME", "Keep this variable under --clear-env.")] = ()

    url: Annotated[str | None, Flag("URL", "A remote server, in place of a command.")] = None
    transport: Annotated[str | None, Flag("http|sse", "The remote server's transport.")] = None
    header_env: Annotated[Many, Flag("HEADER=VAR", "Send a header from a variable.")] = ()
    bearer_file: Annotated[str | None, _path("FILE", "Send the bearer token in this file.")] = None
    bearer_env: Annotated[str | None, Flag("VAR", "Send the bearer token in this variable.")] = None
    account: Annotated[str | None, Flag("NAME", "Use the OAuth login of this name.")] = None
    allow_plain_http: Annotated[bool, _switch("Send credentials without TLS.")] = False
    listen: Annotated[str | None, Flag("[HOST:]PORT", "Serve HTTP in place of stdio.")] = None
    token_file: Annotated[str | None, _path("FILE", "The bearer token for --listen.")] = None

    command: Many = ()
    folder: str = ""  # Where the line was started, and so where its relative paths start.
    switched_off: Many = ()  # Fields given as `--switch=false`, which beats a policy file.

    @property
    def is_guarded(self) -> bool:
        return self.guard not in (None, "off")

    def flags_given(self) -> dict[str, Any]:
        """The values that are not the default, by field."""
        return {field: v for field in FLAGS if (v := getattr(self, field)) != DEFAULTS[field]}


DEFAULTS: dict[str, Any] = Settings._field_defaults
FLAGS: dict[str, Flag] = {
    field: hint.__metadata__[0]
    for field, hint in Settings.__annotations__.items()
    if hasattr(hint, "__metadata__")
}
# What a change of `--rules` changes in a running session. The rest shapes the log or the process.
LIVE_FIELDS = frozenset(
    {"allow_tool", "allow_glob", "deny_tool", "read_only", "confirm_tool", "deny_method"}
    | {"arg_under", "arg_match", "arg_deny", "project_only", "deny_secret_files", "check_schema"}
    | {"block_secrets", "mask_secrets", "timeout", "baseline", "policy", "rules", "observe"}
    | {"guard", "tool_effect", "allow_destination"}
)


def spelling(field: str) -> str:
    return "--" + field.replace("_", "-")
