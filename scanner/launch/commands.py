"""The commands inside a launch line, through shells and wrappers. Nothing is run or expanded."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scanner.errors import ScanError
from scanner.limits import MAX_NESTING

SHELLS = {"sh", "bash", "zsh", "dash", "ash", "ksh", "fish"}
POWERSHELLS = {"powershell", "pwsh"}
INTERPRETERS = {"python", "node", "perl", "ruby", "php", "deno", "bun"}
DOWNLOADERS = {"curl", "wget", "iwr", "irm", "invoke-webrequest", "invoke-restmethod"}
ENGINES = {"docker", "podman", "nerdctl", "finch"}
_RUNNERS = {"npx", "bunx", "pnpx", "npm", "pnpm", "yarn", "uvx", "uv", "pipx", "pip", "go"}
_RUNNERS |= {"dnx", "dotnet"}
# Wrappers (env, sudo, wsl, `op run --`, proxies) are too many to list, so what they wrap is listed.
_OF_INTEREST = {"cmd", *SHELLS, *POWERSHELLS, *INTERPRETERS, *DOWNLOADERS, *ENGINES, *_RUNNERS}
_TAKES_A_COMMAND = {"--", "--exec", "--stdio", "--command", "--run", "--split-string", "-S", "-c"}
_ONLY_MENTION = {"echo", "printf", "which", "where", "type", "apt", "apt-get", "apk", "brew"}

_SUBSTITUTION = r"[$<]\(([^()]*+)\)|`([^`]*+)`"
_WORD = (
    rf"""(?:{_SUBSTITUTION}|\$\{{[^${{}}]*+\}}|'[^']*+'|"(?:\\.|[^"\\])*+"|\\.|[^\s|&;()<>])++"""
)
_TOKEN = re.compile(
    rf"(?P<comment>#.*)|(?P<redirect>(?:\d?|&)[<>]{{1,2}}(?!\()&? ?{_WORD})"
    rf"|(?P<word>{_WORD})|(?P<operator>\|\||[|&;()\n])"
)
_QUOTING = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*+)"|\\([ "'])""")
_PATH_START = re.compile(r"[/~.$%]|[A-Za-z]:[/\\]")


class Command(NamedTuple):
    program: str  # Without folder, extension or version: C:\bin\Python3.exe is "python".
    args: Sequence[str]
    is_piped: bool = False  # It reads what the command before it writes.
    assignments: Sequence[str] = ()  # The NAME=value words before it.


def commands_in(argv: Sequence[str]) -> list[Command]:
    """Every command, each wrapper before what it wraps."""
    if not argv or len(argv[0].split()) < 2:
        return list(_in_words(argv, False, 0))
    # One string with spaces is a whole command line or a path, and only the disk could tell.
    line = re.sub(r"(?i)^[a-z]:\\.*?\.(?:exe|cmd|bat)(?= |$)", r'"\g<0>"', argv[0])
    as_path = _in_words(argv, False, 0) if _PATH_START.match(argv[0]) else ()
    return [*as_path, *_in_script(" ".join([line, *map(_quoted, argv[1:])]), 0)]


def program_name(word: str) -> str:
    name = word.strip().replace("\\", "/").rpartition("/")[2].lower()
    name = re.sub(r"\.(?:exe|cmd|bat|ps1)$", "", name)
    return re.sub(r"^(python|pip)[\d.]*$", r"\1", name)


def _in_words(words: Sequence[str], is_piped: bool, depth: int) -> Iterator[Command]:
    if depth > MAX_NESTING:
        raise ScanError(f"its launch line nests more than {MAX_NESTING} commands")
    start = next((at for at, word in enumerate(words) if not re.match(r"\w+=", word)), len(words))
    if start == len(words):
        return
    command = Command(program_name(words[start]), words[start + 1 :], is_piped, words[:start])
    yield command
    if (script := _script_of(command)) is not None:
        yield from _in_script(script, depth + 1)
    elif command.program not in _ONLY_MENTION:
        yield from _wrapped_by(command, depth + 1)


def _script_of(command: Command) -> str | None:
    args = command.args
    for at, word in enumerate(args[:-1]):
        if command.program in SHELLS and re.fullmatch(r"-[a-bd-z]*c[a-z]*", word):
            return next((each for each in args[at + 1 :] if not each.startswith("-")), "")
        is_cmd = command.program == "cmd" and word.lower() in ("/c", "/k")
        is_powershell = command.program in POWERSHELLS and word.lower() in ("-c", "-command")
        if is_cmd or is_powershell:
            # These join their words into one line again.
            rest = args[at + 1 :]
            return rest[0] if len(rest) == 1 else " ".join(map(_quoted, rest))
    return None


def _wrapped_by(command: Command, depth: int) -> Iterator[Command]:
    previous = ""
    for at, word in enumerate(command.args):
        takes_command = previous in _TAKES_A_COMMAND
        if " " in word and not _PATH_START.match(word):
            if takes_command or command.program in ("ssh", "eval"):
                yield from _in_script(word, depth)
        elif _names_a_program(word) and (takes_command or not previous.startswith("--")):
            yield from _in_words(command.args[at:], command.is_piped, depth)
            return
        previous = word


def _names_a_program(word: str) -> bool:
    """`npx` and `/usr/bin/npx` do; the image `mcp/docker` and the package `@x/node` do not."""
    return program_name(word) in _OF_INTEREST and bool("/" not in word or _PATH_START.match(word))


def _in_script(script: str, depth: int) -> Iterator[Command]:
    words: list[str] = []
    is_piped = False
    for token in _TOKEN.finditer(script.replace("\\\n", " ") + "\n"):
        if token["word"]:
            words.append(token["word"])
        elif token["operator"] and words:
            yield from _in_words([_unquoted(word) for word in words], is_piped, depth)
            for inner in re.finditer(_SUBSTITUTION, " ".join(words)):
                yield from _in_script(inner[1] or inner[2] or "", depth + 1)
            words, is_piped = [], token["operator"] == "|"


def _quoted(word: str) -> str:
    return '"' + word.replace('"', '\\"') + '"' if " " in word else word


def _unquoted(word: str) -> str:
    # Other backslashes stay: they are more often part of a Windows path than an escape.
    return _QUOTING.sub(
        lambda part: part[1] or part[3] or (part[2] or "").replace('\\"', '"'), word
    )
