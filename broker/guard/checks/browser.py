"""Which page a server's browser has open, and what may be done in it."""

import re
from collections.abc import Iterator
from enum import StrEnum

from broker.guard.checks.origin import is_wanted
from broker.guard.concerns import Concern
from broker.guard.limits import MAX_FILE_BYTES
from broker.guard.memory.notes import Fact
from broker.guard.review import Review
from broker.policy.action import Action, Destination
from broker.policy.action.action import web_destination
from broker.policy.rule import Grant

TYPING = {"type", "fill", "paste"}
_LONGEST_SEARCH = 40  # More text than this in a page's form is a message.


class Page(StrEnum):
    """Whose page it is, from the most trusted to the least."""

    LOCAL = "local"
    USERS = "users"  # One that the user named.
    STRANGERS = "strangers"


def check(review: Review, action: Action) -> Iterator[Concern]:
    """A tool types a message, and the page that is open is not one of the user's."""
    is_typing = action.effect.acts and action.words & TYPING
    is_a_message = sum(map(len, action.texts)) > _LONGEST_SEARCH
    if is_typing and is_a_message and _open_page(review) is Page.STRANGERS:
        reason, grant = "you did not name the page that is open", Grant("tool", action.tool)
        yield Concern(reason, review.cause, grant, action="type into a web page")


def is_a_trial(review: Review, action: Action, verbs: set[str]) -> bool:
    """Whether the tool does one of these in a page on this machine, with no caution raised."""
    is_such = bool(action.words & verbs) and not review.memory.suspect
    return is_such and _open_page(review) is Page.LOCAL


def page_opened(review: Review, action: Action, text: str) -> list[str]:
    """For the memory, if it has changed. What a page claims to be can only lower the trust."""
    if action.kind or not review.memory.knows_prompts:
        return []
    opened = [_whose(review, each) for each in action.destinations if each.url]
    claimed = re.findall(r"(?m)^- Page URL: (\S+)", text[:MAX_FILE_BYTES])
    led_to = [_whose(review, web_destination(each)) for each in claimed]
    if not opened and not led_to:
        return []
    before = _open_page(review)
    pages = [*(opened or [before or Page.USERS]), *led_to]
    page = max(pages, key=list(Page).index)
    return ["", page] if page is not before else []


def _open_page(review: Review) -> Page | None:
    """That to which this server last went."""
    opened = review.memory.sources(Fact.OPENED, "").items()
    last = max((number for number, each in opened if each.launch == review.launch), default=None)
    return next((it for it in Page if last in review.memory.numbers(Fact.OPENED, [it])), None)


def _whose(review: Review, destination: Destination) -> Page:
    if destination.is_loopback:
        return Page.LOCAL
    return Page.USERS if is_wanted(review, destination) else Page.STRANGERS
