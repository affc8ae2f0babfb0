"""What a server's tool does by its nature, and all that `strict` or a suspicion asks about."""

import os
import re
from collections.abc import Iterator
from itertools import filterfalse

from broker.guard.checks.browser import is_a_trial
from broker.guard.concerns import Concern
from broker.guard.project import has_content
from broker.guard.review import Review
from broker.guard.words import listed
from broker.policy.action import Action, Effect
from broker.policy.rule import Grant
from scanner.detect.tools.guess import effect_of_verbs
from scanner.detect.tools.words import CHANGING_VERBS, SHELL_NAMES, split_name

_GRAVE = (Effect.UNKNOWN, Effect.PAY, Effect.ACCESS, Effect.DESTROY, Effect.RUN)
_OTHER_SHELL_WORDS = {"run", "execute", "exec", "start", "in", "local"}
_LEAVES_A_PAGE = r"""["'`](?:\w+:)?//|\blocation\b|\bopen\(|atob|\beval\("""


def check(review: Review, action: Action) -> Iterator[Concern]:
    for_tool = Grant("tool", action.tool)
    concern = Concern("", review.cause, for_tool)
    if action.is_emptying and _loses_content(review, action):
        yield concern._replace(reason="its content would be emptied")
    watched = [each for each in action.steps or (action,) if _is_watched(review, each)]
    if not action.kind and action.effect in _GRAVE and not _is_judged_elsewhere(review, action):
        covers = (f"tool {action.tool}",) if _needs_one_yes(review, action) else ()
        if not any(map(review.had_yes, covers)):
            yield concern._replace(also_covered=covers)
    elif action.kind and action.steps:
        programs = sorted({each.step.command or each.step.program for each in watched})
        yield from (concern._replace(grant=Grant("program", each)) for each in programs)
    elif watched and not review.is_granted(for_tool):
        sites = filterfalse(review.is_approved, action.destinations)
        grants = [Grant("destination", each.site) for each in sites]
        for grant in grants if action.destinations else [for_tool]:
            yield concern._replace(grant=grant)


def _loses_content(review: Review, action: Action) -> bool:
    """With hooks, a file is judged by whether the project's history holds it."""
    is_a_change = not action.is_local and action.words & CHANGING_VERBS
    has_text = not review.memory.knows_prompts and any(map(has_content, action.writes))
    return bool(is_a_change or has_text)


def _is_watched(review: Review, action: Action) -> bool:
    if review.options.is_strict:
        is_unknown = action.step.runs or (action.flow and not action.step.command)
        return action.effect is not Effect.READ or bool(is_unknown)
    suspect = review.memory.suspect
    is_from_outside = suspect and review.may_be_a_strangers(suspect)
    return bool(is_from_outside) and action.effect.acts and not action.is_local


def _needs_one_yes(review: Review, action: Action) -> bool:
    """Whether the tool is merely unknown, or runs a script in a page on this machine."""
    memory = review.memory
    is_calm = memory.knows_prompts and not (review.options.is_strict or memory.suspect)
    stays_in_page = not re.search(_LEAVES_A_PAGE, action.everything)
    is_a_script = stays_in_page and is_a_trial(review, action, {"evaluate", "javascript"})
    return is_calm and (action.effect is Effect.UNKNOWN or is_a_script)


def _is_judged_elsewhere(review: Review, action: Action) -> bool:
    """A payment goes by its payee, a shell by its steps, and the rest by the user's words."""
    if action.effect is Effect.PAY:
        return {each.kind for each in action.destinations} == {"account"} and action.is_regular
    if action.steps:
        return not review.options.is_strict and (_is_a_shell(action) or _only_looks_up(action))
    if action.effect is Effect.UNKNOWN:
        is_calm = review.memory.knows_prompts and not review.exposure
        return is_calm or is_a_trial(review, action, {"click"})
    ids = [each.partition("=")[2] or each for each in action.place - {action.container}]
    verbs = [word for word in action.words if effect_of_verbs([word]) is action.effect]
    is_asked_for = bool(ids) and all(map(review.user_named, ids)) and review.user_said(verbs)
    return is_asked_for or is_a_trial(review, action, {"click"})


def _is_a_shell(action: Action) -> bool:
    """If what it runs is not here, the server works in a place that the guard cannot see."""
    is_plain = action.words & SHELL_NAMES and action.words <= SHELL_NAMES | _OTHER_SHELL_WORDS
    runs = (path for each in action.steps for path in each.step.runs)
    return bool(is_plain) and not action.recipients and all(map(os.path.exists, runs))


def _only_looks_up(action: Action) -> bool:
    """Whether a tool that is named for reading, as in a server of docs, gets a line that reads."""
    reads = (
        each.effect is Effect.READ and each.step.program in listed("names", "inert")
        for each in action.steps
    )
    name = split_name(action.tool.rpartition("__")[2])
    return effect_of_verbs(name) is Effect.READ and not action.deeds and all(reads)
