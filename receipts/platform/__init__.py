"""What differs between operating systems: opening, locking and syncing files."""

import os
import sys

if sys.platform == "win32":
    from receipts.platform import windows as _system
else:
    from receipts.platform import posix as _system

NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
sync_data = getattr(os, "fdatasync", os.fsync)

open_file = _system.open_file
is_private = _system.is_private
make_private = _system.make_private
privacy_command = _system.privacy_command
lock = _system.lock
unlock = _system.unlock
read_at = _system.read_at
replace = _system.replace
remove = _system.remove
sync_folder = _system.sync_folder


def write_all(descriptor: int, data: bytes) -> None:
    """After a short write, the next one raises the reason."""
    while data:
        data = data[os.write(descriptor, data) :]
