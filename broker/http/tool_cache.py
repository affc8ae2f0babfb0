"""The server's tool definitions, as far as a transport needs them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from broker.http import limits, messages
from broker.http.headers import Marks, read_marks
from broker.limits import MAX_TOOLS
from broker.protocol.frames import CALL, LIST, Json, Message
from broker.protocol.strict_json import Unreadable
from broker.protocol.tool_list import Pager

Tool = Json
Ask = Callable[[Message], Awaitable[Message | None]]


class ToolCache:
    """Learns from the lists that pass by, and lists for itself when a call comes first."""

    def __init__(self) -> None:
        self._tools: dict[str, Tool] = {}
        self._listed = False
        self._listing = asyncio.Lock()

    def learn(self, answer: Message) -> None:
        if len(self._tools) > MAX_TOOLS:
            self.forget()
        self._tools.update((tool["name"], tool) for tool in listed_tools(answer))

    def forget(self) -> None:
        self._tools, self._listed = {}, False

    def known(self, call: Message) -> Tool | None:
        name = call.params.get("name")
        return self._tools.get(name) if isinstance(name, str) else None

    async def find(self, call: Message, ask: Ask) -> Tool | None:
        if self.known(call) is None:
            async with self._listing:
                if self.known(call) is None and not self._listed:
                    with suppress(TimeoutError, Unreadable):
                        await asyncio.wait_for(self._list(call, ask), limits.TOOL_LIST_SECONDS)
                    self._listed = True
        return self.known(call)

    async def marks(self, request: Message, ask: Ask) -> Marks:
        tool = await self.find(request, ask) if request.method == CALL else None
        return (tool and read_marks(tool)) or {}

    async def _list(self, call: Message, ask: Ask) -> None:
        pager = Pager(messages.in_full(call).meta)
        while pager.params is not None:
            page = await ask(messages.own_request(LIST, pager.params))
            if page is None:
                return
            self.learn(page)
            pager.add(page)


def listed_tools(answer: Message) -> list[Tool]:
    tools = answer.result.get("tools")
    return [
        tool
        for tool in (tools if isinstance(tools, list) else [])
        if isinstance(tool, dict) and isinstance(tool.get("name"), str)
    ]
