"""Tool lists: reading a page, trimming it, and remembering the definitions that it gave."""

from collections.abc import Callable, Iterable

from broker.protocol import replies
from broker.protocol.frames import LIST, META_PREFIX, Json, Message
from broker.protocol.strict_json import (
    Member,
    Unreadable,
    member_text,
    members,
    read_strictly,
    refuse_variants,
    unique_keys,
    with_members,
)

MAX_PAGES = 1000
MAX_TOOLS = 100_000
MAX_TRIMMED_TTL_MS = 60_000
_PAGE_KEYS = ("tools", "nextCursor", "ttlMs", "cacheScope")
_TOOL_KEYS = ("name", "description", "inputSchema", "annotations")


class Page:
    """A `tools/list` result. Raises Unreadable unless it has one reading."""

    def __init__(self, response: Message) -> None:
        self._frame = response.frame
        self._result_text = member_text(response.frame.decode(), "result")
        self._result = response.result
        parts = unique_keys([(part.key, part.text) for part in members(self._result_text)])
        refuse_variants(parts, _PAGE_KEYS)
        if not isinstance(self._result.get("tools"), list):
            raise Unreadable("its tools are not a list")
        entries = members(parts["tools"])
        self._entries = [entry for entry in entries if _is_one_tool(entry)]
        self._listed = len(entries)
        self.tools: list[Json] = [entry.value for entry in self._entries]
        self.next_cursor: object = self._result.get("nextCursor")

    def trimmed(self, is_shown: Callable[[Json], bool]) -> bytes:
        """The frame without the other tools. What stays keeps its own bytes."""
        kept = [entry.text for entry in self._entries if is_shown(entry.value)]
        if len(kept) == self._listed:
            return self._frame
        changes = {"tools": "[" + ",".join(kept) + "]", "cacheScope": '"private"'}
        ttl = self._result.get("ttlMs")
        if isinstance(ttl, int | float) and ttl > MAX_TRIMMED_TTL_MS:
            changes["ttlMs"] = str(MAX_TRIMMED_TTL_MS)
        result = with_members(self._result_text, changes)
        return with_members(self._frame.decode(), {"result": result}).encode()


def _is_one_tool(entry: Member) -> bool:
    if not isinstance(entry.value, dict) or not isinstance(entry.value.get("name"), str):
        return False
    try:
        refuse_variants(read_strictly(entry.text), _TOOL_KEYS)
    except Unreadable:
        return False
    return True


class Catalog:
    """The server's current definitions. A name that it defines in two ways has None."""

    def __init__(self) -> None:
        self.definitions: dict[str, Json | None] = {}

    def learn(self, tools: Iterable[Json]) -> None:
        if len(self.definitions) > MAX_TOOLS:
            raise Unreadable(f"it lists more than {MAX_TOOLS} tools")
        for tool in tools:
            if self.definitions.setdefault(tool["name"], tool) != tool:
                self.definitions[tool["name"]] = None


class Listing:
    """The broker's own walk through the pages, in the era of the call that needs them."""

    def __init__(self, call_meta: Json, deadline: float) -> None:
        self._meta = {key: value for key, value in call_meta.items() if key.startswith(META_PREFIX)}
        self._pages = 0
        self.deadline = deadline
        self.catalog = Catalog()
        self.request_id = ""
        self.is_outdated = False

    def request(self, cursor: object = None) -> bytes:
        self._pages += 1
        if self._pages > MAX_PAGES:
            raise Unreadable(f"it has more than {MAX_PAGES} pages")
        self.request_id = replies.private_id()
        params: Json = {"_meta": self._meta} if self._meta else {}
        if cursor is not None:
            params["cursor"] = cursor
        return replies.encode(id=self.request_id, method=LIST, params=params)

    def advance(self, response: Message) -> bytes | None:
        """The next request, or None when the catalog is whole."""
        if "result" not in response.body:
            raise Unreadable("the server answered with an error")
        if self.is_outdated:
            self.catalog, self.is_outdated = Catalog(), False
            return self.request()
        page = Page(response)
        self.catalog.learn(page.tools)
        return None if page.next_cursor is None else self.request(page.next_cursor)
