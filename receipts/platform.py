"""Getting bytes onto the disk."""

import os

sync_data = getattr(os, "fdatasync", os.fsync)


def write_all(descriptor: int, data: bytes) -> None:
    """After a short write, the next one raises the reason."""
    while data:
        data = data[os.write(descriptor, data) :]


def sync_folder(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError:
        pass  # Some network and container file systems cannot sync a folder.
    finally:
        os.close(descriptor)
