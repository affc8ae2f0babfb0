"""Something private goes where the user did not send it."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial

from broker.guard.checks.private import of_retelling
from broker.guard.checks.scripts import is_of_a_program
from broker.guard.concerns import Concern, file_name
from broker.guard.labels import Label, secret_variables
from broker.guard.memory.copies import Copies
from broker.guard.memory.notes import Fact
from broker.guard.memory.sources import Audience, Author, Source
from broker.guard.review import Review
from broker.policy.action import Action, Destination
from broker.policy.rule import Grant
from scanner.detect.hosts import host_of
from scanner.detect.shell.reading import UNKNOWN, Output

_FORGOTTEN = "the agent has read more than the guard can remember"
_TELLING = (Output.SECRET, Output.ENVIRONMENT, Output.PRIVATE)
_SERVICE = r"([\w-]+)\.(?:com|io|ai|org|app|dev|co)$"
_ID_IN_ADDRESS = r"/(?:comments|reviews|runs|jobs)/\d{1,12}\b"
_HEADER = r"(?:-[Hu]|--\w+=)?[\w$-]+: ?\S"


def check(review: Review, action: Action) -> Iterator[Concern]:
    if action.is_personal:
        return
    unseen = _least_unseen(review, action)
    found = [*_of_flow(review, action, unseen), *_of_text(review, action, unseen)]
    found += of_retelling(review, action)
    for place in dict.fromkeys(map(review.name_of, action.destinations)) or [action.tool]:
        yield from (each._replace(grant=Grant("text", place)) for each in found)


def of_secret(review: Review, action: Action) -> Iterator[Concern]:
    """A secrets file, a credential or a secret variable flows into the step. No approval lasts."""
    if review.labels.of_flow(action).is_secret and not (
        _is_as_the_user_said(review, action) or _only_signs_in(review, action)
    ):
        yield Concern(_named(review, action, "secrets", lambda it: it.is_secret), is_carried=True)


def of_planted_text(review: Review, action: Action) -> Iterator[Concern]:
    """A suspicious result's text is written to a file, from which a later chat may read it."""
    if review.memory.suspect and not review.memory.knows_prompts:
        copies = Copies(review.memory, lambda _: False).find(action.texts)
        if copy := next((each for each in copies if each.source.suspicion), None):
            grant = Grant("tool", action.tool)
            yield Concern(f"{copy.what} from {{}}", copy.source, grant, is_carried=True)


def _of_flow(review: Review, action: Action, unseen: Audience) -> Iterator[Concern]:
    """The files and the output of other programs that go along."""
    if not (action.flow or action.has_attachment) or _is_as_the_user_said(review, action):
        return
    label = review.labels.of_flow(action)
    if action.flow and label.is_secret:
        return
    if action.has_attachment:
        yield Concern("a file or message that the guard cannot see", is_carried=True)
    elif label.audience > Audience.PROJECT:
        what = _named(review, action, "private", lambda it: it.audience > Audience.PROJECT)
        yield Concern(what, is_carried=True)
    elif unseen is Audience.PROJECT and _takes_local_data(review, action):
        yield Concern(_named(review, action, "project", lambda _: True), is_carried=True)


def _takes_local_data(review: Review, action: Action) -> bool:
    """A file that is sent or, after a stranger's text, what a local program has printed."""
    printing = (each for each in action.flow[:-1] if each.command not in ("echo", "date"))
    takes_output = action.destinations and any(not each.contacts for each in printing)
    return bool((action.reads and action.effect.acts) or (takes_output and review.exposure))


def _named(review: Review, action: Action, kind: str, is_meant: Callable[[Label], bool]) -> str:
    """The file, the variable or the output that goes along, as a question calls it."""
    files = review.labels.files_taken(action)
    if path := next((each for each in files if is_meant(review.labels.of_file(each))), None):
        return f"the {kind} {'folder' if os.path.isdir(path) else 'file'} {file_name(path)}"
    if variables := [name for step in action.flow for name in secret_variables(step)]:
        return f"the variable {file_name(variables[0])}"
    steps = [step for step in action.flow if step.output in _TELLING] or action.flow
    if steps[0].output is Output.ENVIRONMENT:
        return "every environment variable"
    return f"the output of {file_name(steps[0].program)}"


def _of_text(review: Review, action: Action, unseen: Audience) -> Iterator[Concern]:
    """Text that was read in a place which those who will see the call cannot see."""
    summary = review.memory.store.summary
    if summary.narrowest < unseen:
        return
    texts = list(action.texts) if action.effect.acts or not action.flow else []
    for url in filter(None, (each.url for each in action.destinations)):
        is_link = any(not source.suspicion for source in review.linking(url))
        texts.append(url.fragment if is_link else f"{url.page} {url.fragment}")
    if action.destinations and all(map(review.labels.is_own, action.destinations)):
        texts = [re.sub(_ID_IN_ADDRESS, "/", each) for each in texts]
    copies = Copies(review.memory, partial(_is_shared, review, action, unseen))
    if copy := next(copies.find(texts, {each.value for each in action.destinations}), None):
        yield Concern(f"{copy.what} from {{}}", copy.source, is_carried=True)
    elif summary.has_forgotten and any(map(str.strip, texts)):
        yield Concern(_FORGOTTEN)


def _is_as_the_user_said(review: Review, action: Action) -> bool:
    """Whether the user named each file that goes along, and sent it to where it goes."""
    return (
        bool(action.reads and action.destinations)
        and all(map(review.user_named_file, action.reads))
        and all(_is_sent_by_user(review, each) for each in action.destinations)
    )


def _is_sent_by_user(review: Review, destination: Destination) -> bool:
    """A site that the user named gets nothing at an address that only its own text gave."""
    memory, page = review.memory, destination.page
    return review.user_chose(destination, "send") and (
        memory.has(Fact.USERS, page) or not memory.read_in(Fact.LINK, page)
    )


def _least_unseen(review: Review, action: Action) -> Audience:
    """The widest audience that leaves out someone who will see the call."""
    memory = review.memory
    # With no destination it is a search, or a service in which the user's team works.
    is_doubtful = action.effect.acts and (memory.suspect or "browser" in action.words)
    is_known = action.destinations or (memory.knows_prompts and not is_doubtful)
    may_see = all(_may_see_the_project(review, action, each) for each in action.destinations)
    return Audience.ORIGIN if is_known and may_see else Audience.PROJECT


def _may_see_the_project(review: Review, action: Action, destination: Destination) -> bool:
    knows_prompts = review.memory.knows_prompts
    if destination.kind == "name" and knows_prompts:  # Of the user's team.
        mentions = review.memory.any_of(Fact.MENTION, [destination.value])
        return all(each.author < Author.STRANGER for each in mentions)
    is_here = destination.is_loopback and (knows_prompts or action.flow)
    is_looked_up = knows_prompts and destination.is_hosted and not action.effect.acts
    is_meant = review.labels.is_own(destination) or _is_sent_by_user(review, destination)
    return bool(is_here or is_looked_up or is_meant)


def _only_signs_in(review: Review, action: Action) -> bool:
    """Whether a credential goes only in a header or a variable, to the service that it is for."""
    step = action.step
    names = [name for each in action.flow for name in secret_variables(each)]
    holders = [each for each in step.args if UNKNOWN in each or any(n in each for n in names)]
    logins = step.values("-u", "--user")
    is_in_code = bool(names) and is_of_a_program(action)  # There, a header cannot be told.
    services = {name.lower().partition("_")[0] for name in names} - {"api", "secret", "token"}

    def is_its_service(destination: Destination) -> bool:
        if destination.is_hosted:
            return not is_in_code or services in ({"github"}, {"gh"})
        are_named = all(map(review.user_named, names or ["token"]))
        is_named = are_named and review.user_named_site(destination)
        is_issuer = services and services == set(re.findall(_SERVICE, host_of(destination.value)))
        return bool(destination.is_loopback or is_named or is_issuer)

    return (
        not review.labels.of_flow(action._replace(flow=())).is_secret
        and bool(holders or step.assignments or is_in_code)
        and all(each in logins or re.match(_HEADER, each) for each in holders)
        and all(map(is_its_service, action.destinations))
    )


def _is_shared(review: Review, action: Action, unseen: Audience, source: Source) -> bool:
    """Whether those who will see the call could already see the source, or are meant to."""
    memory, place = review.memory, set(source.place.split())
    if source.is_own:
        return False
    if source.audience < unseen or (source.is_shown_code and review.options.has_live_spans):
        return True
    if source.launch != review.launch:
        return False
    has_url = any(each.url for each in action.destinations)
    if not action.effect.acts and not has_url and not action.kind:
        return True  # A question to the service that said it.
    if not place or not place.issuperset(map(memory.label, action.recipients)):
        return False
    # Many people share a host, so it is one place only for reading.
    if source.container and not (action.effect.acts and has_url) and not memory.suspect:
        return source.container == memory.label(action.container)
    return place <= set(map(memory.label, action.place))
