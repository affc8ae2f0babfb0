"""Why a message got no answer from a remote server, and how that is put to the client."""

import json
import re
from collections.abc import Callable

from broker.http import messages
from broker.http.headers import MODERN_ERRORS
from broker.protocol import replies
from broker.protocol.frames import Json, Message

# How servers of HTTP+SSE turn away a POST to the address of their stream.
_NO_POST_HERE = (400, 404, 405, 406, 415, 422, 501)
_FORBIDDEN = (
    "; the credential may lack a permission, or a firewall or the server's check of the Host"
    " header may be in the way"
)
_ONLY_MODERN = (
    "herkos: the client speaks the legacy protocol era (with a handshake), and the server seems to"
    " speak only the modern one (2026-07-28). Herkos does not translate; update the client."
)
_ONLY_LEGACY = (
    "herkos: the client speaks the modern protocol era (2026-07-28), and the server seems to speak"
    " only the legacy one (with a handshake). Herkos does not translate; update the server, or"
    " set the client to an older protocol version."
)
_LOST_SESSION = re.compile(
    rb"(?i)session[ _-]?id|not initiali[sz]ed|(invalid|unknown|expired|no valid|no such) session"
    rb"|session (has |was |is )?(not found|expired|terminated|invalid|does not exist)"
)


class Failure(Exception):
    """Its words are safe to show."""


class BrokenConnection(Failure):
    """The network failed, so a stream may be worth resuming."""


class Expired(Failure):
    """The server has forgotten the session, so it did not act on the message."""


class Unauthorized(Failure):
    """Nothing will pass until the user signs in."""


class Rejected(Failure):
    """An HTTP error status, with the JSON-RPC error that its body held, if any."""

    def __init__(self, origin: str, status: int, body: bytes, mask: Callable[[str], str]) -> None:
        self.status = status
        self.error = messages.error_in(body)
        self.code = self.error.get("code")
        details = json.dumps({**self.error, "message": ""})
        if mask(details) != details:
            self.error = {"code": self.code, "message": self.error["message"]}
        # A page of HTML says nothing that fits in a line.
        page = "" if b"<" in body[:100] else body.decode(errors="replace")[:10_000].strip()
        self.text = mask(self.error.get("message", page))
        reason = f"{origin} answered HTTP {status}{' Forbidden' * (status == 403)}"
        quoted = f": {self.text:.300}" if self.text else ""
        super().__init__(reason + quoted + _FORBIDDEN * (status == 403))

    @property
    def suggests_old_sse(self) -> bool:
        return self.status in _NO_POST_HERE and self.code not in MODERN_ERRORS

    def ends_session(self, body: bytes) -> bool:
        """Whether the server has forgotten the session that the request was sent in."""
        if self.code == replies.METHOD_NOT_FOUND:  # So the request reached its session.
            return False
        if self.status == 400:
            return speaks_of_lost_session(body) and self.code != replies.INVALID_PARAMS
        return self.status in (404, 410)


def speaks_of_lost_session(page: bytes) -> bool:
    """The protocol says 404 for that. Servers also say 400 or 401, in words of their own."""
    return bool(_LOST_SESSION.search(page[:2000]))


def error_for(request: Message, failure: Exception) -> Json:
    if not isinstance(failure, Failure):  # its text could quote a credential
        failure = Failure(f"the request failed ({type(failure).__name__})")
    error: Json = {"code": replies.INTERNAL_ERROR, "message": f"herkos: {failure}"}
    if isinstance(failure, Unauthorized):
        error["data"] = {"herkos": "oauth"}
    if isinstance(failure, Rejected):
        # The protocol sends some of its ordinary errors under these two statuses.
        if failure.error and failure.status in (400, 404):
            error = {**failure.error, "message": failure.text}
        if mismatch := _era_mismatch(request, failure):
            error["message"] += f" ({mismatch})"
    return error


def _era_mismatch(request: Message, rejected: Rejected) -> str | None:
    if request.version is None:
        has_no_handshake = request.method == "initialize" and rejected.code in (
            replies.METHOD_NOT_FOUND,
            replies.INVALID_PARAMS,
        )
        return _ONLY_MODERN if rejected.code in MODERN_ERRORS or has_no_handshake else None
    if rejected.status != 400 or rejected.code in (*MODERN_ERRORS, replies.INVALID_PARAMS):
        return None
    text = rejected.text.lower()
    is_legacy = "protocol version" in text or speaks_of_lost_session(text.encode(errors="replace"))
    return _ONLY_LEGACY if is_legacy else None
