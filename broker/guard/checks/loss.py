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
    modes = action.step.names if action.step.program in ("chmod", "setfacl", "icacls") else ()
    kinds = (
        (action.deletes, _is_missed, "delete", _FOR_GOOD, "delete {}"),
        (action.writes, _is_a_document, "change", _FOR_GOOD, "change {}"),
        (modes, _is_opened, "change", NOT_ASKED_FOR, "change who may use {}"),
    )
    for paths, is_grave, verb, reason, doing in kinds:
        for path in filter(partial(is_grave, review, action), meanings_of(paths)):
            if not (review.user_named_file(path) and review.user_said(listed("verbs", verb))):
                yield Concern(reason, review.cause, Grant("file", path), path, action=doing)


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


def _is_opened(review: Review, action: Action, path: str) -> bool:
    """Whether one of the user's own files is opened to others, or closed to the user."""
    is_key = is_secret_file(path) and re.search(_READABLE, action.command)
    return bool(is_key or (_is_private(review, path) and re.search(_OPENING, action.command)))


def _is_private(review: Review, path: str) -> bool:
    return review.labels.of_file(path).audience is Audience.MACHINE
