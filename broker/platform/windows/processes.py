"""What Windows knows of a process."""

# ruff: noqa: E402 (the assertion tells mypy where the imports below exist)
import sys
from ctypes import byref, c_uint64

assert sys.platform == "win32"

from broker.platform.windows.kernel import kernel32, opened, processes

_QUERY_AND_WAIT = 0x10_1000
_STILL_RUNNING = 0x102


def describe(pid: int) -> tuple[str, int, str] | None:
    """Its start time, its parent's pid and its program's name."""
    started = _start_time(pid)
    for entry in processes() if started else ():
        if entry.pid == pid:
            # An orphan keeps its parent's pid, which a later process may have been given.
            is_parent = 0 < _start_time(entry.parent_pid) <= started
            return str(started), entry.parent_pid * is_parent, entry.name.rpartition(".")[0]
    return None


def _start_time(pid: int) -> int:
    """0 if it has ended, or is not ours to look at."""
    times = [c_uint64() for _ in range(4)]
    try:
        with opened(kernel32.OpenProcess(_QUERY_AND_WAIT, False, pid)) as process:
            if kernel32.WaitForSingleObject(process, 0) == _STILL_RUNNING:
                kernel32.GetProcessTimes(process, *map(byref, times))
    except OSError:
        return 0
    return times[0].value
