"""A local server: started without a shell, and ended with all that it has started."""

import errno
import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence

from broker.errors import BrokerError
from broker.platform.server_stderr import StderrRelay

if sys.platform == "win32":
    from broker.platform.windows.process_tree import ProcessTree, start_detached
else:
    from broker.platform.posix.process_tree import ProcessTree, start_detached

__all__ = ["Child", "StartError", "start_detached"]

_POLL_SECONDS = 0.002
_LAST_WORDS_SECONDS = 0.5


class StartError(BrokerError):
    """The server's program could not be run; `status` is what a shell would report."""

    def __init__(self, program: str, cause: OSError) -> None:
        advice = {
            errno.ENOENT: "check the name and PATH",
            errno.EINVAL: "check its launch line",
        }.get(cause.errno or 0, "check that it is executable")
        super().__init__(f"cannot start {program}: {cause.strerror}; {advice}")
        self.status = 127 if cause.errno == errno.ENOENT else 126


class Child:
    """An `Upstream` that is a process."""

    def __init__(
        self, tree: ProcessTree, read_fd: int, write_fd: int, stderr: StderrRelay | None
    ) -> None:
        self.pid = tree.pid
        self.read_fd = read_fd
        self.write_fd = write_fd
        self._tree = tree
        self._stderr = stderr
        self._input_open = True

    @classmethod
    def spawn(
        cls,
        argv: Sequence[str],
        env: Mapping[str, str],
        *,
        cwd: str | None = None,
        stderr: int | None = None,
        keep_fds: Sequence[int] = (),
    ) -> "Child":
        """Start `argv`, found on the PATH of `env`. `stderr` is a descriptor; ours by default."""
        stdin_fd, write_fd = os.pipe()
        read_fd, stdout_fd = os.pipe()
        relay = None
        if stderr is None:
            relay = StderrRelay()
            stderr = relay.write_fd
        try:
            tree = ProcessTree(argv, env, (stdin_fd, stdout_fd, stderr), cwd, keep_fds)
        except (OSError, ValueError) as error:
            os.close(read_fd)
            os.close(write_fd)
            cause = error if isinstance(error, OSError) else OSError(errno.EINVAL, str(error))
            raise StartError(argv[0], cause) from None
        finally:
            os.close(stdin_fd)
            os.close(stdout_fd)
            if relay:
                os.close(stderr)
        return cls(tree, read_fd, write_fd, relay)

    def close_input(self) -> None:
        if self._input_open:
            self._input_open = False
            os.close(self.write_fd)

    def exit_status(self) -> int | None:
        return self._tree.exit_status()

    def stop(self, patience: float) -> int:
        self.close_input()
        _wait_while(lambda: self.exit_status() is None, patience)
        if self._tree.ask_to_end():
            _wait_while(self._tree.is_alive, patience)
            self._tree.kill()
        status = self._tree.close()
        os.close(self.read_fd)
        if self._stderr:
            self._stderr.wait(_LAST_WORDS_SECONDS)
        return status


def _wait_while(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while condition() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
