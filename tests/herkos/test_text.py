import json
import random
import shutil
import subprocess
import sys

import pytest

from herkos.text import posix_command, powershell_command

ECHO = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]
AWKWARD = ["", "a b", "it's", "a\\", "\\\\'", "$HOME", "%self", "=x", "~", "-\x1b[2J", "a\nb"]


def awkward_words():
    chance = random.Random(1)
    letters = "ab '\"\\$`!*?[]{}()<>|&;#~%=-\t\n\x1b\x7f\xe9\u202e\u2019\U000e0041"
    return AWKWARD + ["".join(chance.choices(letters, k=6)) + "z" for _ in range(150)]


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh", "fish", "pwsh"])
def test_a_printed_command_gives_its_words_back(shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    words = awkward_words()
    line = (powershell_command if shell == "pwsh" else posix_command)([*ECHO, *words])
    assert line.isprintable()
    done = subprocess.run([shell, "-c", line], capture_output=True, check=True)
    assert json.loads(done.stdout) == words


def test_plain_words_stay_bare():
    words = ["herkos", "scan", "configs/mcp.json", "--probe"]
    assert posix_command(words) == powershell_command(words) == " ".join(words)


def test_powershell_calls_a_quoted_program_and_doubles_quotes():
    words = [r"C:\Program Files\herkos.exe", "it's", "a,b", "$x", "--", "1kb"]
    expected = r"& 'C:\Program Files\herkos.exe' 'it''s' 'a,b' '$x' '--' '1kb'"
    assert powershell_command(words) == expected
