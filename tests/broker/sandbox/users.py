"""Who the sandbox's tests run as, and whether they can run here at all."""

import os
import subprocess
import sys
import sysconfig
from functools import cache
from typing import NamedTuple

import pytest

from tests.support.run import ROOT

# Not the overflow id 65534, which is also what an unmapped user looks like.
ORDINARY_ID = 54321


@cache
def kernel_allows():
    """Asked of util-linux, so that a fault of ours fails the tests rather than skips them."""
    try:
        trial = ["unshare", "-Urmnpf", "--mount-proc", "true"]
        return subprocess.run(trial, capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


needs_sandbox = pytest.mark.skipif(not kernel_allows(), reason="no user namespaces here")


class User(NamedTuple):
    uid: int
    python: str
    # For subprocess.Popen.
    options: dict
    env: dict


@cache
def user(kind):
    """Root can also act as an ordinary user, if that user can reach a Python and the checkout."""
    if (kind == "root") == (os.geteuid() == 0):
        return User(os.geteuid(), sys.executable, {}, {})
    if kind == "root":
        pytest.skip("not running as root")
    options = {"user": ORDINARY_ID, "group": ORDINARY_ID, "extra_groups": []}
    env = {"PYTHONPATH": f"{ROOT}:{sysconfig.get_path('platlib')}"}
    for python in (sys.executable, "/usr/bin/python{}.{}".format(*sys.version_info)):
        trial = ["env", python, "-c", "import herkos, msgspec"]
        if subprocess.run(trial, env=env, capture_output=True, **options).returncode == 0:
            return User(ORDINARY_ID, python, options, env)
    pytest.skip("no Python of this version that another user can run")
