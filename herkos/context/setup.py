"""What `register` and `init` write to give a project its context server and its gates."""

import os

from herkos.settings.schema import Settings

SERVER_NAME = "context"
# As a project's config has it, on any system and in any clone.
PROJECT_INDEX = ".herkos/index"


def context_entry(given: Settings, launcher: tuple[str, ...], index: str) -> Settings:
    """The wrapped entry that starts `herkos context`. It takes the given flags that it shares."""
    shared = {"--index": given.index or index, "--root": given.root, "--agent": given.agent}
    shared |= {"--receipts": given.receipts, "--key": given.key}
    words = (word for flag, value in shared.items() if value for word in (flag, value))
    command = (*launcher, "context", *words)
    return given._replace(name=given.name or SERVER_NAME, index=None, root=None, command=command)


def find_index(path: str) -> str:
    """A client may start its servers in a subfolder of the project that a relative path means."""
    path, folder, home = os.path.expanduser(path), os.getcwd(), os.path.expanduser("~")
    while os.path.normpath(path) == os.path.normpath(PROJECT_INDEX) and folder != home:
        if any(os.path.exists(os.path.join(folder, mark)) for mark in (path, ".git")):
            return os.path.join(folder, path)
        if folder == (folder := os.path.dirname(folder)):
            break
    return path
