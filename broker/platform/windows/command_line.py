"""From a list of words to the one string with which Windows starts a program.

A `.cmd` file is run by cmd.exe, which would take `&`, `%` or `^` in an argument for its own syntax.
"""

import errno
import os
import re
from collections.abc import Mapping, Sequence
from subprocess import list2cmdline
from typing import NamedTuple

from broker.platform.windows.shims import forwarded_to

_PROGRAMS = (".com", ".exe")
_SCRIPTS = (".bat", ".cmd")
_MAX_SCRIPT_LINE = 8000  # cmd.exe takes 8191 characters, and the script adds some.
_SHELL_SYNTAX = re.compile(r"&&?|\|\|?|\d?>.*|<.*|.*(&&|\^[&|<>^]).*")


class Launch(NamedTuple):
    program: str
    line: str
    env: dict[str, str]


def prepare(argv: Sequence[str], env: Mapping[str, str], cwd: str) -> Launch:
    """Raises FileNotFoundError, or ValueError for words that cannot arrive as they are."""
    env = {name.upper(): value for name, value in env.items()}
    # Without it a program can open no socket.
    windows = env.setdefault("SYSTEMROOT", os.environ.get("SYSTEMROOT", r"C:\Windows"))
    shell = os.path.join(windows, "System32", "cmd.exe")
    argv = _without_shell(argv, env, cwd)
    program = find_program(argv[0], env, cwd)
    if program is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    arguments = list(argv[1:])
    if program.lower().endswith(_SCRIPTS) and (words := forwarded_to(program, env)):
        target = find_program(words[0], env, cwd)
        if target and target.lower().endswith(_PROGRAMS):
            program, arguments = target, [*words[1:], *arguments]
    if program.lower().endswith(_PROGRAMS):
        return Launch(program, list2cmdline([program, *arguments]), env)
    line = " ".join([f'"{program}"', *map(_quoted_for_script, arguments)])
    # No quoting keeps a % safe: a script may expand its arguments again, as `call` does.
    if re.search("[%\r\n]", line) or len(line) > _MAX_SCRIPT_LINE:
        raise ValueError(
            f"cmd.exe would change an argument with % or a line break, or past {_MAX_SCRIPT_LINE} "
            "characters, so name the program that this script starts"
        )
    return Launch(shell, f'cmd /d /v:off /s /c "{line}"', env)


def find_program(name: str, env: Mapping[str, str], cwd: str) -> str | None:
    """The working folder comes last: a project must not be able to plant an `npx.cmd`."""
    runnable = (*_PROGRAMS, *_SCRIPTS)
    listed = [ending for ending in env.get("PATHEXT", "").lower().split(";") if ending in runnable]
    endings = [""] if name.lower().endswith(runnable) else listed or runnable
    system = os.path.join(env.get("SYSTEMROOT", ""), "System32")
    path = [folder.strip('"') for folder in env.get("PATH", "").split(";") if folder]
    folders = [""] if os.path.dirname(name) else [*path, system, ""]
    files = (os.path.join(cwd, folder, name + ending) for folder in folders for ending in endings)
    return next(map(os.path.abspath, filter(os.path.isfile, files)), None)


def _without_shell(argv: Sequence[str], env: Mapping[str, str], cwd: str) -> Sequence[str]:
    """`cmd /c npx ...` is there to find `npx.cmd`. A line with cmd's own syntax is left to it."""
    switches = [word.lower() for word in argv[1:5]]
    if os.path.basename(argv[0]).lower() not in ("cmd", "cmd.exe") or "/c" not in switches:
        return argv
    start = switches.index("/c")
    words = [
        re.sub(r"%(\w+)%", lambda found: env.get(found[1].upper(), found[0]), word)
        for word in argv[start + 2 :]
    ]
    is_plain = set(switches[:start]) <= {"/d", "/s", "/q"} and not any(
        map(_SHELL_SYNTAX.fullmatch, words)
    )
    return words if is_plain and words and find_program(words[0], env, cwd) else argv


def _quoted_for_script(word: str) -> str:
    """A quote is doubled. After a backslash, cmd.exe would think that the quotes had ended."""
    if re.fullmatch(r"[\w@+:./\\-]+", word, re.ASCII):
        return word
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'
