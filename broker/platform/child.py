"""A local server: started without a shell, in a process group that does not outlive the broker."""

import os
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from broker.errors import BrokerError

# Its stdin is a pipe that only the broker holds, so it wakes even when the broker is killed.
# PR_SET_PDEATHSIG would reach the first process alone, and `npx` starts three.
_WATCHDOG = 'read -r _; kill -s KILL -- "-$0"'
_POLL_SECONDS = 0.002


class StartError(BrokerError):
    """The server's program could not be run; `status` is what a shell would report."""

    def __init__(self, program: str, cause: OSError) -> None:
        missing = isinstance(cause, FileNotFoundError)
        advice = "check the name and PATH" if missing else "check that it is executable"
        super().__init__(f"cannot start {program}: {cause.strerror}; {advice}")
        self.status = 127 if missing else 126


class Child:
    """An `Upstream` that is a process."""

    def __init__(self, pid: int, read_fd: int, write_fd: int) -> None:
        """Adopt a child that leads its own process group."""
        self.pid = pid
        self.read_fd = read_fd
        self.write_fd = write_fd
        self._status: int | None = None
        self._input_open = True
        wake_fd, self._lifeline_fd = os.pipe()
        self._watchdog = os.posix_spawn(
            "/bin/sh",
            ["sh", "-c", _WATCHDOG, str(pid)],
            {},
            file_actions=[
                (os.POSIX_SPAWN_DUP2, wake_fd, 0),
                (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
                (os.POSIX_SPAWN_DUP2, 1, 2),
            ],
            setsid=True,
        )
        os.close(wake_fd)

    @classmethod
    def spawn(
        cls,
        argv: Sequence[str],
        env: Mapping[str, str],
        extra_fds: Mapping[int, int] | None = None,
    ) -> "Child":
        """Start `argv`. `extra_fds` maps descriptor numbers in the child to ours."""
        stdin_fd, write_fd = os.pipe()
        read_fd, stdout_fd = os.pipe()
        fds = {0: stdin_fd, 1: stdout_fd, **(extra_fds or {})}
        try:
            pid = os.posix_spawnp(
                argv[0],
                list(argv),
                env,
                file_actions=[(os.POSIX_SPAWN_DUP2, ours, theirs) for theirs, ours in fds.items()],
                setsid=True,
                setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],
            )
        except OSError as error:
            os.close(read_fd)
            os.close(write_fd)
            raise StartError(argv[0], error) from None
        finally:
            os.close(stdin_fd)
            os.close(stdout_fd)
        return cls(pid, read_fd, write_fd)

    def close_input(self) -> None:
        if self._input_open:
            self._input_open = False
            os.close(self.write_fd)

    def exit_status(self) -> int | None:
        if self._status is None:
            self._reap(os.WNOHANG)
        return self._status

    def stop(self, patience: float) -> int:
        self.close_input()
        _wait_while(lambda: self.exit_status() is None, patience)
        if self._signal_group(signal.SIGTERM):
            _wait_while(lambda: self.exit_status() is None or self._signal_group(0), patience)
            self._signal_group(signal.SIGKILL)
        while self._status is None:
            self._reap(0)
        os.kill(self._watchdog, signal.SIGKILL)
        os.waitpid(self._watchdog, 0)
        os.close(self._lifeline_fd)
        os.close(self.read_fd)
        return self._status

    def _reap(self, options: int) -> None:
        pid, status = os.waitpid(self.pid, options)
        if pid:
            code = os.waitstatus_to_exitcode(status)
            self._status = code if code >= 0 else 128 - code

    def _signal_group(self, number: int) -> bool:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)
            return True
        return False


def _wait_while(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while condition() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
