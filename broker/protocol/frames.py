"""Parsing a line into a message. A frame that two parsers could read differently is refused."""

import json
import re
from collections.abc import Callable
from typing import Any

from broker.limits import MAX_NESTING
from broker.protocol.lines import Line, Oversized
from broker.protocol.strict_json import (
    RepeatedKey,
    Unreadable,
    fold_key,
    members,
    read_strictly,
    refuse_variants,
    respell,
    unique_keys,
)

LARGE_FRAME = 128 * 1024
CALL = "tools/call"
LIST = "tools/list"
READING_METHODS = frozenset({CALL, "resources/read", "prompts/get"})  # A model reads their answers.
LIST_CHANGED = "notifications/tools/list_changed"
LISTEN = "subscriptions/listen"
HANDSHAKES = frozenset({"initialize", "server/discover"})
CANCELLED = "notifications/cancelled"
META_PREFIX = "io.modelcontextprotocol/"
VERSION_KEY = META_PREFIX + "protocolVersion"
CAPABILITIES_KEY = META_PREFIX + "clientCapabilities"
SUBSCRIPTION_KEY = META_PREFIX + "subscriptionId"
CLIENT_INFO_KEY = META_PREFIX + "clientInfo"

_ENVELOPE_KEYS = frozenset({"jsonrpc", "id", "method", "params", "result", "error"})
_CALL_KEYS = frozenset({"name", "arguments", "_meta", "task", "requestState", "inputResponses"})
_PAYLOAD_KEYS = frozenset(
    {"content", "structuredContent", "isError", "resultType", "instructions", "inputRequests"}
    | {"result", "error", "task", "taskId"}
)
_UP_TO_RESULT = re.compile(rb'{[^{}]{0,300}"result": ?(?={)')
_TOO_DEEP = f"it nests more than {MAX_NESTING} levels deep"

Id = int | str
Json = dict[str, Any]


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def protocol_meta(meta: Json) -> Json:
    """The part of a request's `_meta` that a request of the broker's own must repeat."""
    return {key: value for key, value in meta.items() if key.startswith(META_PREFIX)}


class Message:
    """A frame and its one reading. A notification has no `id`; a response has no `method`."""

    __slots__ = ("body", "frame", "id", "method", "params", "result")

    def __init__(self, frame: bytes, body: Json) -> None:
        self.frame = frame
        self.body = body
        self.id: Id | None = body.get("id")
        self.method: str | None = body.get("method")
        params, result = body.get("params"), body.get("result")
        self.params: Json = params if isinstance(params, dict) else {}
        self.result: Json = result if isinstance(result, dict) else {}

    @classmethod
    def of(cls, **members: object) -> "Message":
        """A message of the broker's own."""
        body = {"jsonrpc": "2.0", **members}
        return cls(json.dumps(body, separators=(",", ":")).encode(), body)

    @property
    def meta(self) -> Json:
        return as_object(self.params.get("_meta"))

    @property
    def version(self) -> object:
        """The revision that a modern request names, or None."""
        return self.meta.get(VERSION_KEY)

    @property
    def is_modern(self) -> bool:
        """Whether a request is of revision 2026-07-28 or later, which has no handshake."""
        return VERSION_KEY in self.meta

    def with_value(self, path: tuple[str, ...], value: object) -> "Message":
        """The message with another value at `path`. All that stays the same keeps its bytes."""
        body = _with_value(self.body, path, value)
        return Message(respell(self.frame.decode(), self.body, body).encode(), body)


def _with_value(holder: object, path: tuple[str, ...], value: object) -> Any:
    if not path:
        return value
    members = as_object(holder)
    return {**members, path[0]: _with_value(members.get(path[0]), path[1:], value)}


def read_client_frame(line: Line) -> Message:
    """The policy judges all of a client's message, so all of it must have one reading."""
    message = _read(line, _read_whole)
    if message.method == CALL:
        if message.id is None:
            raise Unreadable("a tool call needs an id")
        if not _CALL_KEYS.issuperset(message.params):
            refuse_variants(message.params, _CALL_KEYS)
        if type(message.params.get("name")) is not str:
            raise Unreadable("a tool call needs a name that is a string")
    elif message.method != LIST and fold_key(message.method or "").strip() in (CALL, LIST):
        raise Unreadable("its method could be read as another")
    return message


def read_server_frame(line: Line, *, may_be_judged: bool = False) -> Message:
    """Of a server's message only the envelope must have one reading: the payload is its own.

    One that a rule may judge takes no short cut, since `require_strict` would read it again.
    """
    return _read(line, _read_envelope if may_be_judged else _read_quickly)


def require_strict(message: Message) -> None:
    """Hold a server's message to the rules for a client's, since a rule is about to judge it."""
    if isinstance(message.body, _LooseBody):
        read_strictly(message.frame.decode())
    for payload in (message.result, message.params):
        if not _PAYLOAD_KEYS.issuperset(payload):
            refuse_variants(payload, _PAYLOAD_KEYS)


class _LooseBody(Json):
    """A message whose payload was not checked for repeated keys."""


def _read_whole(frame: bytes) -> object:
    return read_strictly(frame.decode())


def _read_quickly(frame: bytes) -> object:
    body = _read_around_result(frame) if len(frame) > LARGE_FRAME else None
    return _read_envelope(frame) if body is None else _with_integer_id(body)


def _read_envelope(frame: bytes) -> object:
    text = frame.decode()
    try:
        body = read_strictly(text)
    except RepeatedKey:
        body = _LooseBody(unique_keys([(each.key, each.value) for each in members(text)]))
    return _with_integer_id(body)


def _with_integer_id(body: object) -> object:
    if not isinstance(body, dict):
        return body
    echoed = body.get("id")
    # Servers that keep every number as a double answer request 2 under the id 2.0.
    if type(echoed) is float and echoed.is_integer() and "method" not in body:
        body["id"] = int(echoed)
    return body


def _read_around_result(frame: bytes) -> Json | None:
    """A short cut for a large response: msgspec reads the result, and we read what is left.

    None if the frame has another shape, or something that msgspec alone refuses.
    """
    import msgspec.json

    head = _UP_TO_RESULT.match(frame)
    if head is None:
        return None
    end = frame.rfind(b"}", 0, frame.rfind(b"}")) + 1
    try:
        result = msgspec.json.decode(memoryview(frame)[head.end() : end])
        body: Json = read_strictly((head[0] + b"{}" + frame[end:]).decode())
    except (ValueError, msgspec.MsgspecError):
        return None
    # No other object fits in what is left, so this shows that the cut was at the result.
    return _LooseBody(body, result=result) if body.get("result") == {} else None


def _read(line: Line, parse: Callable[[bytes], object]) -> Message:
    if isinstance(line, Oversized):
        raise Unreadable(f"its {line.size} bytes are more than --max-message allows")
    if line.find(b"\r", 0, -1) >= 0:
        raise Unreadable("it holds a carriage return, where some readers end the line")
    try:
        body = parse(line)
    except UnicodeDecodeError:
        raise Unreadable("it is not UTF-8") from None
    except json.JSONDecodeError:
        bom = line.startswith("\ufeff".encode())
        raise Unreadable("it starts with a BOM" if bom else "it is not valid JSON") from None
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None
    if not isinstance(body, dict):
        batch = isinstance(body, list)
        raise Unreadable("batches are not relayed" if batch else "it is not a JSON object")
    if len(line) > 2 * MAX_NESTING:
        _check_nesting(body)
    _check_envelope(body)
    return Message(line, body)


def _check_nesting(body: Json) -> None:
    level: list[Any] = [dict(body)]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise Unreadable(_TOO_DEEP)


def _check_envelope(body: Json) -> None:
    if not _ENVELOPE_KEYS.issuperset(body):
        refuse_variants(body, _ENVELOPE_KEYS)
    if body.get("jsonrpc") != "2.0":
        raise Unreadable('it lacks "jsonrpc":"2.0"')
    if "method" in body:
        if "result" in body or "error" in body:
            raise Unreadable("it is both a request and a response")
        if type(body["method"]) is not str or not body["method"].isprintable():
            raise Unreadable("its method is not plain text")
        needs_id = "id" in body
    elif ("result" in body) == (body.get("error") is not None):
        raise Unreadable("it needs one of method, result and error")
    else:
        # An error has no id when the request that caused it could not be read.
        needs_id = "result" in body or body.get("id") is not None
    if needs_id and not is_id(body.get("id")):
        raise Unreadable("its id is neither an integer nor plain text")


def is_id(value: object) -> bool:
    return type(value) is int or (type(value) is str and value.isprintable())
