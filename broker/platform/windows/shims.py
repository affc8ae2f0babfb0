"""Reading a `.cmd` file that only hands its arguments on, so that cmd.exe is not needed."""

import os
import re
from collections.abc import Mapping

_MAX_SHIM = 4096
# Lines that change nothing, and those of npm's template that only look for the interpreter.
_BOILERPLATE = re.compile(
    r"|echo off|(rem\b|::).*|setlocal|endlocal|exit /b( %errorlevel%)?|goto start|:start"
    r'|(call )?:find_dp0|set dp0=%~dp0|if exist "%dp0%\\[\w.]+" \(|\) else \(|\)'
    r'|set "_prog=.*"|set pathext=%pathext:;\.js;=;%',
    re.IGNORECASE,
)
_NPM_PREFIX = "endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "
_FORWARDING = re.compile(r'((?:(?:"[^"]+"|[^\s"&|<>^()]+)\s+)+)%\*')


def forwarded_to(script: str, env: Mapping[str, str]) -> list[str] | None:
    """The words that the script puts before its arguments, or None if it does more than that."""
    with open(script, encoding="ascii", errors="replace") as file:
        text = file.read(_MAX_SHIM)
    folder = os.path.dirname(script)
    if runner := re.search(r'^"%NODE_EXE%" "%(NPX|NPM)_CLI_JS%" %\*$', text, re.MULTILINE):
        return _npms_own(folder, runner[1].lower(), env)
    lines = (line.strip().removeprefix("@") for line in text.splitlines())
    commands = [line for line in lines if not _BOILERPLATE.fullmatch(line)]
    if len(commands) != 1 or len(text) == _MAX_SHIM or not commands[0].isascii():
        return None
    forwarding = _FORWARDING.fullmatch(commands[0].removeprefix(_NPM_PREFIX))
    words = [
        word.strip('"') for word in re.findall(r'"[^"]+"|\S+', forwarding[1] if forwarding else "")
    ]
    if words[:1] == ["%_prog%"] and (named := re.search(r'SET "_prog=(\w+)"', text)):
        words[0] = _beside(folder, named[1])
    pieces = [re.split("%~dp0|%dp0%", word) for word in words]
    if not words or any("%" in piece for word in pieces for piece in word):
        return None
    return [f"{folder}\\".join(word) for word in pieces]


def _npms_own(folder: str, name: str, env: Mapping[str, str]) -> list[str] | None:
    """As npx.cmd does, prefer an npm that was installed globally to the one that came with Node."""
    prefix = env.get("NPM_CONFIG_PREFIX") or os.path.join(env.get("APPDATA", folder), "npm")
    for top in (prefix, folder):
        if os.path.isfile(script := os.path.join(top, rf"node_modules\npm\bin\{name}-cli.js")):
            return [_beside(folder, "node"), script]
    return None


def _beside(folder: str, program: str) -> str:
    path = os.path.join(folder, f"{program}.exe")
    return path if os.path.isfile(path) else program
