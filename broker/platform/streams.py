"""Reading, writing and waiting, as this platform does them."""

from broker.platform.posix.streams import (
    Poller,
    SocketLink,
    Stream,
    Wakeup,
    allow_open_files,
    offer_to_stderr,
)

__all__ = ["Poller", "SocketLink", "Stream", "Wakeup", "allow_open_files", "offer_to_stderr"]
