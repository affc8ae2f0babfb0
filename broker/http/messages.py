"""Between an HTTP body and a frame. What a frame may hold is for `broker.frames` to say."""

import json
from contextlib import suppress

from broker.protocol import replies
from broker.protocol.frames import VERSION_KEY, Json, Message, as_object, read_server_frame
from broker.protocol.strict_json import Unreadable, members, with_members

SUBSCRIBE = "subscriptions/listen"
TOOLS_CHANGED = "notifications/tools/list_changed"
_BREAKS_TO_TABS = bytes.maketrans(b"\r\n", b"\t\t")


def one_line(body: bytes) -> bytes:
    """A tab is to JSON just what a line break is: space between tokens, and invalid in a string.

    So the line is valid only if the body was, and then means the same. A space would not do.
    """
    body = body.strip(b" \t\r\n")
    return body.translate(_BREAKS_TO_TABS) if b"\n" in body or b"\r" in body else body


def modern_version(message: Message) -> object:
    """None for a message of the legacy era."""
    return message.meta.get(VERSION_KEY)


def is_notification(body: bytes | bytearray) -> bool:
    with suppress(Unreadable):
        if b'"notifications/' in body:
            message = read_server_frame(one_line(bytes(body)))
            return message.method is not None and message.id is None
    return False


def error_in(body: bytes) -> Json:
    """The JSON-RPC error on an error page, whose envelope is often incomplete."""
    with suppress(ValueError, RecursionError):
        error = as_object(as_object(json.loads(body)).get("error"))
        if type(error.get("code")) is int and type(error.get("message")) is str:
            return error
    return {}


def own_request(method: str, params: Json) -> Message:
    return read_server_frame(replies.encode(id=replies.private_id(), method=method, params=params))


def own_notification(method: str) -> Message:
    return read_server_frame(replies.encode(method=method))


def replace(frame: bytes, path: tuple[str, ...], value: object) -> bytes:
    """The frame with another value at `path`, which must exist. Other values keep their bytes."""

    def replaced(text: str, key: str, *rest: str) -> str:
        # Of repeated keys, the last is the one that was read.
        texts = {member.key: member.text for member in members(text)} if rest else {}
        inner = replaced(texts[key], *rest) if rest else json.dumps(value)
        return with_members(text, {key: inner})

    return replaced(frame.decode(), *path).encode()
