"""A program and all that it starts, as a job object that does not outlive the broker."""

# ruff: noqa: E402 (the assertion tells mypy where the imports below exist)
import subprocess
import sys
from collections.abc import Mapping, Sequence
from subprocess import DEVNULL, PIPE

assert sys.platform == "win32"

from broker.platform.windows.command_line import prepare
from broker.platform.windows.kernel import checked, create_job, kernel32, opened, resume

_CREATE_SUSPENDED = 4
_SET_QUOTA_AND_TERMINATE = 0x101
_KILLED = 128 + 9  # As a POSIX shell reports it, so that the log and the exit status read alike.


class ProcessTree:
    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        standard_fds: Sequence[int],
        cwd: str | None,
        keep_fds: Sequence[int],
    ) -> None:
        launch = prepare(argv, env, cwd or ".")
        stdin, stdout, stderr = standard_fds
        # Suspended, or it could start a child before it is in the job. Its console is hidden and
        # its own, so that the broker hears Ctrl+C first.
        self._leader = subprocess.Popen(
            launch.line,
            executable=launch.program,
            env=launch.env,
            cwd=cwd,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            creationflags=_CREATE_SUSPENDED | subprocess.CREATE_NO_WINDOW,
        )
        self.pid = self._leader.pid
        try:
            self._job = create_job()
            with opened(kernel32.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, self.pid)) as process:
                checked(kernel32.AssignProcessToJobObject(self._job, process))
            resume(self.pid)
        except BaseException:
            self._leader.kill()
            raise

    def exit_status(self) -> int | None:
        return self._leader.poll()

    def ask_to_end(self) -> bool:
        """Windows has no signal for it. Its closed input is all the notice that a server gets."""
        return True

    def is_alive(self) -> bool:
        return self._leader.poll() is None

    def kill(self) -> None:
        kernel32.TerminateJobObject(self._job, _KILLED)

    def close(self) -> int:
        status = self._leader.wait()
        kernel32.CloseHandle(self._job)
        return status


def start_detached(argv: Sequence[str], env: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    def start(flags: int) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            argv, env=env, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, creationflags=flags
        )

    try:
        return start(subprocess.CREATE_NO_WINDOW | subprocess.CREATE_BREAKAWAY_FROM_JOB)
    except PermissionError:  # The client's job lets nothing out.
        return start(subprocess.CREATE_NO_WINDOW)
