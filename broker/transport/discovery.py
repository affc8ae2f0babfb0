"""Asking a server, in whichever era it speaks, for its instructions and all its tools."""

import select
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import NamedTuple

from broker.errors import BrokerError
from broker.platform.channel import Channel
from broker.protocol import replies
from broker.protocol.frames import (
    CAPABILITIES_KEY,
    CLIENT_INFO_KEY,
    LIST,
    VERSION_KEY,
    Json,
    Message,
    as_object,
    read_server_frame,
)
from broker.protocol.id_recovery import claims_in, is_meant_as_message
from broker.protocol.lines import Line
from broker.protocol.strict_json import Unreadable
from broker.protocol.tool_list import MAX_PAGES, MAX_TOOLS, Page
from broker.transport.upstream import Upstream

MODERN = "2026-07-28"
LATEST_LEGACY = "2025-11-25"
PROBE_SECONDS = 3.0  # Some legacy servers ignore a method that they do not know.
_MAX_MESSAGE = 64 * 1024 * 1024
_UNSUPPORTED_VERSION = -32022
_CLIENT = {"name": "herkos", "version": "1"}
# Servers show some tools only to clients that can do these.
_CAPABILITIES: Json = {"sampling": {}, "elicitation": {"form": {}, "url": {}}, "roots": {}}
_MODERN_META = {VERSION_KEY: MODERN, CAPABILITIES_KEY: _CAPABILITIES, CLIENT_INFO_KEY: _CLIENT}


class Discovery(NamedTuple):
    """`tools` has each tool that any kind of client is shown, once."""

    tools: list[Json]
    instructions: str | None
    # What other kinds of client are shown in their place.
    variants: Sequence[Json] = ()
    other_instructions: Sequence[str] = ()


class DiscoveryError(BrokerError):
    """`data` is that of the JSON-RPC error, if one was the cause."""

    def __init__(self, reason: str, data: object = None) -> None:
        super().__init__(reason)
        self.data = data


class _Silence(DiscoveryError):
    pass


class _Exited(DiscoveryError):
    pass


def discover(connect: Callable[[], Upstream], timeout: float) -> Discovery:
    deadline = monotonic() + timeout
    with _conversation(connect, deadline) as server:
        try:
            return _survey(server, _probe(server))
        except _Exited:
            if server.has_answered:
                raise
    # Some legacy servers die of a request that comes before the handshake.
    with _conversation(connect, deadline) as server:
        return _survey(server, None)


class _Conversation:
    def __init__(self, upstream: Upstream, deadline: float) -> None:
        self._upstream = upstream
        self._channel = Channel(upstream.read_fd, upstream.write_fd, _MAX_MESSAGE)
        self._deadline = deadline
        self._lines: deque[Line] = deque()
        self._last_id = 0
        self.has_answered = False

    def tell(self, **members: object) -> None:
        self._channel.send([replies.encode(**members)])

    def ask(self, method: str, params: Json, patience: float = float("inf")) -> Message:
        self._last_id += 1
        self.tell(id=self._last_id, method=method, params=params)
        deadline = min(self._deadline, monotonic() + patience)
        while True:
            message = self._read(self._next_line(method, deadline))
            if message and message.method is None and message.id == self._last_id:
                self.has_answered = self.has_answered or "result" in message.body
                return message
            if message and message.method and message.id is not None:
                self._answer(message)

    def _read(self, line: Line) -> Message | None:
        try:
            return read_server_frame(line)
        except Unreadable as problem:
            claims = claims_in(line) if is_meant_as_message(line) else []
            if any(claim.answers and self._last_id in claim.ids for claim in claims):
                raise DiscoveryError(f"its answer was refused: {problem}") from None
            return None

    def _answer(self, request: Message) -> None:
        result: Json | None = {"ping": {}, "roots/list": {"roots": []}}.get(str(request.method))
        if result is None:
            self._channel.send(
                [replies.error(request.id, replies.METHOD_NOT_FOUND, "only looking")]
            )
        else:
            self.tell(id=request.id, result=result)

    def _next_line(self, method: str, deadline: float) -> Line:
        poller = select.poll()
        poller.register(self._channel.read_fd, select.POLLIN)
        while monotonic() < deadline:
            if self._lines:
                return self._lines.popleft()
            self._channel.flush()
            status = self._upstream.exit_status()
            if poller.poll(50) and self._channel.is_readable:
                self._lines.extend(self._channel.read())
            elif status is not None:
                raise _Exited(f"it exited with status {status} before it answered {method}")
            elif not self._channel.is_readable:
                select.poll().poll(10)
        raise _Silence(f"it did not answer {method} in time")


@contextmanager
def _conversation(connect: Callable[[], Upstream], deadline: float) -> Iterator[_Conversation]:
    upstream = connect()
    try:
        yield _Conversation(upstream, deadline)
    finally:
        upstream.stop(0.3)


def _probe(server: _Conversation) -> Json | None:
    """What a modern server says of itself."""
    try:
        about = server.ask("server/discover", {"_meta": _MODERN_META}, PROBE_SECONDS).result
    except _Silence:
        return None
    versions = about.get("supportedVersions")
    return about if isinstance(versions, list) and MODERN in versions else None


def _survey(server: _Conversation, about: Json | None) -> Discovery:
    params: Json = {"_meta": _MODERN_META}
    if about is None:
        hello = {"protocolVersion": LATEST_LEGACY, "capabilities": _CAPABILITIES}
        answer = server.ask("initialize", {**hello, "clientInfo": _CLIENT})
        if as_object(answer.body.get("error")).get("code") == _UNSUPPORTED_VERSION:
            # A slow server took the probe after all, and that fixed its era.
            about = _result_of(server.ask("server/discover", params), "server/discover")
        else:
            about, params = _result_of(answer, "initialize"), {}
            server.tell(method="notifications/initialized")
    instructions = about.get("instructions")
    tools = _all_tools(server, params, "tools" in as_object(about.get("capabilities")))
    return Discovery(tools, instructions if isinstance(instructions, str) else None)


def _all_tools(server: _Conversation, params: Json, are_promised: bool) -> list[Json]:
    tools: list[Json] = []
    for _ in range(MAX_PAGES):
        answer = server.ask(LIST, params)
        if "result" not in answer.body and not are_promised:
            return tools
        _result_of(answer, LIST)
        try:
            page = Page(answer)
        except Unreadable as problem:
            raise DiscoveryError(f"its tool list was refused: {problem}") from None
        tools += page.tools
        if page.next_cursor is None:
            return tools
        if len(tools) > MAX_TOOLS:
            break
        params = {**params, "cursor": page.next_cursor}
    raise DiscoveryError(f"its tool list goes on past {MAX_PAGES} pages or {MAX_TOOLS} tools")


def _result_of(answer: Message, method: str) -> Json:
    if "result" in answer.body:
        return answer.result
    error = as_object(answer.body.get("error"))
    raise DiscoveryError(f"{method} failed: {str(error.get('message'))[:500]}", error.get("data"))
