"""Why a message got no answer from a remote server."""

import re

_LOST_SESSION = re.compile(
    rb"(?i)session[ _-]?id|not initiali[sz]ed|(invalid|unknown|expired|no valid|no such) session"
    rb"|session (has |was |is )?(not found|expired|terminated|invalid|does not exist)"
)


class Failure(Exception):
    """Its words are safe to show. `data` goes into the JSON-RPC error."""

    data: object = None


class BrokenConnection(Failure):
    """The network failed, so a stream may be worth resuming."""


class Expired(Failure):
    """The server has forgotten the session, so it did not act on the message."""


class Unauthorized(Failure):
    """Nothing will pass until the user signs in."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.data = {"herkos": "oauth"}


def speaks_of_lost_session(page: bytes) -> bool:
    """The protocol says 404 for that. Servers also say 400 or 401, in words of their own."""
    return bool(_LOST_SESSION.search(page[:2000]))
