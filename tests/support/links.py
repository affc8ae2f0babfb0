"""Links to folders, of the kind that any user of this platform can make."""

import subprocess
import sys


def link_folder(link, target):
    if sys.platform == "win32":
        subprocess.run(["cmd", "/c", "mklink", "/J", str(link), str(target)], check=True)
    else:
        link.symlink_to(target)
