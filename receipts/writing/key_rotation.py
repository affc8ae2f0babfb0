"""Replacing the signing key with one that it vouches for."""

import json
import os

from receipts.errors import ReceiptsError
from receipts.format.keys import KEY_BYTES, Key, load, rotations_path
from receipts.format.rotation import sign_rotation
from receipts.limits import MAX_ROTATIONS
from receipts.platform import lock, open_file, replace_whole, sync_folder


def rotate_key(path: str) -> Key:
    """The statement is on disk before the key changes, so a crash leaves one key or the other."""
    path = os.path.realpath(path)
    with open(f"{path}.lock", "ab", opener=open_file) as turn:
        lock(turn.fileno())
        old, seed = load(path), os.urandom(KEY_BYTES)
        if len(old.rotations) >= MAX_ROTATIONS:
            raise ReceiptsError(
                f"a key can be rotated {MAX_ROTATIONS} times: move {rotations_path(path)} aside, "
                "and give the key's present public half to whoever checks your logs"
            )
        new = Key(seed)
        new.rotations = [*old.rotations, sign_rotation(old, new)]
        _replace_file(rotations_path(path), json.dumps(new.rotations, indent=2) + "\n")
        _replace_file(path, seed.hex())
    return new


def _replace_file(path: str, text: str) -> None:
    replace_whole(path, text.encode())
    sync_folder(os.path.dirname(path))
