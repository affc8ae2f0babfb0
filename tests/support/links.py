"""Links to folders, of the kind that any user of this platform can make."""

import subprocess
import sys

import pytest


def link_folder(link, target):
    if sys.platform == "win32":
        subprocess.run(["cmd", "/c", "mklink", "/J", str(link), str(target)], capture_output=True)
    else:
        link.symlink_to(target)
    if not (link.exists() and link.samefile(target)):
        pytest.skip("no link to a folder can be made here, as under Wine 8")
