"""The configs that herkos has wrapped, so that no later command has to be told where they are."""

import os
from contextlib import suppress

from herkos.state.store import note_folder, note_path, read_note, remove_note, write_note

_KIND = "configs"


def remember(config: str) -> None:
    write_note(_note_for(config), {"path": os.path.abspath(config)}, durable=True)


def forget(config: str) -> None:
    remove_note(_note_for(config))


def wrapped_configs() -> list[str]:
    """Absolute paths. A file may have been deleted, or unwrapped by hand, since."""
    folder, paths = note_folder(_KIND), []
    with suppress(OSError):
        paths = [read_note(os.path.join(folder, name)).get("path") for name in os.listdir(folder)]
    return sorted(path for path in paths if isinstance(path, str))


def _note_for(config: str) -> str:
    return note_path(_KIND, os.path.realpath(config))
