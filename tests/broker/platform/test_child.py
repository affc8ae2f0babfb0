import os
import sys

import pytest

from broker.platform.child import Child, StartError
from broker.platform.server_stderr import harmless
from tests.support.run import herkos


def output_of(child):
    with open(os.dup(child.read_fd), "rb") as output:
        text = output.read().decode().strip()
    assert child.stop(30) == 0
    return text


def test_a_child_gets_its_folder_and_is_found_on_its_own_path(tmp_path, monkeypatch):
    folder, program = os.path.split(sys.executable)
    env = {**os.environ, "PATH": folder}
    monkeypatch.setenv("PATH", str(tmp_path))
    child = Child.spawn([program, "-c", "import os; print(os.getcwd())"], env, cwd=str(tmp_path))
    assert output_of(child) == str(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="sessions are POSIX's")
def test_a_python_that_cannot_spawn_a_session_starts_one_anyway(monkeypatch):
    def unavailable(*_, **__):
        raise NotImplementedError("setsid unavailable on this platform")

    monkeypatch.setattr(os, "posix_spawnp", unavailable)
    child = Child.spawn([sys.executable, "-c", "import os; print(os.getsid(0))"], os.environ)
    assert output_of(child) == str(child.pid)


def test_a_word_that_no_program_can_get_is_refused():
    with pytest.raises(StartError, match="launch line"):
        Child.spawn([sys.executable, "a\0b"], os.environ)


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("plain\ttext é\r\n", "plain\ttext é\n"),
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("\x1b]52;c;aGk=\x07", "\\x1b]52;c;aGk=\\x07"),
        ("a\rb\x08\x9b2J\u202e", "a\nb\\x08\\x9b2J\\u202e"),
    ],
)
def test_controls_are_spelled_out(printed, shown):
    assert harmless(printed) == shown


def test_a_servers_last_words_arrive_as_text():
    server = r"import os; os.write(2, b'x' * 200_000 + b'\x1b[2J\x9b\xff end')"
    done = herkos("serve", "--no-receipts", "--", sys.executable, "-c", server)
    assert done.stderr.count("x") > 200_000
    assert r"\x1b[2J\x9b\xff end" in done.stderr
