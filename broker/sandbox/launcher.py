"""The two processes between the broker and an isolated server.

    launcher    the broker's child: passes on the server's stderr and its exit status
      init      PID 1 of the sandbox: when it ends, the kernel kills all that is left inside
        server  in a session of its own, with no capabilities

The first two share a process group, so whatever ends an ordinary child ends the sandbox.
"""

import marshal
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from typing import NoReturn

from broker.errors import BrokerError
from broker.platform.posix.process_tree import shell_status
from broker.sandbox import kernel
from broker.sandbox.mounts import build_view
from broker.sandbox.plan import (
    BAD_PATH,
    CANNOT_ISOLATE,
    CANNOT_START,
    PROXY_ADDRESS,
    STARTED,
    FileRules,
    LaunchPlan,
)

_CHUNK = 65536
_OVERLAP = 256


def main() -> NoReturn:
    # It has no other descriptor of the broker's: an open folder would lead round every mount.
    control = socket.socket(fileno=int(sys.argv[-1]))
    control.set_inheritable(False)
    with control.makefile("rb") as stream:
        fields = marshal.loads(stream.read())
    plan = LaunchPlan(**{**fields, "files": FileRules(*fields["files"])})
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, lambda *_: None)  # Init passes it on; we await the outcome.
    try:
        kernel.enter_namespaces()
        # The broker's own stderr may be a terminal, or a file that could be opened again.
        stderr_fd, server_stderr_fd = os.pipe()
        init = os.fork()
    except OSError as error:
        _fail(control, CANNOT_ISOLATE, _describe(error))
    if init == 0:
        os.dup2(server_stderr_fd, 2)
        os.close(server_stderr_fd)
        os.close(stderr_fd)
        _run_init(plan, control)
    for descriptor in (0, 1, server_stderr_fd, control.detach()):
        os.close(descriptor)
    advice = _relay_stderr(stderr_fd, plan.advice)
    status = _wait_for(init)
    if status:
        _write_stderr("".join(f"herkos: {line}\n" for line in advice).encode())
    os._exit(status)


def _run_init(plan: LaunchPlan, control: socket.socket) -> NoReturn:
    try:
        kernel.bring_up_loopback()
        # A socket stays in the network where it was made, whichever process accepts on it.
        listeners = [socket.create_server(PROXY_ADDRESS).detach()] if plan.wants_proxy else []
        build_view(plan.files)
        kernel.drop_privileges()
        _enter(plan.cwd)
    except OSError as error:
        _fail(control, CANNOT_ISOLATE, _describe(error))
    except BrokerError as error:
        _fail(control, BAD_PATH, str(error))
    signal.signal(signal.SIGTERM, _terminate_all)
    try:
        server = subprocess.Popen(plan.argv, env=plan.env, start_new_session=True)
    except OSError as error:
        _fail(control, CANNOT_START, error.errno)
    socket.send_fds(control, [marshal.dumps((STARTED, None))], listeners)
    for descriptor in (0, 1, *listeners, control.detach()):
        os.close(descriptor)
    status = _wait_for(server.pid)
    # A wrapper such as npx dies of SIGTERM at once, while the real server is still tidying up.
    with suppress(ChildProcessError):
        while signal.getsignal(signal.SIGTERM) == signal.SIG_IGN:
            os.wait()
    os._exit(status)


def _enter(folder: str) -> None:
    """By name: the working folder that we inherited lies under the new mounts."""
    try:
        os.chdir(folder)
    except OSError:
        os.chdir("/")
        _write_stderr(b"herkos: the sandbox cannot see the working folder; starting in /\n")


def _fail(control: socket.socket, outcome: str, detail: str | int | None) -> NoReturn:
    control.sendall(marshal.dumps((outcome, detail)))
    os._exit(1)


def _describe(error: OSError) -> str:
    return f"{error.filename or 'setting up'}: {error.strerror}"


def _terminate_all(*_: object) -> None:
    """From PID 1, -1 means every other process of the sandbox. Once is enough."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(ProcessLookupError):
        os.kill(-1, signal.SIGTERM)


def _wait_for(child: int) -> int:
    """Reap orphans until `child` ends, and give its status as a shell would."""
    while True:
        pid, status = os.wait()
        if pid == child:
            return shell_status(os.waitstatus_to_exitcode(status))


def _relay_stderr(source_fd: int, advice: dict[bytes, str]) -> set[str]:
    """Copy until the sandbox is empty, and give the advice that the text called for."""
    due: set[str] = set()
    recent = b""
    while chunk := os.read(source_fd, _CHUNK):
        _write_stderr(chunk)
        recent = recent[-_OVERLAP:] + chunk
        due.update(line for sign, line in advice.items() if sign in recent)
    return due


def _write_stderr(data: bytes) -> None:
    with suppress(OSError):
        while data:
            data = data[os.write(2, data) :]
