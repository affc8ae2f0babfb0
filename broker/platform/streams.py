"""Reading, writing and waiting, as this platform does them. posix/streams.py describes each."""

import sys

if sys.platform == "win32":
    from broker.platform.windows.streams import (
        Duplex,
        Poller,
        SocketLink,
        Wakeup,
        allow_open_files,
        offer_to_stderr,
    )
else:
    from broker.platform.posix.streams import (
        Duplex,
        Poller,
        SocketLink,
        Wakeup,
        allow_open_files,
        offer_to_stderr,
    )

__all__ = ["Duplex", "Poller", "SocketLink", "Wakeup", "allow_open_files", "offer_to_stderr"]
