"""A launch line that runs a download, opens the host to a container, or turns TLS checks off."""

import re
from collections.abc import Iterator, Sequence

from scanner.findings import Finding, finding
from scanner.launch.commands import (
    DOWNLOADERS,
    INTERPRETERS,
    POWERSHELLS,
    SHELLS,
    Command,
    program_name,
)
from scanner.launch.containers import containers
from scanner.redaction import named_words
from scanner.server import ScannedServer

_EVALUATORS = {"iex", "invoke-expression"}
_RUNS_CODE = {"eval", "source", ".", *SHELLS, *POWERSHELLS, *INTERPRETERS, *_EVALUATORS}
_DOWNLOAD_AS_CODE = re.compile(r"\s*(?:[$<]\(|`)\s*(?:curl|wget)\s")
_ENGINE_SOCKET = re.compile(r"(?:docker|podman|containerd)\.sock$|docker_engine$|^(?:/var)?/run/?$")

_TLS = r"(?:ssl|tls|https|cert(?:ificate)?s?)"
_CHECK = r"(?:verify|verification|validate|validation|check)"
_TURNS_CHECKS_OFF = re.compile(
    rf"(?:no|skip|disable|ignore)(?:{_TLS}{_CHECK}|{_CHECK}{_TLS})$|{_TLS}(?:no|skip){_CHECK}$"
    rf"|ignore{_TLS}errors$|insecure(?:skipverify|{_TLS})$|{_TLS}insecure$|^insecure$|nostrictssl$"
)
_KEEPS_CHECKS_ON = re.compile(rf"(?:{_TLS}{_CHECK}|{_CHECK}{_TLS}|rejectunauthorized|strictssl)$")
_FALSE = ("0", "false", "no", "off")


def audit(server: ScannedServer) -> Iterator[Finding]:
    def found(detail: str, fix: str, line: int) -> Finding:
        return finding("dangerous-launch", server, detail, fix, line=line)

    if source := _unseen_code(server.commands):
        detail = f"it runs what {source} gives it, which nobody has reviewed and can change"
        yield found(detail, "install a pinned release and start that", server.line_of(source))
    for flag, cause in dict(_host_access(server.commands)).items():
        detail = f"its container {cause}, which amounts to root on the host"
        yield found(detail, f"remove {flag}", server.line_of(flag))
    for name, line in dict(_tls_switches(server)).items():
        detail = f"{name} turns TLS checks off, so anyone on the way can pose as the other end"
        yield found(detail, "trust your own CA certificate instead", line or server.line_of(name))


def _unseen_code(commands: Sequence[Command]) -> str | None:
    """The program whose download, or decoded text, is run."""
    source = None
    saved: dict[str, str] = {}
    for command in commands:
        source = source if command.is_piped else None
        operands = [word for word in command.args if not word.startswith("-")]
        first = operands[0] if operands else ""
        if command.program in _RUNS_CODE:
            if source and (not operands or {"-", "-s", "/dev/stdin"} & set(command.args)):
                return source
            if _DOWNLOAD_AS_CODE.match(first):
                return "curl" if "curl" in first else "wget"
        started = program_name(first) if command.program in _RUNS_CODE else command.program
        if started in saved:
            return saved[started]
        if command.program in DOWNLOADERS:
            saved |= dict.fromkeys(_saved_by(command), command.program)
        if command.program in DOWNLOADERS or command.program == "base64":
            source = command.program
    return _unseen_powershell(commands)


def _saved_by(command: Command) -> Iterator[str]:
    for flag, word in named_words(command.args):
        is_output = re.fullmatch(r"-[a-zA-Z]*[oO]|--output(?:-document)?|-OutFile", flag)
        if is_output or (command.program == "wget" and "://" in word):
            yield program_name(word) or word


def _unseen_powershell(commands: Sequence[Command]) -> str | None:
    programs = {command.program for command in commands}
    downloaders = sorted(programs & {*DOWNLOADERS, ".downloadstring"})
    if downloaders and programs & _EVALUATORS:
        return downloaders[0]
    flags = (word for each in commands if each.program in POWERSHELLS for word in each.args)
    return next((flag for flag in flags if flag.lower() in ("-enc", "-encodedcommand")), None)


def _host_access(commands: Sequence[Command]) -> Iterator[tuple[str, str]]:
    for container in containers(commands):
        options = container.options
        if options.has("--privileged"):
            yield "--privileged", "is privileged"
        added = {name.upper().removeprefix("CAP_") for name in options.values("--cap-add")}
        if added & {"ALL", "SYS_ADMIN"}:
            yield "--cap-add", "has the administrator's capabilities"
        sockets = [*filter(_ENGINE_SOCKET.search, container.mounted())]
        for socket in sockets + ["--use-api-socket"] * options.has("--use-api-socket"):
            yield socket, "is given the Docker socket"


def _tls_switches(server: ScannedServer) -> Iterator[tuple[str, int | None]]:
    for field in server.fields:
        if field.place != "args" and _disables_tls(field.name, field.text):
            yield field.name, field.line
    for command in server.commands:
        if command.program == "curl" and any(
            re.fullmatch(r"-[fsSL]*k[fsSL]*", w) for w in command.args
        ):
            yield "curl -k", server.line_of("curl")
        words = [*command.assignments, *command.args]
        for word, following in zip(words, [*words, ""][1:], strict=True):
            name, equals, value = word.removeprefix("--env=").partition("=")
            if not equals:
                value = following if following.lower() in _FALSE else "true"
            if (equals or name.startswith("--")) and _disables_tls(name, value):
                yield name, None


def _disables_tls(name: str, value: str) -> bool:
    if not re.fullmatch(r"[\w.-]{1,80}", name):
        return False
    letters = re.sub(r"[^a-z]", "", name.lower())
    if _TURNS_CHECKS_OFF.search(letters):
        return value.lower() in ("1", "true", "yes", "on")
    return value.lower() in _FALSE and _KEEPS_CHECKS_ON.search(letters) is not None
