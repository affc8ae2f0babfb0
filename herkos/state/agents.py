"""The folder that the brokers of one agent share, for as long as that agent lives.

An agent is one client process, or all the processes that were given one `--agent NAME`. Its folder
holds an empty `client-IDENTITY` file for each of them, and is removed once they are all gone.
Where the client names its chats, the guard's memory is in a folder of the chat instead.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from broker.platform.client_process import client_identity
from broker.platform.processes import is_alive
from herkos.state.folders import state_folder
from herkos.state.private_files import FileLock, make_private_folder

# A named agent outlasts its clients by this long since its last change, so that one can restart.
NAME_GRACE_SECONDS = 600
# A chat can be resumed for as long as its client keeps it, which by default is a month.
CHAT_SECONDS = 31 * 24 * 3600
LOCK_SECONDS = 5
_CLIENT = "client-"
_NAMED = "named-"
_CHAT = "chat-"
_MAX_CHAT_ID = 64


class Agent(NamedTuple):
    id: str  # Printable, and the name of its folder.
    folder: str

    def lock(self) -> FileLock:
        """Against the agent's other processes. Entering may raise TimeoutError, an OSError."""
        return FileLock(os.path.join(self.folder, "lock"), timeout=LOCK_SECONDS)


def join_agent(name: str | None) -> Agent:
    """The agent of this name, or else of this process's client. Raises OSError."""
    client = client_identity()
    if name is None:
        return join_as(f"process-{client}", client)
    return join_as(named_agent_id(name), client)


def chat_id(session: str) -> str:
    """The client's name for a chat, or a hash of it if it is unfit for a file or a terminal."""
    letters = session.replace("-", "").replace("_", "")
    is_plain = letters.isascii() and letters.isalnum() and len(session) <= _MAX_CHAT_ID
    if is_plain or not session:
        return session
    return sha256(session.encode(errors="replace")).hexdigest()[:32]


def join_chat(chat: str) -> Agent:
    """The agent of one chat, which outlives its processes. Raises OSError."""
    agent = Agent(_CHAT + chat, os.path.join(_chats_folder(), chat))
    make_private_folder(_chats_folder())
    make_private_folder(agent.folder)
    os.utime(agent.folder)
    return agent


def folders_in_use() -> list[str]:
    """Those of the agents that still run, and of the chats that were used in the last hour."""
    found = []
    for parent, is_over in ((_agents_folder(), _has_ended), (_chats_folder(), _is_idle)):
        for folder in list(os.scandir(parent)) if os.path.isdir(parent) else ():
            with suppress(OSError):
                if folder.is_dir() and not is_over(folder):
                    found.append(folder.path)
    return found


def process_folder(client: str) -> str:
    """Of the agent that is the process with this identity. It may not exist."""
    return os.path.join(_agents_folder(), f"process-{client}")


def named_agent_id(name: str) -> str:
    return _NAMED + sha256(os.fsencode(name)).hexdigest()[:32]


def join_as(agent_id: str, client: str) -> Agent:
    """The agent lives at least as long as the process whose identity is `client`."""
    agent = Agent(agent_id, os.path.join(_agents_folder(), agent_id))
    make_private_folder(_agents_folder())
    with _joining_lock():
        _remove_those(_agents_folder(), _has_ended)
        make_private_folder(agent.folder)
        with open(os.path.join(agent.folder, _CLIENT + client), "wb"):
            return agent


def remove_ended_agents() -> None:
    with suppress(OSError), _joining_lock():
        _remove_those(_agents_folder(), _has_ended)
    with suppress(OSError):
        _remove_those(_chats_folder(), partial(_is_idle, seconds=CHAT_SECONDS))


def remove_agent(folder: str) -> None:
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            os.remove(entry)
        os.rmdir(folder)


def _agents_folder() -> str:
    return os.path.join(state_folder(), "agents")


def _chats_folder() -> str:
    return os.path.join(state_folder(), "chats")


def _joining_lock() -> FileLock:
    return FileLock(os.path.join(_agents_folder(), "lock"), timeout=LOCK_SECONDS)


def _remove_those(parent: str, is_over: Callable[[os.DirEntry[str]], bool]) -> None:
    """A link is left alone, since what it leads to is not ours."""
    for folder in list(os.scandir(parent)):
        with suppress(OSError):
            if folder.is_dir(follow_symlinks=False) and is_over(folder):
                remove_agent(folder.path)


def _is_idle(chat: os.DirEntry[str], seconds: float = 3600) -> bool:
    changed = max(each.stat().st_mtime for each in (chat, *os.scandir(chat)))
    return time.time() - changed > seconds


def _has_ended(folder: os.DirEntry[str]) -> bool:
    files = list(os.scandir(folder))
    clients = [file.name.removeprefix(_CLIENT) for file in files if file.name.startswith(_CLIENT)]
    if any(map(is_alive, clients)):
        return False
    changed = max((file.stat().st_mtime for file in files), default=0)
    return not folder.name.startswith(_NAMED) or time.time() - changed > NAME_GRACE_SECONDS
