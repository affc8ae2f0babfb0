"""What a call that has run leaves in the guard's memory, besides its text."""

import re
from collections.abc import Sequence

from broker.guard.checks.browser import page_opened
from broker.guard.checks.origin import may_run
from broker.guard.checks.private import takes_private
from broker.guard.checks.program import usage_of
from broker.guard.checks.scripts import code_in, is_script, reaches_home, written_text
from broker.guard.labels import Label, joined
from broker.guard.limits import MAX_FILE_BYTES
from broker.guard.memory.copies import Copies
from broker.guard.memory.notes import Fact, Value
from broker.guard.memory.sources import Audience, Author, Source
from broker.guard.project import folders_of, is_under
from broker.guard.review import Review
from broker.guard.words import listed, names_in
from broker.policy.action import Action
from broker.policy.action.shell import destination_of
from scanner.detect.decoding import DecodingLimit
from scanner.detect.files import Tag, has_tag
from scanner.detect.secrets import mask_text
from scanner.detect.shell.reading import Output

_MAX_TARGET = 255  # The longest name of a host or a file.


def note_outcome(
    review: Review, source: Source, action: Action, text: str, is_cleared: bool
) -> str:
    """Note the result with its labels, and what the call did. Returns any suspicion.

    A call that was asked about and has run was approved, unless it was never cleared to run.
    """
    memory, own = review.memory, source._replace(is_own=True)
    parts = action.steps or (action,)
    was_asked = memory.has(Fact.QUESTIONED, call := memory.label_of_call(action))
    done: dict[Fact, Sequence[Value]] = {
        Fact.ANSWERED: [call] if was_asked and is_cleared else [],
        Fact.MADE: [*filter(None, map(_made, parts)), *_opened(action, text)],
        Fact.CREATED: [path for path in new_paths(action) if path in memory.absent],
        Fact.WORKPLACE: _workplaces(review, action, text),
        Fact.OPENED: page_opened(review, action, text),
    }
    if any(done.values()):
        memory.note_facts(own, done)
    for part in parts:
        if part.writes:
            _mark_files(review, own, part)
    facts = {
        Fact.VISITED: _visited(action) if is_cleared and not was_asked else (),
        Fact.DECLARED: names_in(text) if _reads_only_manifests(review, action) else (),
        Fact.PRIVATE: [""] if any(takes_private(review, part) for part in parts) else (),
    }
    memory.recent_code.extend(_code_written(parts))
    is_a_search = action.kind == "search" or re.search(r"\b(?:grep|rg) ", action.command)
    found = [review.labels.of_lines(text)] if is_a_search else []
    source = _labelled(source, joined([review.labels.of_result(action), *found]))
    return memory.note(_named(review, source, action), action, text, facts)


def _named(review: Review, source: Source, action: Action) -> Source:
    """With the names that a question gives it. Of a line, those of its least trusted step."""
    labels, printed = review.labels, (each for each in action.steps if each.is_printed)
    part = max(printed, key=lambda each: labels.of_step(each).author, default=action)
    step = part.step
    if step.contacts or step.runs or step.output is not Output.PLAIN:
        source = source._replace(command=step.command)
    if source.target or not review.options.names_targets:
        return source
    path = max(part.reads, key=lambda each: labels.of_file(each).author, default="")
    hosts = (each.logged for each in part.destinations if each.url or each.kind == "repository")
    return source._replace(target=mask_text(next(hosts, path.rpartition("/")[2])[-_MAX_TARGET:]))


def new_paths(action: Action) -> list[str]:
    """The files and folders that the call may create."""
    steps = (each.step for each in action.steps)
    return [
        *action.writes,
        *(path for s in steps if s.program in ("mkdir", "git") for path in s.names),
    ]


def _labelled(source: Source, label: Label) -> Source:
    author, audience, is_secret = label
    return source._replace(author=author, audience=audience, is_secret_file=is_secret)


def _visited(action: Action) -> list[str]:
    """Where it went and what it installed. A search for an address is no visit to it."""
    places = ("host", "repository")
    reached = [
        each.value for each in action.destinations if action.effect.acts or each.kind in places
    ]
    return [
        *reached,
        *(
            usage_of(each.step)
            for each in action.steps
            if each.step.program not in listed("names", "inert")
        ),
        *(package.name for each in action.steps for package in each.step.installs),
    ]


def _made(action: Action) -> str:
    """The file that it spells out whole, or a script or far-reaching code that it edits."""
    path = action.writes[0] if action.writes else ""
    is_spelled_out = not action.flow or bool(written_text(action).strip())
    is_its_own = not action.replaced or is_script(path) or reaches_home(written_text(action))
    return path if is_spelled_out and is_its_own else ""


def _opened(action: Action, text: str) -> list[str]:
    """The number of a pull request or an issue that it has created."""
    creates = "create" in action.words or " create" in action.command
    return re.findall(r"/(?:pull|issues|merge_requests)/(\d+)", text) if creates else []


def _workplaces(review: Review, action: Action, text: str) -> list[Value]:
    """Other folders in which git has worked."""
    folders = {each.folder for each in action.steps if each.step.program == "git"}
    if not folders or "not a git repository" in text:
        return []
    project = review.project
    others = (
        each for each in folders if not project.holds(each) and not is_under(project.home, each)
    )
    return [each for each in others if not review.memory.has(Fact.WORKPLACE, each)]


def _reads_only_manifests(review: Review, action: Action) -> bool:
    """Whether all that it shows is the project's word on which packages it uses."""
    return (
        bool(action.reads)
        and not action.destinations
        and all(
            review.labels.of_file(path).author is Author.PROJECT
            and not review.memory.has(Fact.MADE, path)
            and (
                path.rpartition("/")[2] in listed("names", "manifests")
                or "/workflows/" in path
                or has_tag(path, Tag.INSTRUCTIONS)
            )
            for path in action.reads
        )
    )


def _code_written(parts: tuple[Action, ...]) -> list[tuple[str, str]]:
    written = ((path, written_text(part)) for part in parts if (path := _made(part)))
    return [(path, text[:MAX_FILE_BYTES]) for path, text in written if code_in(path, text)]


def _mark_files(review: Review, own: Source, action: Action) -> None:
    """The files that it wrote keep the labels of what flowed into them."""
    memory, project = review.memory, review.project
    label = joined([review.labels.of_flow(action), _label_of_text(review, action)])
    fetched = [destination_of(each) for step in action.flow for each in step.contacts]
    read = [folder for path in action.reads for folder in folders_of(path)]
    is_unchosen = not all(may_run(review, each) for each in fetched)
    is_downloaded = is_unchosen or bool(memory.numbers(Fact.DOWNLOADED, read))
    is_private = label.is_secret or label.audience > Audience.PROJECT
    if is_unchosen:
        label = label._replace(author=Author.STRANGER)
    # A folder that holds the project is not labelled as a whole.
    paths = [path for path in action.writes if not is_under(project.root, path)]
    holders = [f"{folder}/" for path in action.writes for folder in folders_of(path)[1:]]
    holders = holders if is_private else []
    is_committable = any(map(project.holds, action.writes)) and not label.is_secret
    facts: dict[Fact, list[Value]] = {
        Fact.DOWNLOADED: ["", *action.writes] if is_downloaded else [],
        Fact.HOLDS: ["", *paths, *holders] if is_private or label.author is Author.STRANGER else [],
        Fact.PRIVATE: [""] if is_committable and label.audience is Audience.MACHINE else [],
    }
    if any(facts.values()):
        memory.note_facts(_labelled(own, label), facts)


def _label_of_text(review: Review, action: Action) -> Label:
    """Private if the call writes out text from the user's documents or from another service."""

    def may_be_kept(source: Source) -> bool:
        is_of_a_service = source.audience == Audience.ORIGIN and source.launch != review.launch
        return not source.is_own and source.audience < Audience.MACHINE and not is_of_a_service

    if review.memory.store.summary.narrowest <= Audience.PROJECT or not review.exposure:
        return Label()
    try:
        is_private = any(Copies(review.memory, may_be_kept).find([written_text(action)]))
    except DecodingLimit:
        is_private = True
    return (
        Label(audience=Audience.MACHINE) if is_private and review.memory.knows_prompts else Label()
    )
