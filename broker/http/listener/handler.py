"""The endpoint: sorts admitted requests by era and takes each to its session."""

from aiohttp import web

from broker.http import events, headers, messages
from broker.http.limits import ListenerLimits
from broker.http.listener.admission import HttpRefusal, contradiction
from broker.http.listener.private import PrivateLink
from broker.http.listener.reply import Reply
from broker.http.listener.sessions import Sessions
from broker.http.listener.shared import SharedLink
from broker.protocol import replies
from broker.protocol.frames import CALL, CAPABILITIES_KEY, VERSION_KEY, Message, read_server_frame

LEGACY_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# Gone from the modern era. An older server would obey them, for every client that shares it.
_SESSION_METHODS = (
    "initialize",
    "logging/setLevel",
    "resources/subscribe",
    "resources/unsubscribe",
    "tasks/list",
    "tasks/result",
)


class Handler:
    def __init__(self, sessions: Sessions, limits: ListenerLimits) -> None:
        self._sessions = sessions
        self._limits = limits

    async def post(self, request: web.BaseRequest, message: Message) -> web.StreamResponse:
        in_session = headers.SESSION in request.headers
        stated = request.headers.get(headers.VERSION)
        if message.version is not None or not (in_session or stated in (None, *LEGACY_VERSIONS)):
            return await self._modern(request, message)
        mirrored = headers.mirrored(message.method or "", message.params, {})
        _refuse_header(contradiction(request, mirrored, required=False), message)
        if (
            message.method == "initialize"
            and message.id is not None
            and not self._sessions.is_open(request.headers.get(headers.SESSION))
        ):
            return await self._initialize(request, message)
        link = self._find(request, message.id)
        with link.in_use():
            if message.method is None or message.id is None:
                await link.tell(message)
                return web.Response(status=202)
            if link.awaits(message):
                raise HttpRefusal(400, "a request with this id is still running", message.id)
            with Reply(_accepts_events(request)) as reply:
                await link.ask(message, reply)
                return await reply.send(request, self._limits, {})

    async def get(self, request: web.BaseRequest) -> web.StreamResponse:
        link = self._find(request)
        if not _accepts_events(request):
            raise HttpRefusal(406, f"GET opens a stream, so it must accept {events.CONTENT_TYPE}")
        with link.in_use(), Reply(can_stream=True) as reply:
            link.listen(reply)
            return await reply.send(request, self._limits, {})

    def delete(self, request: web.BaseRequest) -> web.StreamResponse:
        self._find(request).close()
        return web.Response(status=200)

    def _find(self, request: web.BaseRequest, request_id: object = None) -> PrivateLink:
        session_id = request.headers.get(headers.SESSION)
        if session_id is None and request.method != "POST":
            raise HttpRefusal(405, "without a session, use POST", extra_headers={"Allow": "POST"})
        link = self._sessions.private(session_id, request_id)
        if request.headers.get(headers.VERSION) not in (None, link.version, *LEGACY_VERSIONS):
            reason = f"{headers.VERSION} is not the version of this session"
            raise HttpRefusal(400, reason, request_id, headers.HEADER_MISMATCH)
        return link

    async def _initialize(self, request: web.BaseRequest, hello: Message) -> web.StreamResponse:
        session_id, link = await self._sessions.open_private(hello.id)
        with link.in_use(), Reply(can_stream=False) as reply:
            try:
                await link.ask(hello, reply)
                await reply.wait()
                if reply.answer:
                    link.version = read_server_frame(reply.answer).result.get("protocolVersion")
            finally:
                if link.version is None:
                    link.close()
            joined = {} if link.version is None else {headers.SESSION: session_id}
            return await reply.send(request, self._limits, joined)

    async def _modern(self, request: web.BaseRequest, message: Message) -> web.StreamResponse:
        if message.method is None:
            raise HttpRefusal(400, "a client of this protocol version sends no responses")
        mirrored = headers.mirrored(message.method, message.params, {})
        if message.id is None:
            # The era defines none over HTTP, and a cancellation could name another's request.
            _refuse_header(contradiction(request, mirrored, required=False), message)
            return web.Response(status=202)
        if message.version is None or CAPABILITIES_KEY not in message.meta:
            reason = f"params._meta must hold {VERSION_KEY} and {CAPABILITIES_KEY}"
            raise HttpRefusal(400, reason, message.id, replies.INVALID_PARAMS)
        mirrored[headers.VERSION] = message.version
        _refuse_header(contradiction(request, mirrored, required=True), message)
        if message.method in _SESSION_METHODS:
            reason = f"{message.method} is not part of this protocol version"
            raise HttpRefusal(404, reason, message.id, replies.METHOD_NOT_FOUND)
        link = self._sessions.shared(message.id)
        with link.in_use(), Reply(_accepts_events(request)) as reply:
            if message.method == CALL:
                await _check_arguments(request, message, link)
            async with link.asking(message, reply):
                return await reply.send(request, self._limits, {})


async def _check_arguments(request: web.BaseRequest, call: Message, link: SharedLink) -> None:
    """Compare the Mcp-Param headers with the arguments, and with a fresh schema when in doubt."""

    def wrong_header(marks: headers.Marks) -> str | None:
        values = headers.mirrored(CALL, (messages.in_full(call) if marks else call).params, marks)
        return contradiction(request, values, required=True)

    marks = await link.tools.marks(call, link.fetch)
    given = [name for name in request.headers if name.lower().startswith(headers.PARAM.lower())]
    if wrong_header(marks) or any(name.lower() not in map(str.lower, marks) for name in given):
        link.tools.forget()
        _refuse_header(wrong_header(await link.tools.marks(call, link.fetch)), call)


def _refuse_header(name: str | None, message: Message) -> None:
    if name:
        reason = f"the {name} header is missing or does not match the body"
        raise HttpRefusal(400, reason, message.id, headers.HEADER_MISMATCH)


def _accepts_events(request: web.BaseRequest) -> bool:
    accepted = ",".join(request.headers.getall("Accept", ["*/*"])).lower()
    return any(kind in accepted for kind in (events.CONTENT_TYPE, "text/*", "*/*"))
