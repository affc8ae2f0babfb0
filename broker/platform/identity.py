"""Who runs this process, and where. From the system, since a client sets the variables."""

import os
import sys

if sys.platform == "win32":

    def user_name() -> str:
        return os.getlogin()

    def account_home() -> str:
        return os.path.expanduser("~")

    def host_name() -> str:
        import socket

        return socket.gethostname()

else:
    import pwd

    def user_name() -> str:
        try:
            return pwd.getpwuid(os.geteuid()).pw_name
        except KeyError:
            return str(os.geteuid())

    def account_home() -> str:
        try:
            return pwd.getpwuid(os.geteuid()).pw_dir
        except KeyError:
            return os.path.expanduser("~")

    def host_name() -> str:
        return os.uname().nodename
