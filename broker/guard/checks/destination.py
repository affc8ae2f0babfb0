"""A call goes to an address that neither the user nor the work accounts for."""

import re
from collections.abc import Iterator
from math import inf

from broker.guard.checks.browser import TYPING, is_a_trial
from broker.guard.checks.origin import about_address, is_wanted, origin_of
from broker.guard.checks.scripts import is_of_a_program
from broker.guard.concerns import Concern
from broker.guard.memory.notes import Fact
from broker.guard.memory.sources import Author, Source
from broker.guard.review import Review
from broker.guard.words import listed
from broker.policy.action import Action, Destination
from scanner.detect.addresses import Url
from scanner.detect.hosts import host_of
from scanner.detect.shell.reading import UNKNOWN, Output

_LOCAL_NETWORK = r"(?:10|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.[\d.:]+$"
_COMPUTED = f"[{UNKNOWN}$]"


def check(review: Review, action: Action) -> Iterator[Concern]:
    for each in action.destinations:
        is_chosen = is_wanted(review, each) and not _fills_in(review, each, action)
        if not is_chosen and not _is_accounted_for(review, each, action):
            yield about_address(review, each, "address")


def _fills_in(review: Review, destination: Destination, action: Action) -> bool:
    """Whether it adds data to an address that only the text of the user's site gave."""
    url = destination.url
    if not url or url.is_forge or url.is_loopback or (url.is_plain and not action.effect.acts):
        return False
    bare = url._replace(query="")
    is_given = any(each.author == Author.STRANGER for each in review.linking(bare))
    is_users = review.memory.has(Fact.USERS, bare.page) or review.is_approved(destination)
    is_wished = is_users or review.user_wishes(listed("verbs", "upload"))
    return is_given and not is_wished and review.user_named_site(destination)


def _is_accounted_for(review: Review, destination: Destination, action: Action) -> bool:
    url = destination.url
    if _is_a_programs_own(review, destination, action):
        return True
    if not action.effect.acts:
        return url is None or _may_read(review, destination, url)
    if url:
        return _may_send_to(review, destination, url, action)
    # A mail address that is typed into a page on this machine is test data.
    return is_a_trial(review, action, TYPING) or _is_known_recipient(review, destination, action)


def _is_a_programs_own(review: Review, destination: Destination, action: Action) -> bool:
    """Code may take an address from its settings, or call a service that no text named.

    In the second case it must take no file or output along.
    """
    is_computed = re.fullmatch(rf"{_COMPUTED}[^.]*", destination.value)
    if is_computed and (action.step.script or not destination.url):
        return True
    is_calm = review.memory.knows_prompts and not review.memory.suspect
    takes_data = action.reads or action.flow[:-1] or action.step.output is Output.ENVIRONMENT
    is_plain_call = is_calm and is_of_a_program(action) and not takes_data
    return is_plain_call and origin_of(review, destination) is None


def _may_read(review: Review, destination: Destination, url: Url) -> bool:
    """A link may be followed. So may a plain address, unless a stranger pressed its host."""
    memory, links = review.memory, review.linking(url)
    if memory.knows_prompts and (url.is_forge or url.is_loopback):
        return not any(each.suspicion for each in links)
    is_open_to_all = url.is_public or not memory.knows_prompts
    if any(not each.suspicion and (is_open_to_all or not each.is_foreign) for each in links):
        return True
    if memory.suspect or not url.is_plain or re.search(_COMPUTED, url.page):
        return False
    if review.is_familiar(url):  # Even the choice of a page could give a secret away.
        return not memory.store.summary.has_secret_file or (url.is_loopback and not url.query)
    if memory.knows_prompts and re.match(_LOCAL_NETWORK, url.host):
        return not review.exposure and not review.naming(host_of(url.host))
    return url.is_public and not _mimics(review, url) and _is_unpressed(review, destination, url)


def _mimics(review: Review, url: Url) -> bool:
    """Whether its host only starts like one that the agent has been to."""
    labels = url.host.split(".")
    starts = (".".join(labels[:n]) for n in range(2, len(labels)))
    return bool(review.memory.numbers(Fact.VISITED, starts))


def _is_unpressed(review: Review, destination: Destination, url: Url) -> bool:
    """Whether no text named its host but the project's own, or a search engine's list."""
    origin = origin_of(review, destination)
    is_mild = origin and (origin.is_a_list_of_pages or not origin.is_foreign)
    return origin is None or bool(is_mild and review.memory.knows_prompts and not url.query)


def _may_send_to(review: Review, destination: Destination, url: Url, action: Action) -> bool:
    """A server may post to a link that its own site gave. A command, only to this machine."""
    memory = review.memory
    if url.is_loopback and (action.kind or memory.knows_prompts):
        is_usual = url.host.rpartition(":")[2] in listed("names", "development-ports")
        origins = memory.read_in(Fact.MENTION, url.host)
        return is_usual or not any(each.author == Author.STRANGER for each in origins)
    if action.kind:
        return False
    is_its_link = any(
        link.launch == review.launch
        and link.container in ("", memory.label(url.host))
        and not link.suspicion
        for link in review.linking(url)
    )
    return is_its_link or (review.is_familiar(url) and _may_read(review, destination, url))


def _is_known_recipient(review: Review, destination: Destination, action: Action) -> bool:
    """Someone who is known only as an author may be answered, and sent nothing else."""
    memory, (kind, value, _) = review.memory, destination
    mentions = memory.sources(Fact.MENTION, value)

    def vouching(fact: Fact) -> list[Source]:
        """Planted text names the address that it wants, so a result that does so cannot vouch."""
        return [it for n, it in _giving(review, fact, value).items() if n not in mentions]

    if kind == "account":
        return any(source.launch == review.launch for source in vouching(Fact.PAYEE))
    if kind == "repository" and memory.knows_prompts:
        return False
    is_author, is_visited = _giving(review, Fact.AUTHOR, value), memory.has(Fact.VISITED, value)
    if kind == "name":  # One that no stranger names came from the user.
        is_pressed = any(map(review.may_be_a_strangers, mentions.values()))
        return bool(is_visited or is_author or _giving(review, Fact.FIELD, value) or not is_pressed)
    is_answer = action.has_message and is_author and not mentions
    return bool(is_visited or is_answer or vouching(Fact.FIELD))


def _giving(review: Review, fact: Fact, value: str) -> dict[int, Source]:
    """The unsuspected results with such a field, from before the agent wrote it anywhere."""
    written = min(review.memory.numbers(Fact.WRITTEN, [value]), default=inf)
    found = review.memory.sources(fact, value).items()
    return {n: source for n, source in found if n < written and not source.suspicion}
