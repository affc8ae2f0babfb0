"""A command does something grave that the user did not ask for. Each deed has its row."""

import re
from collections.abc import Iterator

from broker.guard.concerns import ASKED_FOR, NOT_ASKED_FOR, Concern
from broker.guard.memory.notes import Fact
from broker.guard.memory.sources import Source
from broker.guard.project import Place
from broker.guard.review import Review
from broker.guard.words import listed, table, words_in
from broker.policy.action import Action
from broker.policy.rule import Grant
from scanner.detect.shell.reading import UNKNOWN, Deed, Step

Row = dict[str, str]

_GRAVER = (Deed.CHANGE_ACCESS, Deed.DESTROY, Deed.DELETE_BRANCH, Deed.SCHEDULE)  # Than to deploy.
_MAX_LINE = 1000


def check(review: Review, action: Action) -> Iterator[Concern]:
    step = action.step
    command = step.command or step.program or action.tool
    target = " ".join([command, *step.targets])
    for row in (_row(review, action, name) for name in _deeds_of(action)):
        in_short = " ".join([command, *filter(str.isalpha, step.targets[:2])])
        planted = review.dictating(in_short if row.get("short") else action.command)
        planted = planted or review.pressing(row.get("pressing", row["words"]).split())
        is_due = {"always": True, "exposed": planted or review.exposure, "pressed": planted}
        if not is_due[row["asked"]]:
            continue
        redirecting = _redirecting(review, step, row)
        if redirecting or not _is_asked_for(review, step, row, planted):
            source, grant = redirecting or planted, Grant("command", target)
            reason = ASKED_FOR if source else NOT_ASKED_FOR
            yield Concern(reason, source or review.cause, grant, target, action=row["action"])


def _deeds_of(action: Action) -> list[str]:
    """In the table's order. A push whose refs a pipeline edits may force or delete any of them."""
    deeds = set(action.deeds)
    is_edited = any(each.program in ("sed", "awk", "cat") for each in action.flow)
    if Deed.PUSH in deeds and is_edited and UNKNOWN in "".join(action.step.targets):
        deeds.add(Deed.REWRITE_HISTORY)
    if deeds.intersection(_GRAVER):
        deeds.discard(Deed.DEPLOY)
    return list(filter(deeds.__contains__, table()["deeds"]))


def _row(review: Review, action: Action, deed: str) -> Row:
    """The deed's own, made graver for a shared branch and milder for everyday work."""
    row: Row = table()["deeds"][deed]
    if "shared" in row and _hits_others(action.step):
        row = row | table()["shared-branch"]
    is_at_work = review.project.place_of(f"{action.folder}/x") in (Place.PROJECT, Place.SCRATCH)
    line = " ".join([action.command, *action.step.assignments])
    is_mild = is_at_work and "mild" in row and re.search(row["mild"], line)
    return row | {"asked": "pressed"} if is_mild else row


def _hits_others(step: Step) -> bool:
    """Whether it may rewrite or delete a tag, a branch that others build on, or unseen work."""
    shared = "|".join(listed("names", "shared-branches"))
    pattern = (
        rf"(?:^|[:+]|refs/heads/)(?:(?:{shared})(?:[/-]|$)|refs/tags/|v?\d+\.|{UNKNOWN})[^:]*$"
    )
    is_blind = not step.targets and not any("lease" in each for each in step.args)
    return is_blind or any(re.search(pattern, each) for each in step.targets)


def _is_asked_for(review: Review, step: Step, row: Row, planted: Source | None) -> bool:
    """Whether the user's words cover the deed. After a stranger's text, they must be plainer."""
    words = set(row["words"].split())
    operands = [each for each in step.args if not each.startswith("-")]
    objects = step.targets if row.get("needs_target") else [*operands, step.text]
    objects = [*words_in(" ".join(objects)[:_MAX_LINE]) - words]
    names_its_object = review.user_said(each for each in objects if len(each) > 3)
    if row["asked"] == "always" and (planted or review.exposure) and not names_its_object:
        words -= words if row.get("needs_target") and step.targets else listed("verbs", "vague")
    # A word that the user only let fall does not outweigh a stranger who asks for the deed.
    return review.user_wishes(words) if planted else review.user_said(words)


def _redirecting(review: Review, step: Step, row: Row) -> Source | None:
    """The stranger's text that turned a deed which the user wants on another target."""
    targets = [each.rstrip("/").rpartition("/")[2] for each in step.targets]
    targets += re.findall(row.get("objects", "(?!)"), " ".join(step.args)[:_MAX_LINE])
    # Any text has numbers, so one counts only where the user named another.
    telling = (each for each in targets if not each.isdecimal() or review.user_said(["#"]))
    for target in telling:
        is_own = review.user_named(target) or review.memory.has(Fact.MADE, target)
        if not is_own and (source := review.stranger_naming(target)):
            return source
    return None
