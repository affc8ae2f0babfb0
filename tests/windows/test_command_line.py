"""Arguments through `.cmd` files."""

import json
import os
import random

import pytest

from broker.platform.child import Child, StartError
from broker.platform.windows.command_line import prepare
from tests.support.platforms import windows_only

pytestmark = windows_only

AWKWARD = [
    *("a b", "", 'say "hi"', '"', "a&b", "& echo ran > ran", '" & echo ran > ran & "', "a|b", "<>"),
    *("%PATH%", "100%", "%%", "%1", "%*", "a^b", "^", "!PATH!", "(a)", "a,b;c=d", "é漢"),
    *("C:\\a b\\", '\\"', '{"a": "b & c"}', "--url=https://a.test/?b=c%20d&e"),
]

NPM_MADE = r"""@ECHO off
SETLOCAL
IF EXIST "%dp0%\node.exe" (
  SET "_prog=%dp0%\node.exe"
) ELSE (
  SET "_prog=node"
)
endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%\show.js" %*
"""


@pytest.fixture
def show(tmp_path):
    """Runs a line whose `show` is a .cmd file on PATH, and gives the arguments that arrived."""
    folder = tmp_path / "my tools & more"
    folder.mkdir()
    (folder / "show").write_text("#!/bin/sh")  # npm leaves one like it beside each .cmd file.
    (folder / "show.js").write_text("console.log(JSON.stringify(process.argv.slice(2)))")
    (folder / "show.cmd").write_text('@node "%~dp0show.js" %*\n')
    (folder / "busy.cmd").write_text('@set MODE=1\n@node "%~dp0show.js" %*\n')
    (folder / "npm-made.cmd").write_text(NPM_MADE)
    (tmp_path / "show.cmd").write_text("@echo planted\n")
    env = {**os.environ, "PATH": f"{folder};{os.environ['PATH']}", "TOKEN": "hush"}

    def run(*words):
        child = Child.spawn(words, env, cwd=str(tmp_path))
        with open(os.dup(child.read_fd), "rb") as output:
            printed = output.read()
        child.stop(30)
        assert not (tmp_path / "ran").exists()
        return json.loads(printed)

    return run


@pytest.mark.parametrize("script", ["show", "npm-made"])
def test_awkward_arguments_arrive_unchanged(show, script):
    assert show(script, *AWKWARD, "a\nb") == [*AWKWARD, "a\nb"]


def test_a_script_that_does_more_gets_its_arguments_through_cmd(show):
    words = [word for word in AWKWARD if "%" not in word]
    assert show("busy", *words) == words


def test_npx_is_found_and_needs_no_shell():
    assert prepare(["npx", "-y", "a"], os.environ, ".").program.lower().endswith("node.exe")


@pytest.mark.parametrize("seed", range(3))
def test_random_arguments_arrive_unchanged(show, seed):
    chance = random.Random(seed)
    words = ["".join(chance.choices('a "\\^&|<>!()~:=;', k=5)) for _ in range(60)]
    assert show("show.cmd", *words) == show("busy.cmd", *words) == words


def test_cmd_c_finds_the_script_and_still_expands_variables(show):
    words = ["a & b", "a^b", 'x"y', "50%", "https://a.test/?b&c"]
    assert show("cmd", "/c", "show", *words, "%TOKEN%") == [*words, "hush"]


def test_a_line_in_cmds_own_syntax_is_left_to_it(show):
    assert show("cmd", "/c", "cd", "..", "&&", "show", "a") == ["a"]


@pytest.mark.parametrize("word", ["a\necho ran > ran", "%TOKEN%"])
def test_what_cmd_would_change_is_refused(show, word):
    with pytest.raises(StartError, match="would change"):
        show("busy", word)
