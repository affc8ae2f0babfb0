"""The sandbox's view of the file system, built by its first process in its own mount namespace."""

import os
from collections.abc import Iterable
from contextlib import suppress

from broker.errors import BrokerError
from broker.sandbox import kernel
from broker.sandbox.kernel import NO_DEVICES, READ_ONLY
from broker.sandbox.paths import components_of, is_within, mount_aliases, parse_mounts
from broker.sandbox.plan import PRIVATE_TEMP, FileRules

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty")
_DEVICE_LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
    "/dev/ptmx": "pts/ptmx",
}
# Their files obey a uid alone: one write could kill the broker's cgroup or set a core handler.
_KERNEL_CONTROLS = {"proc", "sysfs", "cgroup", "cgroup2", "binfmt_misc", "debugfs", "tracefs"}


def build_view(files: FileRules) -> None:
    with open("/proc/self/mountinfo", "rb") as table:
        mounts = parse_mounts(os.fsdecode(table.read()))
    _refuse_hard_links(files.secret)
    hidden = mount_aliases(files.hidden, mounts)
    secret = mount_aliases(files.secret, mounts)
    _refuse_uncoverable(hidden | secret)
    read_only = mount_aliases(files.read_only, mounts)
    read_only |= {mount.point for mount in mounts if mount.kind in _KERNEL_CONTROLS}
    writable = {os.path.realpath(path) for path in files.writable}
    is_confined = bool(writable) and "/" not in writable

    # These copies are taken first, and so escape the limits put on everything else.
    devices = {path: kernel.copy_tree(path) for path in _DEVICES if os.path.exists(path)}
    writable_trees = {path: kernel.copy_tree(path) for path in writable - hidden - {"/"}}
    _forbid_renames([*files.secret, *files.read_only, *files.hidden, *files.writable])
    kernel.restrict("/", NO_DEVICES | READ_ONLY if is_confined else NO_DEVICES)
    _mount_dev(devices)
    if is_confined:
        _mount_private_tmp()
        for cache in files.caches:
            with suppress(OSError):  # It stays read-only, and its tool will say so.
                _mount_scratch_layer(cache)
    _open_and_hide(writable_trees, hidden)
    for path in sorted(filter(os.path.exists, read_only)):
        _bind(path, path, READ_ONLY)
    for path in sorted(secret):
        if _mask(path):
            kernel.restrict(path, READ_ONLY)
    _mount_proc()


def _refuse_hard_links(secrets: Iterable[str]) -> None:
    for path in filter(os.path.isfile, secrets):
        if os.stat(path).st_nlink > 1:
            raise BrokerError(f"{path} has a hard link that would stay readable; remove the link")


def _refuse_uncoverable(paths: Iterable[str]) -> None:
    for path in filter(os.path.exists, paths):
        if path == "/" or is_within(path, "/proc"):
            raise BrokerError(f"{path} cannot be hidden; name another path")


def _forbid_renames(paths: Iterable[str]) -> None:
    """Keep these paths leading where they do, so that the next session finds the same files.

    A name cannot be renamed or removed while anything in the namespace is mounted on it. The
    mounts go on a second copy of the tree, which the new /dev then buries: in place, they would
    make every move between two of these folders fail as a move between devices.
    """
    steps = {step for path in paths for step in components_of(path) if not is_within(step, "/proc")}
    kernel.attach(kernel.copy_tree("/"), "/dev")
    for step in sorted(steps, reverse=True):
        pin = "/dev" + step
        if os.path.isdir(pin) and not os.path.islink(pin):
            kernel.mount("tmpfs", pin)
        else:
            kernel.attach(kernel.copy_tree("/proc/version"), pin)  # Any file would do.


def _mount_dev(devices: dict[str, int]) -> None:
    """Only harmless devices: root could read any file from the disk's own."""
    kernel.mount("tmpfs", "/dev", "mode=755")
    for path, tree in devices.items():
        _attach_at_new(tree, path)
        kernel.restrict(path, READ_ONLY)
    for link, target in _DEVICE_LINKS.items():
        os.symlink(target, link)
    os.mkdir("/dev/pts")
    kernel.mount("devpts", "/dev/pts", "newinstance,ptmxmode=666,mode=620")
    os.mkdir(PRIVATE_TEMP)
    kernel.mount("tmpfs", PRIVATE_TEMP, "mode=1777")


def _mount_private_tmp() -> None:
    """New entries of /tmp are private. Those already there stay in sight, read-only."""
    if not os.access("/tmp", os.R_OK):
        return
    os.chdir("/tmp")  # The working folder stays on the mount that is about to be covered.
    entries = list(os.scandir())
    kernel.mount("tmpfs", "/tmp", "mode=1777")
    for entry in entries:
        with suppress(OSError):  # Deleted just now, or another user's FUSE mount.
            if entry.is_symlink():
                os.symlink(os.readlink(entry.name), f"/tmp/{entry.name}")
            else:
                _attach_at_new(kernel.copy_tree(entry.name), f"/tmp/{entry.name}")


def _mount_scratch_layer(folder: str) -> None:
    """Let a folder take writes that live in memory and never reach the real one."""
    os.chdir(folder)
    kernel.mount("tmpfs", "/dev/pts")  # Borrowed for a moment, as a place to keep the layer.
    try:
        os.mkdir("/dev/pts/upper")
        os.mkdir("/dev/pts/work")
        layers = "lowerdir=.,upperdir=/dev/pts/upper,workdir=/dev/pts/work,userxattr"
        kernel.mount("overlay", folder, layers)
    finally:
        kernel.detach("/dev/pts")


def _open_and_hide(writable_trees: dict[str, int], hidden: set[str]) -> None:
    """Parents go first, so the deeper rule wins; on the same path, hiding does."""
    covers = []
    for path in sorted({*writable_trees, *hidden}):
        if path not in hidden:
            _attach_at_new(writable_trees[path], path)
            if not is_within(path, "/dev"):
                kernel.restrict(path, NO_DEVICES)
        elif _mask(path):
            covers.append(path)
    for path in covers:
        kernel.restrict(path, READ_ONLY, recursive=False)


def _mask(path: str) -> bool:
    """Put an empty folder on a folder, and a device that cannot be opened on anything else."""
    if os.path.isdir(path):
        kernel.mount("tmpfs", path, "mode=755")
    elif os.path.exists(path):
        _bind("/dev/null", path, NO_DEVICES)
    else:
        return False
    return True


def _mount_proc() -> None:
    """Show the sandbox's processes alone, and keep the machine's settings read-only."""
    kernel.mount_proc()
    shared = [entry for entry in os.scandir("/proc") if not entry.name.isdigit()]
    trees = {entry.path: kernel.copy_tree(entry.path) for entry in shared if not entry.is_symlink()}
    kernel.forbid_mount_namespaces()  # After the last copy, and while /proc/sys takes writes.
    for path, tree in trees.items():
        kernel.attach(tree, path)
        kernel.restrict(path, READ_ONLY)


def _bind(source: str, target: str, limits: int) -> None:
    kernel.attach(kernel.copy_tree(source), target)
    kernel.restrict(target, limits)


def _attach_at_new(tree: int, path: str) -> None:
    """Attach `tree`, making its mount point first if the folder above is one of our own."""
    if not os.path.exists(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if os.path.isdir(tree):
            os.mkdir(path)
        else:
            os.mknod(path)
    kernel.attach(tree, path)
