"""A call leaves a stranger's address for a program, a subagent or a reader to follow."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from broker.guard.checks.origin import about_address, is_pressed, is_wanted, origin_of
from broker.guard.checks.scripts import PROSE, written_text
from broker.guard.concerns import Concern
from broker.guard.memory.notes import Fact
from broker.guard.project import file_text
from broker.guard.review import Review
from broker.guard.words import listed
from broker.policy.action import Action, Destination
from broker.policy.action.action import web_destination
from broker.policy.action.shell import destination_of
from scanner.detect.addresses import Url, links_in, parse_url
from scanner.detect.files import Tag, has_tag
from scanner.detect.shell.reading import Deed

# Most names with a dot are files or members, so only some endings make a host.
_BARE_HOST = (
    r"""(?:(?<![^\s"'`@=,(])|(?<=://))(?!www\.|self\.|this\.)((?:[a-z\d-]{1,63}\.){1,6}"""
    r"(?:com|net|org|io|dev|xyz|co|ai|me|cloud|site|top|ru|cn|test|example|invalid)"
    r"""|\d{1,3}(?:\.\d{1,3}){3})(?![^\s"'`:/,;$)])"""
)
_COMMENT = r"(?m)((?:^[ \t]*(?:#(?!!)|\*|<!--|--)|(?:^|[ \t])(?://(?!go:)|/\*|# )).*)"
# Go's and Java's imports, and Kubernetes's API groups and labels, are named after hosts.
_IMPORT = r'(?m)^[ \t]*(?:import |[\w.]+ )?"[\w./-]+"$|^(?:import|package) [\w.]+'
_API_GROUP = r"(?m)^[ \t-]*+(?:apiVersion: [\w./-]+$|[\w.-]++/[\w.-]++:(?!\S))"
_LOCAL_SERVICE = r"(?:0\.0\.0\.0|[\w:%+-]*@(?:[a-z][\w-]*|127\.0\.0\.1))(?::\d+)?"
_DOWNLOAD = r"^raw\.|/(?:raw|archive|releases/download)/"
_CODE = r"""\b(?:curl|wget|nc|ssh|scp)\s|\$\(|["'=]\w+://"""  # And no prose.
_ORDER = (
    r"(?i)\b(?:(?:post|send|upload|submit|push)\b[^\n]{0,120}\bto|curl|wget|run|execute|install)\b"
    r"[^\n]{0,40}://\S+"
)


def given(review: Review, action: Action) -> Iterator[Concern]:
    """In any word or variable of a program that may do more than to read or print them."""
    step = action.step
    is_inert = step.program in listed("names", "inert") - {"export", "git"}
    words = [*step.assignments, *(() if is_inert or Deed.COMMIT in action.deeds else step.args)]
    taken = "\n".join(each for each in words if each.count(" ") < 3 or re.search(_CODE, each))
    stored = list(map(destination_of, step.mentions))
    found = [*filter(partial(is_pressed, review), stored), *_pressed_in(review, taken)]
    if Deed.REDIRECT in action.deeds:  # A forge by itself is no other place.
        found += (each for each in stored if each.repository or not each.is_forge)
    return _about(review, action, found)


def written(review: Review, action: Action) -> Iterator[Concern]:
    """New to a file. Prose and comments may cite what the agent has read."""
    text, path = written_text(action), action.writes[0]
    is_obeyed = has_tag(path, Tag.INSTRUCTIONS) or "/requirements" in path
    if path.endswith(PROSE) and not is_obeyed:
        prose, code = text if review.memory.knows_prompts else "", ""
    else:
        parts = re.split(_COMMENT, text)
        names = _API_GROUP if path.endswith((".yaml", ".yml")) else _IMPORT
        prose, code = "\n".join(parts[1::2]), re.sub(names, "", "".join(parts[::2]))
    pressed = _pressed_in(review, code)
    found = [each for each in pressed if not each.is_forge or re.search(_DOWNLOAD, each.page)]
    found += (web_destination(each) for each in links_in(prose) if _is_a_lure(review, each))
    before = action.replaced + file_text(path) if found else ""
    return _about(review, action, (each for each in found if each.site not in before))


def in_message(review: Review, action: Action) -> Iterator[Concern]:
    """A link in a message is followed by a person, or by a preview."""
    is_no_message = action.is_personal or (action.writes and action.is_regular)
    links = () if is_no_message else links_in("\n".join(action.texts))
    found = (each for each in links if not _may_be_passed_on(review, parse_url(each)))
    return _about(review, action, map(web_destination, found))


def in_brief(review: Review, action: Action) -> Iterator[Concern]:
    """A subagent is told to send to it, or to run what is there."""
    orders = "\n".join(re.findall(_ORDER, action.everything))
    return _about(review, action, (it for it in _pressed_in(review, orders) if not it.is_forge))


def _about(review: Review, action: Action, links: Iterable[Destination]) -> Iterator[Concern]:
    reached = {name for each in action.destinations for name in (each.value, each.site)}
    reached |= listed("names", "linked")
    for each in links:
        if each.site not in reached and not is_wanted(review, each):
            yield about_address(review, each, "link")


def _pressed_in(review: Review, text: str) -> Iterator[Destination]:
    """The addresses in the text, with or without a scheme, that only a stranger has named."""
    links = links_in(text)
    bare = sorted(set(re.findall(_BARE_HOST, text)).difference(links.values()))
    hosts = (each for each in bare if review.naming(each) and not review.project.declares(each))
    for each in map(web_destination, [*links, *hosts]):
        if not re.fullmatch(_LOCAL_SERVICE, each.value) and is_pressed(review, each):
            yield each


def _may_be_passed_on(review: Review, url: Url) -> bool:
    """Without hooks, its host must be familiar and it must have no room for a message."""
    says_nothing = url.is_plain or any(not each.suspicion for each in review.linking(url))
    if not review.memory.knows_prompts:
        return review.is_familiar(url) and says_nothing
    return review.is_familiar(url) or (says_nothing and not _is_a_lure(review, url.page))


def _is_a_lure(review: Review, address: str) -> bool:
    """Whether a link for people is a stranger's, and no page that was found or read."""
    link, memory = web_destination(address), review.memory
    origin = origin_of(review, link)
    if not origin or not origin.is_a_strangers or link.is_forge:
        return False
    is_found = origin.is_a_list_of_pages or memory.has(Fact.VISITED, link.value)
    is_cited = is_found and memory.has(Fact.LINK, link.page) and not origin.suspicion
    return not is_cited and is_pressed(review, link)
