"""Which of a server's tools a client may see and call, as far as their definitions decide."""

from collections.abc import Callable

from broker.policy.rule import Denial, Stage, Subject
from broker.policy.rules.definitions import Baseline
from broker.protocol.frames import Json, Message
from broker.protocol.strict_json import (
    Unreadable,
    member_text,
    members,
    refuse_variants,
    unique_keys,
    with_members,
)
from broker.protocol.tool_list import Catalog, Listing, Page
from broker.session.config import Terms
from broker.session.journal import Journal
from broker.session.peer import MAX_REMEMBERED, Side

LISTING_SECONDS = 60


class Tools:
    def __init__(
        self, terms: Terms, journal: Journal, server: Side, notify: Callable[[str], None]
    ) -> None:
        self._terms = terms
        self._policy = terms.policy
        self._journal = journal
        self._server = server
        self._notify = notify
        self._catalog = Catalog()
        self._reported: set[tuple[str | None, str]] = set()
        self._listing_problem = ""
        self.listing: Listing | None = None

    def show(self, response: Message, *, is_first_page: bool) -> bytes:
        """A page that the client asked for, as it may see it."""
        page = Page(response)
        if self._policy.needs_definitions:
            if is_first_page:
                self._catalog = Catalog()
            self._catalog.learn(page.tools)
        trimmed = page.trimmed(self._is_shown)
        return response.frame if self._terms.observe else trimmed

    def _is_shown(self, tool: Json) -> bool:
        name = tool["name"]
        denial = self._policy.judge(
            self._policy.on_listed_tool, Subject(tool=name, definition=tool)
        )
        self.note_drift(name, denial)
        return denial is None and self._catalog.definitions.get(name, tool) is not None

    def introduce(self, response: Message) -> bytes:
        """A handshake's answer, without instructions that were not approved."""
        if self._terms.baseline is None:
            return response.frame
        text = response.frame.decode()
        result_text = member_text(text, "result")
        result = unique_keys([(part.key, part.value) for part in members(result_text)])
        refuse_variants(result, ["instructions"])
        instructions = result.get("instructions")
        objection = instructions and self._terms.baseline.instructions_objection(instructions)
        if objection:
            self._report_drift(None, objection)
        if not objection or self._terms.observe:
            return response.frame
        withheld = with_members(result_text, {"instructions": None})
        return with_members(text, {"result": withheld}).encode()

    def knows(self, name: str) -> bool:
        return name in self._catalog.definitions

    def definition(self, name: str) -> Json | Denial:
        found = self._catalog.definitions.get(name)
        if found is not None:
            return found
        if self.knows(name):
            detail = "the server defines the tool in two ways"
        else:
            detail = self._listing_problem or "the server does not list the tool"
        return Denial("definition", detail, Stage.DEFINITION)

    def forget(self) -> None:
        self._catalog = Catalog()
        if self.listing:
            self.listing.is_outdated = True

    def start_listing(self, call: Message, now: float) -> None:
        if self.listing is None:
            self.listing = Listing(call.meta, now + LISTING_SECONDS)
            self._server.tell(self.listing.request())

    def continue_listing(self, response: Message) -> None:
        assert self.listing
        try:
            request = self.listing.advance(response)
        except Unreadable as problem:
            self.fail_listing(str(problem))
            return
        if request:
            self._server.tell(request)
        else:
            self._catalog, self._listing_problem, self.listing = self.listing.catalog, "", None

    def fail_listing(self, problem: str) -> None:
        self._listing_problem = f"the server's tool list could not be read: {problem}"
        self.listing = None

    def note_drift(self, tool: str, denial: Denial | None) -> None:
        if denial and denial.rule == Baseline.name:
            self._report_drift(tool, denial.detail)

    def _report_drift(self, tool: str | None, detail: str) -> None:
        if (tool, detail) not in self._reported and len(self._reported) < MAX_REMEMBERED:
            self._reported.add((tool, detail))
            self._journal.event("drift", tool=tool, detail=detail)
            self._notify(f"drift in {tool or 'the instructions'}: {detail}")
