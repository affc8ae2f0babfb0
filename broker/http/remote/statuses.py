"""What an HTTP error status means, and how it is put to the client."""

import json

from aiohttp import ClientResponse

from broker.http import headers, messages
from broker.http.remote.endpoint import RemoteEndpoint
from broker.http.remote.failures import Expired, Failure, speaks_of_lost_session
from broker.protocol import replies
from broker.protocol.frames import Json, Message

_MODERN_ERRORS = (headers.HEADER_MISMATCH, -32021, -32022)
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


class Rejected(Failure):
    """An HTTP error status, with the JSON-RPC error that its body held, if any."""

    def __init__(self, endpoint: RemoteEndpoint, status: int, body: bytes) -> None:
        self.status = status
        self.error = messages.error_in(body)
        self.code = self.error.get("code")
        details = json.dumps({**self.error, "message": ""})
        if endpoint.without_credentials(details) != details:
            self.error = {"code": self.code, "message": self.error["message"]}
        # A page of HTML says nothing that fits in a line.
        page = "" if b"<" in body[:100] else body.decode(errors="replace")[:10_000].strip()
        self.text = endpoint.without_credentials(self.error.get("message", page))
        reason = f"{endpoint.origin} answered HTTP {status}{' Forbidden' * (status == 403)}"
        quoted = f": {self.text:.300}" if self.text else ""
        super().__init__(reason + quoted + _FORBIDDEN * (status == 403))

    @property
    def suggests_old_sse(self) -> bool:
        return self.status in _NO_POST_HERE and self.code not in _MODERN_ERRORS


async def raise_for_status(
    endpoint: RemoteEndpoint, response: ClientResponse, in_session: bool
) -> None:
    if response.status < 400:
        return
    body = await endpoint.body(response)
    rejected = Rejected(endpoint, response.status, body)
    # These two codes are about the request, which therefore reached its session.
    if response.status == 400:
        is_lost = speaks_of_lost_session(body) and rejected.code != replies.INVALID_PARAMS
    else:
        is_lost = response.status in (404, 410)
    if in_session and is_lost and rejected.code != replies.METHOD_NOT_FOUND:
        raise Expired(f"{endpoint.origin} ended the session (HTTP {response.status})")
    raise rejected


def error_for(request: Message, failure: Failure) -> Json:
    error: Json = {"code": replies.INTERNAL_ERROR, "message": f"herkos: {failure}"}
    if failure.data:
        error["data"] = failure.data
    if isinstance(failure, Rejected):
        # The protocol sends some of its ordinary errors under these two statuses.
        if failure.error and failure.status in (400, 404):
            error = {**failure.error, "message": failure.text}
        if mismatch := _era_mismatch(request, failure):
            error["message"] += f" ({mismatch})"
    return error


def _era_mismatch(request: Message, rejected: Rejected) -> str | None:
    if messages.modern_version(request) is None:
        has_no_handshake = request.method == "initialize" and rejected.code in (
            replies.METHOD_NOT_FOUND,
            replies.INVALID_PARAMS,
        )
        return _ONLY_MODERN if rejected.code in _MODERN_ERRORS or has_no_handshake else None
    if rejected.status != 400 or rejected.code in (*_MODERN_ERRORS, replies.INVALID_PARAMS):
        return None
    text = rejected.text.lower()
    is_legacy = "protocol version" in text or speaks_of_lost_session(text.encode(errors="replace"))
    return _ONLY_LEGACY if is_legacy else None
