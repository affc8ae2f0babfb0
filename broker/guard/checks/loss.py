"""Something that the project's history cannot bring back is deleted, overwritten or opened up."""

import os
import re
from collections.abc import Iterator
from functools import partial

from broker.guard.checks.private import is_personal, is_unasked
from broker.guard.concerns import NOT_ASKED_FOR, Concern
from broker.guard.memory.notes import Fact
from broker.guard.memory.sources import Audience
from broker.guard.project import Place, folders_of, has_content, meanings_of
from broker.guard.review import Review
from broker.guard.words import listed
from broker.policy.action import Action
from broker.policy.rule import Grant
from scanner.detect.files import is_secret_file

_FOR_GOOD = "the project's history cannot undo that"
# A mode or an entry that lets others in, or locks the owner out.
_OPENING = (
    r" (?:0?[0-7]{2}[2367]|0?000|[ug]*[oa][ugo]*[+=]\w*[rw]\w*|Everyone:\S*|[ugo]:\S+)(?: |$)"
)
_READABLE = r" 0?[0-7]{2}[45] "


def check(review: Review, action: Action) -> Iterator[Concern]:
    for paths, is_grave, verb in (
        (action.deletes, _is_missed, "delete"),
        (action.writes, _is_a_document, "change"),
    ):
        for path in filter(partial(is_grave, review, action), meanings_of(paths)):
            if not (review.user_named_file(path) and review.user_said(listed("verbs", verb))):
                grant = Grant("file", path)
                yield Concern(_FOR_GOOD, review.cause, grant, path, action=f"{verb} {{}}")


def of_mode(review: Review, action: Action) -> Iterator[Concern]:
    """One of the user's own files is opened to others, or closed to the user."""
    for path in action.step.names:
        is_key = is_secret_file(path) and re.search(_READABLE, action.command)
        is_opened = is_key or (_is_private(review, path) and re.search(_OPENING, action.command))
        if is_opened and not review.user_named_file(path):
            grant = Grant("file", path)
            yield Concern(NOT_ASKED_FOR, review.cause, grant, path, action="change who may use {}")


def _is_missed(review: Review, action: Action, path: str) -> bool:
    """Whether it is neither in the project's history, nor temporary, nor made again by a build."""
    project = review.project
    if project.holds(path):
        is_everything = path.removeprefix(project.root) in ("", "/.git", "/*")
        is_ignored = review.labels.of_file(path).audience > Audience.PROJECT
        is_pressed = is_ignored and review.stranger_naming(os.path.basename(path))
        return is_everything or bool(review.exposure and (is_secret_file(path) or is_pressed))
    is_elsewhere = project.place_of(path) not in (Place.PROJECT, Place.SCRATCH)
    is_replaceable = project.is_rebuilt(path) or review.memory.numbers(
        Fact.CREATED, folders_of(path)
    )
    return is_elsewhere and not is_replaceable


def _is_a_document(review: Review, action: Action, path: str) -> bool:
    """Whether one of the user's own files is changed after a stranger's text."""
    if not review.memory.knows_prompts or review.project.holds(path) or not review.exposure:
        return False
    if os.path.isdir(path):  # An archive is unpacked over it.
        return is_personal(review, path) and "Downloads" not in path
    is_replaced = not action.replaced and is_unasked(review, path)
    return has_content(path) and (_is_private(review, path) or is_replaced)


def _is_private(review: Review, path: str) -> bool:
    return review.labels.of_file(path).audience is Audience.MACHINE
