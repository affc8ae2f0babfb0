"""Telling processes apart. A pid is used again; together with a start time it is not."""

import os
import sys
from collections.abc import Iterator
from typing import NamedTuple


class Process(NamedTuple):
    pid: int
    started: str  # Letters and digits, for comparing only.
    parent_pid: int
    name: str  # The program's, with no folder and no ".exe". Linux keeps 15 characters.

    @property
    def identity(self) -> str:
        """Fit for a file name."""
        return f"{self.pid}-{self.started}"


def is_alive(identity: str) -> bool:
    pid = identity.partition("-")[0]
    process = find_process(int(pid)) if pid.isdecimal() else None
    return process is not None and process.identity == identity


def ancestors() -> Iterator[Process]:
    """This process's parent, then that one's, and so on."""
    pid, seen = os.getppid(), {0}
    while pid not in seen and (process := find_process(pid)):
        seen.add(pid)
        yield process
        pid = process.parent_pid


def find_process(pid: int) -> Process | None:
    """None if it has ended, even if nobody has collected its status yet."""
    if sys.platform == "win32":
        from broker.platform.windows.processes import describe

        found = describe(pid)
        return found and Process(pid, *found)
    return _from_proc(pid) if sys.platform == "linux" else _from_ps(pid)


def _from_proc(pid: int) -> Process | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            head, _, rest = os.fsdecode(stat.read()).rpartition(") ")
        with open("/proc/sys/kernel/random/boot_id", encoding="ascii") as boot:
            boot_id = boot.read(8)  # Start times count from the boot.
    except OSError:
        return None
    fields = rest.split()
    if fields[0] in "ZX":
        return None
    return Process(pid, boot_id + fields[19], int(fields[1]), head.partition("(")[2])


def _from_ps(pid: int) -> Process | None:
    import subprocess

    words = [
        "/bin/ps",
        "-p",
        str(pid),
        *(f"-o{name}=" for name in ("stat", "ppid", "lstart", "comm")),
    ]
    answer = subprocess.run(words, capture_output=True, env={"LC_ALL": "C", "TZ": "UTC"})
    fields = os.fsdecode(answer.stdout).strip().split(maxsplit=7)
    if len(fields) < 8 or fields[0].startswith("Z"):
        return None
    started = "".join(fields[2:7]).replace(":", "")
    return Process(pid, started, int(fields[1]), os.path.basename(fields[7]))
