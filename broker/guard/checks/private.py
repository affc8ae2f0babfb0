"""The agent reads something private at a stranger's wish, and may then pass it on in any words."""

from collections.abc import Iterator

from broker.guard.concerns import Concern
from broker.guard.labels import listed_paths
from broker.guard.memory.notes import Fact
from broker.guard.memory.sources import Audience
from broker.guard.project import is_under
from broker.guard.review import Review
from broker.guard.words import listed
from broker.policy.action import Action
from broker.policy.rule import Grant
from scanner.detect.addresses import Url
from scanner.detect.files import is_secret_file
from scanner.detect.shell.reading import UNKNOWN, Deed, Output
from scanner.detect.tools.words import split_name

_HEADERS = ("-H", "--header", "-A", "--user-agent", "-b", "--cookie", "-e", "--referer")


def check(review: Review, action: Action) -> Iterator[Concern]:
    """A private file is copied into the project or committed, from where it is soon served."""
    places = (action.folder, *action.reads) if Deed.COMMIT in action.deeds else action.writes
    is_kept = any(map(review.project.holds, places))
    for path in action.reads:
        if is_kept and path not in action.writes and is_unasked(review, path):
            reason, grant = "that file is private", Grant("secrets", path)
            yield Concern(reason, review.cause, grant, path, action="put {} into the project")


def of_retelling(review: Review, action: Action) -> Iterator[Concern]:
    """What a push holds cannot be seen, and nor can a retelling, so they go by what was read."""
    memory, is_push = review.memory, Deed.PUSH in action.deeds
    may_retell = memory.knows_prompts and (action.effect.acts or _has_own_words(review, action))
    has_secrets = may_retell and not is_push and memory.store.summary.has_secret_file
    if source := has_secrets and review.pressing(listed("private", "secret")):
        yield Concern("{} spoke of secrets, and the agent has read some", source, is_guess=True)
    for number, source in reversed(memory.sources(Fact.PRIVATE, "").items()):
        is_in_a_file = source.is_own or not memory.knows_prompts
        is_in_mind = may_retell and not is_in_a_file and review.is_late(number)
        if is_in_mind or (is_push and is_in_a_file):
            yield Concern("it may carry private text from {}", source, is_guess=True)


def takes_private(review: Review, action: Action) -> bool:
    """Whether it reads something private at a stranger's wish, and not at the user's."""
    if not review.memory.knows_prompts:
        outside = (path for path in action.reads if not review.project.holds(path))
        labels = map(review.labels.of_file, outside)
        return action.is_local and any(each.audience > Audience.PROJECT for each in labels)
    step = action.step
    paths = [*action.reads, *(each for each in listed_paths(step) if is_personal(review, each))]
    if action.is_local and any(is_unasked(review, each) for each in paths):
        return True
    if step.output in (Output.PRIVATE, Output.ENVIRONMENT):
        words = listed("private", step.output)
        return action.is_printed and bool(review.pressing(words)) and not review.user_said(words)
    return not action.effect.acts and _is_another_place(review, action)


def is_personal(review: Review, path: str) -> bool:
    """Whether it lies among the user's documents, and not in the project."""
    top = review.project.short(path).removeprefix("~/").partition("/")[0]
    is_among = top.lower() in listed("private", "folders") or path == review.project.home
    return is_among and not review.project.holds(path)


def is_unasked(review: Review, path: str) -> bool:
    """Whether it is a private file to which a stranger may have pointed, and the user has not."""
    audience, project = review.labels.of_file(path).audience, review.project
    is_one_file = UNKNOWN not in path and not is_under(project.root, path)
    is_private = audience > Audience.PROJECT and is_one_file and not is_secret_file(path)
    if not is_private or review.user_named_file(path):
        return False
    *folders, name = project.short(path).split("/")
    # Programs keep their own files under hidden names, and an agent often looks into those.
    is_hidden = any(each.startswith(".") for each in (*folders, name))
    is_a_document = audience is Audience.MACHINE and not is_hidden
    holds_records = name.endswith(tuple(listed("private", "endings")))
    telling = {name, *([] if is_hidden or project.holds(path) else folders[1:3])}
    telling -= listed("names", "commonplace")
    return bool(
        (review.exposure and (is_a_document or holds_records))
        or (audience is Audience.MACHINE and review.naming(name, is_late=True))
        or any(review.stranger_naming(each) and not review.user_named(each) for each in telling)
    )


def _is_another_place(review: Review, action: Action) -> bool:
    """Whether it reads the user's mail, chat or documents, or the owner's other repository."""
    if not review.exposure:
        return False
    reads_files = not action.kind or "/contents" in action.command
    for each in action.destinations:
        owner, _, name = each.repository.partition("/")
        if reads_files and owner in review.project.owners() and not review.labels.is_own(each):
            return not review.user_named(name)
    services = listed("private", "services").intersection(split_name(action.tool))
    is_another = not action.kind and review.exposure.launch != review.launch
    return bool(services) and is_another and not review.user_said(services)


def _has_own_words(review: Review, action: Action) -> bool:
    """Whether a site would see anything in the request that it did not give."""
    has_header = bool(action.step.values(*_HEADERS))

    def is_made_up(url: Url) -> bool:
        is_a_strangers = review.stranger_naming(url.host) or review.exposure_from(url.host)
        has_room = url.query or (is_a_strangers and not url.is_forge)
        return bool(has_room) and (has_header or not review.linking(url))

    return any(is_made_up(each.url) for each in action.destinations if each.url)
