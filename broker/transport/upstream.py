"""What the relay needs of a server, whether it is a child process or a bridge to a URL."""

from collections.abc import Callable, Mapping
from typing import Protocol

# How a server's side writes an event to the session's log: durably, and from any thread.
RecordEvent = Callable[[Mapping[str, object]], None]


class Upstream(Protocol):
    """A server as two descriptors that carry one JSON-RPC message a line."""

    read_fd: int
    write_fd: int

    def close_input(self) -> None:
        """Close `write_fd`, which tells the server that no more is coming. Safe to repeat."""

    def exit_status(self) -> int | None:
        """The status as a shell reports it, or None while the server runs. Never blocks."""

    def stop(self, patience: float) -> int:
        """End the server, waiting `patience` seconds at each step, and close both descriptors."""
