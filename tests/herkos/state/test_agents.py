"""Which processes count as one agent, and when its folder goes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from herkos.state.agents import NAME_GRACE_SECONDS, join_agent, join_chat, remove_ended_agents

JOIN = (
    "import sys; from herkos.state.agents import *;"
    " print(join_agent((sys.argv + [None])[1]).folder)"
)
BROKER = [sys.executable, "-c", JOIN]
LAUNCHER = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
CLIENT = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:], input=b'')"]


def folder_of(*command):
    done = subprocess.run(command, input="", capture_output=True, text=True, check=True)
    return Path(done.stdout.strip())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows another process's stdin")
def test_wrappers_are_looked_through():
    direct = folder_of(*BROKER)
    assert folder_of("sh", "-c", '"$@"; true', "sh", *BROKER) == direct
    assert folder_of("sh", "-c", 'cat | "$@"', "sh", *BROKER) == direct
    assert folder_of(*LAUNCHER, *BROKER) == direct
    assert direct.stat().st_mode & 0o077 == 0


def test_another_client_is_another_agent_and_its_folder_ends_with_it():
    ours = folder_of(*BROKER)
    theirs = folder_of(*CLIENT, *BROKER)
    assert theirs != ours and theirs.is_dir()
    remove_ended_agents()
    assert ours.is_dir() and not theirs.exists()


def test_a_name_joins_clients_and_outlasts_them_for_a_while():
    folder = folder_of(*CLIENT, *BROKER, "../night shift")
    (folder / "kept").touch()
    assert folder_of(*CLIENT, *BROKER, "../night shift") == folder
    assert (folder / "kept").exists()
    for file in folder.iterdir():
        os.utime(file, (0, file.stat().st_mtime - NAME_GRACE_SECONDS - 1))
    assert Path(join_agent("../night shift").folder) == folder
    assert not (folder / "kept").exists()


def test_an_old_chat_is_removed_but_not_a_folder_that_a_link_leads_to(tmp_path):
    old, kept = Path(join_chat("old").folder), tmp_path / "documents"
    kept.mkdir()
    (old.parent / "link").symlink_to(kept)
    for folder in (old, kept):
        (folder / "file").touch()
        os.utime(folder / "file", (0, 0))
        os.utime(folder, (0, 0))
    remove_ended_agents()
    assert not old.exists() and (kept / "file").exists()
