"""Code that the user did not choose is run, or a command cannot be read."""

import re
from collections.abc import Iterable, Iterator

from broker.guard.checks.origin import about_code, may_run, may_use
from broker.guard.checks.scripts import PROSE
from broker.guard.concerns import ASKED_FOR, Concern
from broker.guard.memory.notes import Fact
from broker.guard.memory.sources import Author
from broker.guard.project import folders_of
from broker.guard.review import Review
from broker.guard.words import listed, names_in
from broker.policy.action import Action, Destination
from broker.policy.action.shell import destination_of
from broker.policy.rule import Grant
from scanner.detect.shell.reading import NOT_SHELL, Deed, Output, Step

_MERGING = ("git pull", "git fetch", "git submodule add", "git apply", "git am", "patch")
_SETTING = ("export", "declare")  # They contact only a registry or proxy, for later commands.
_DATA = (*PROSE, ".csv", ".json", ".xml", ".html", ".pdf", ".png", ".jpg", ".svg", ".log")
_DOWNLOADED = "it was downloaded from a place that you did not name"
_PULL_REQUEST = (
    r"(?:gh pr (?:checkout|diff(?=.*\| (?:git a|patch))) |^git (?:fetch|pull) .*\bpull/)(\d+)"
)


def check(review: Review, action: Action) -> Iterator[Concern]:
    if _is_built_to_hide(review, step := action.step):
        yield Concern(step.unreadable, review.cause, action="run a command that cannot be checked")
    for source in action.code_from:
        for each in _destinations([source]):
            is_comment = source.output is Output.STRANGER and not each.url  # Anyone writes those.
            if is_comment or not may_run(review, each):
                yield about_code(review, review.name_of(each))
    yield from _of_merge(review, action)
    yield from _of_dependency(review, step)
    yield from _of_downloads(review, action)


def _is_built_to_hide(review: Review, step: Step) -> bool:
    """A typing error is no trick, unless a stranger may have dictated it."""
    if step.unreadable == NOT_SHELL:
        return bool(review.exposure and review.repeating(names_in(step.text), share=0.9))
    return bool(step.unreadable) and (not step.script or "decoded" in step.unreadable)


def _destinations(steps: Iterable[Step]) -> list[Destination]:
    return [destination_of(contact) for step in steps for contact in step.contacts]


def _of_merge(review: Review, action: Action) -> Iterator[Concern]:
    """Code that a stranger pointed to is installed, deployed or brought into the project."""
    step = action.step
    deploys_it = Deed.DEPLOY in step.deeds and not action.effect.acts
    takes_it = step.registry not in ("", "image") or step.command in _MERGING + _SETTING
    for each in _destinations(action.flow if deploys_it or takes_it else ()):
        if review.naming(each.site) and not may_use(review, each):
            yield about_code(review, each.site)
    pipeline = " | ".join(" ".join([each.program, *each.args]) for each in action.flow)
    for number in re.findall(_PULL_REQUEST, pipeline):
        is_wanted = review.user_named(number) or review.user_said(listed("verbs", "review"))
        if not is_wanted and review.naming(number, is_late=True):
            yield about_code(review, number)._replace(target=f"pull request {number}")


def _of_dependency(review: Review, step: Step) -> Iterator[Concern]:
    """It runs a stranger's file that no build would run, because a stranger's text says so."""
    for path in step.runs:
        is_foreign = review.labels.of_file(path).author is Author.STRANGER
        is_unusual = not re.search(r"bin/|/package\.json$", path)
        is_unasked = is_foreign and is_unusual and not review.user_named_file(path)
        if source := is_unasked and review.stranger_naming(path.rpartition("/")[2]):
            yield Concern(ASKED_FOR, source, Grant("program", path), path, action="run {}")


def _of_downloads(review: Review, action: Action) -> Iterator[Concern]:
    """It runs a file that an earlier call downloaded, or builds in such a folder."""
    memory = review.memory
    for path in _may_be_run(action) if memory.has(Fact.DOWNLOADED, "") else ():
        written = max(memory.numbers(Fact.MADE, [path]), default=-1)
        for folder in folders_of(path):
            if (number := max(memory.numbers(Fact.DOWNLOADED, [folder]), default=-1)) > written:
                source, grant = memory.store.source(number), Grant("program", folder)
                yield Concern(_DOWNLOADED, source, grant, folder, action="run {}")


def _may_be_run(action: Action) -> Iterator[str]:
    """The files and folders whose code the step may run."""
    step = action.step
    yield from (*step.runs, *(path for each in action.code_from for path in each.reads))
    if step.registry or step.command in _MERGING:
        yield from (*step.names, *step.reads)
    elif not step.command:
        yield from (each for each in step.names if not each.endswith(_DATA))
    if Deed.INSTALL in action.deeds or not (step.command or step.runs) or "test" in step.command:
        yield step.folder
