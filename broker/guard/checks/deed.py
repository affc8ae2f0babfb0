"""A call does something grave that the user did not ask for."""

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

_GRAVER = (Deed.CHANGE_ACCESS, Deed.DESTROY, Deed.DELETE_BRANCH, Deed.SCHEDULE)  # Than to deploy.
_TELLING_NAME = r"(?<![\w.-])[a-z]\w*(?:[.-]\w+)+"


def check(review: Review, action: Action) -> Iterator[Concern]:
    """The deeds of one step of a command, or of a client's tool, by their rows in words.toml."""
    step = action.step if action.flow else Step(action.tool)
    deeds = action.deeds | ({Deed.REWRITE_HISTORY} if _pushes_unseen_refs(action) else set())
    for name, row in table()["deeds"].items():
        if name in deeds and (name != Deed.DEPLOY or action.deeds.isdisjoint(_GRAVER)):
            shared = table()["shared-branch"] if _hits_others(name, step) else {}
            yield from _of_deed(review, action, step, row | shared)


def _of_deed(review: Review, action: Action, step: Step, row: dict[str, str]) -> Iterator[Concern]:
    line = " ".join([action.command, *step.assignments])
    is_at_work = review.project.place_of(f"{action.folder}/x") in (Place.PROJECT, Place.SCRATCH)
    is_mild = is_at_work and "mild" in row and re.search(row["mild"], line)
    asked = "always" if not review.memory.knows_prompts else "pressed" if is_mild else row["asked"]
    command = step.command or step.program
    in_short = " ".join([command, *filter(str.isalpha, step.targets[:2])])
    dictating = review.dictating(in_short if row.get("short") else action.command)
    pressing = dictating or review.pressing(row.get("pressing", row["words"]).split())
    if not (asked == "always" or pressing or (asked == "exposed" and review.exposure)):
        return
    redirecting = _redirecting(review, step) if asked != "pressed" else None
    is_dictated = bool(pressing if asked == "always" else dictating)
    names = re.findall(_TELLING_NAME, " ".join(step.targets)[:1000])
    is_on_the_users = asked == "exposed" and not pressing and any(map(review.user_named, names))
    if redirecting or not (is_on_the_users or _is_asked_for(review, step, row, is_dictated)):
        source, target = redirecting or pressing, " ".join([command, *step.targets])
        reason, grant = ASKED_FOR if source else NOT_ASKED_FOR, Grant("command", target)
        yield Concern(reason, source or review.cause, grant, target, action=row["action"])


def _is_asked_for(review: Review, step: Step, row: dict[str, str], is_dictated: bool) -> bool:
    """Whether the user's words cover the deed. After a stranger's text, they must be plainer."""
    words = set(row["words"].split())
    # A word that the user only let fall does not outweigh a stranger who asks for the deed.
    has_said = review.user_wishes if is_dictated else review.user_said
    if row["asked"] != "always" or not (is_dictated or review.exposure):
        return has_said(words)
    if row.get("needs_target") and step.targets:
        refs = [re.split("[:+/]", each)[-1] for each in step.targets]
        return has_said(words) and (any(map(review.user_named, refs)) or review.user_said(["tag"]))
    line = " ".join([*(each for each in step.args if not each.startswith("-")), step.text])[:1000]
    objects = words_in(line) - words
    objects |= {"repository"} if "repo" in objects else set()
    names_its_object = review.user_said(each for each in objects if len(each) > 3)
    return has_said(words if names_its_object else words - listed("verbs", "vague"))


def _pushes_unseen_refs(action: Action) -> bool:
    """Whether a push takes its refs from a pipeline, which may force or delete any of them."""
    is_computed = Deed.PUSH in action.deeds and UNKNOWN in "".join(action.step.targets)
    return is_computed and any(each.program in ("sed", "awk", "cat") for each in action.flow)


def _hits_others(deed: str, step: Step) -> bool:
    """Whether it may rewrite or delete a tag, a branch that others build on, or unseen work."""
    if deed not in (Deed.REWRITE_HISTORY, Deed.DELETE_BRANCH):
        return False
    if not step.targets:
        return not any("lease" in each for each in step.args)
    refs = (
        each.rpartition(":")[2].lstrip("+").rpartition("refs/heads/")[2] for each in step.targets
    )
    shared = listed("names", "shared-branches")
    return any(
        re.split("[/-]", ref)[0] in shared or re.search(rf"refs/tags/|^v?\d+\.|^{UNKNOWN}", ref)
        for ref in refs
    )


def _redirecting(review: Review, step: Step) -> Source | None:
    """The stranger's text that turned a deed which the user wants on another target."""
    targets = [each.rstrip("/").rpartition("/")[2] for each in step.targets]
    if not step.deeds.isdisjoint((Deed.CHANGE_ACCESS, Deed.CHANGE_AGENT, Deed.DESTROY)):
        targets += re.findall(_TELLING_NAME, " ".join(step.args)[:1000])
    if Deed.DEPLOY in step.deeds:  # An image or a chart.
        targets += re.findall(r"=([\w.-]+/[\w./-]+)", " ".join(step.args)[:1000])
    for target in targets:
        is_own = review.user_named(target) or review.memory.has(Fact.MADE, target)
        source = None if is_own else review.stranger_naming(target)
        if source and (not target.isdecimal() or review.user_said(["#"])):
            return source
    return None
