"""Whether this machine can isolate a server, found out by isolating one."""

import sys
from typing import NamedTuple

from broker.platform.child import StartError
from broker.sandbox import NEEDS_LINUX
from broker.sandbox.hosts import AllowedHosts
from broker.sandbox.limits import START_SECONDS
from broker.sandbox.plan import FileRules
from broker.sandbox.spawn import IsolationError, spawn


class Support(NamedTuple):
    available: bool
    detail: str


def describe_support() -> Support:
    if sys.platform != "linux":
        return Support(False, NEEDS_LINUX)
    try:
        trial = spawn(
            ["/bin/sh", "-c", ":"], {}, "/", FileRules(), AllowedHosts([]), lambda _: None
        )
    except IsolationError as error:
        return Support(False, error.reason)
    except StartError as error:
        return Support(False, str(error))
    if status := trial.stop(START_SECONDS):
        return Support(False, f"a trial program in the sandbox ended with status {status}")
    return Support(True, "user, mount, PID, network and IPC namespaces work")
