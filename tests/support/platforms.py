"""Marks for tests of what only some operating systems have."""

import os
import sys

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, modes or links")
windows_only = pytest.mark.skipif(os.name != "nt", reason="needs Windows; see `make test-windows`")
