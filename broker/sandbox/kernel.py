"""The Linux calls that Python lacks. Each raises an OSError that names the step."""

import ctypes
import fcntl
import os
import socket
import struct
from itertools import count

_NEW_MOUNTS, _NEW_IPC = 0x0002_0000, 0x0800_0000
_NEW_USERS, _NEW_PIDS, _NEW_NETWORK = 0x1000_0000, 0x2000_0000, 0x4000_0000

# The same numbers on x86, Arm, RISC-V, POWER and s390; C libraries before 2022 have no wrappers.
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
_AT_FDCWD, _AT_RECURSIVE, _OPEN_TREE_CLONE, _MOVE_FROM_FD = -100, 0x8000, 1, 4
_MS_NOSUID, _MS_REC, _MS_PRIVATE, _MS_STRICTATIME = 2, 0x4000, 0x4_0000, 0x100_0000
_MNT_DETACH = 2
READ_ONLY, NO_DEVICES = 1, 4

_PR_SET_DUMPABLE, _PR_CAPBSET_READ, _PR_CAPBSET_DROP, _PR_SET_NO_NEW_PRIVS = 4, 23, 24, 38
_CAPABILITY_VERSION_3 = 0x2008_0522
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1

_libc = ctypes.CDLL(None, use_errno=True)


def enter_namespaces() -> None:
    """Keep our uid and gid. The next child is the first process of the new PID namespace."""
    uid, gid = os.geteuid(), os.getegid()
    everything = _NEW_USERS | _NEW_MOUNTS | _NEW_PIDS | _NEW_NETWORK | _NEW_IPC
    _call("creating namespaces", "unshare", everything)
    _write("/proc/self/setgroups", "deny")
    _write("/proc/self/uid_map", f"{uid} {uid} 1")
    _write("/proc/self/gid_map", f"{gid} {gid} 1")
    _call("making mounts private", "mount", None, "/", None, _MS_REC | _MS_PRIVATE, None)


def forbid_mount_namespaces() -> None:
    """From a mount namespace of its own, a process could rename or delete our mount points."""
    _write("/proc/sys/user/max_mnt_namespaces", "0")


def bring_up_loopback() -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def drop_privileges() -> None:
    """Give up every capability for good, even as root, and refuse to be traced."""
    step = "dropping privileges"
    for capability in count():
        if _libc.prctl(_PR_CAPBSET_READ, ctypes.c_long(capability)) < 0:
            break
        _call(step, "prctl", _PR_CAPBSET_DROP, capability, 0, 0, 0)
    _call(step, "capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))
    _call(step, "prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call(step, "prctl", _PR_SET_DUMPABLE, 0, 0, 0, 0)


def mount(kind: str, path: str, options: str = "") -> None:
    """Mount a new file system."""
    _call(f"mounting {kind} on {path}", "mount", kind, path, kind, _MS_NOSUID, options)


def mount_proc() -> None:
    """The kernel grants a new /proc only if it treats access times as the old one does."""
    old = os.statvfs("/proc").f_flag
    flags = old & (os.ST_NOATIME | os.ST_NODIRATIME)  # `mount` gives these two the same numbers.
    if not old & (os.ST_NOATIME | os.ST_RELATIME):
        flags |= _MS_STRICTATIME
    _call("mounting /proc", "mount", "proc", "/proc", "proc", flags | _MS_NOSUID, None)


def copy_tree(path: str) -> int:
    """A descriptor for a copy of the mounts at `path` as they are now, attached nowhere."""
    flags = _OPEN_TREE_CLONE | _AT_RECURSIVE | os.O_CLOEXEC
    return _call(f"opening {path}", "syscall", _OPEN_TREE, _AT_FDCWD, path, flags)


def attach(tree: int, path: str) -> None:
    """Mount what `copy_tree` gave on `path` itself, even a symlink, and close the descriptor."""
    try:
        step = f"mounting on {path}"
        _call(step, "syscall", _MOVE_MOUNT, tree, "", _AT_FDCWD, path, _MOVE_FROM_FD)
    finally:
        os.close(tree)


def detach(path: str) -> None:
    _call(f"unmounting {path}", "umount2", path, _MNT_DETACH)


def restrict(path: str, limits: int, *, recursive: bool = True) -> None:
    """Add READ_ONLY or NO_DEVICES to the mount at `path`."""
    change = struct.pack("4Q", limits, 0, 0, 0)
    flags = _AT_RECURSIVE if recursive else 0
    step = f"restricting {path}"
    _call(step, "syscall", _MOUNT_SETATTR, _AT_FDCWD, path, flags, change, len(change))


def _call(step: str, function: str, *arguments: int | str | bytes | None) -> int:
    result: int = getattr(_libc, function)(*map(_to_c, arguments))
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number), step)
    return result


def _to_c(argument: int | str | bytes | None) -> ctypes.c_long | bytes | None:
    if isinstance(argument, int):
        return ctypes.c_long(argument)
    return None if argument is None else os.fsencode(argument)


def _write(path: str, text: str) -> None:
    try:
        with open(path, "wb", buffering=0) as file:
            file.write(text.encode())
    except OSError as error:
        raise OSError(error.errno, error.strerror, f"writing {path}") from None
