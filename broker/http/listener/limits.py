from typing import NamedTuple


class Limits(NamedTuple):
    max_message: int
    connections: int = 512
    sessions: int = 128
    read_seconds: float = 30
    """For a request's headers, and again for its body."""
    write_seconds: float = 10
    """For a client to take each piece of an answer."""
    idle_seconds: float = 30 * 60
    crowded_idle_seconds: float = 60
    """How long a session must have been idle to make way for a new one."""
    keep_alive_seconds: float = 15
