"""The guard's checks, a file for each kind of harm. Each takes a call, or a command's step."""

from collections.abc import Callable, Iterator

from broker.guard.checks import (
    browser,
    code,
    deed,
    destination,
    file,
    leak,
    links,
    loss,
    package,
    private,
    program,
    secrets,
    tool,
)
from broker.guard.checks.own import refuse
from broker.guard.checks.scripts import steps_as_run, steps_as_written
from broker.guard.concerns import Concern, about_step
from broker.guard.review import Review
from broker.guard.words import listed
from broker.policy.action import Action, Effect
from broker.policy.rule import Grant
from scanner.detect.decoding import DecodingLimit

Check = Callable[[Review, Action], Iterator[Concern]]

# Each check with the parts of a call that it is for, the gravest first.
_CHECKS: list[tuple[Check, Callable[[Action], object]]] = [
    (secrets.of_files, lambda part: part.reads or part.writes or part.flow),
    (secrets.sent, lambda part: not part.is_local),
    (secrets.kept, lambda part: part.is_local and (part.effect.acts or part.deeds)),
    (leak.of_secret, lambda part: part.flow and not part.is_local),
    (leak.check, lambda part: not part.is_local and part.effect not in (Effect.READ, Effect.RUN)),
    (leak.of_planted_text, lambda part: part.is_local and part.effect.acts),
    (private.check, lambda part: part.flow),
    (package.check, lambda part: part.flow or part.writes),
    (code.check, lambda part: part.flow),
    (destination.check, lambda part: part.destinations and part.effect is not Effect.READ),
    (browser.check, lambda part: not (part.kind or part.is_local or part.destinations)),
    (links.given, lambda part: part.flow),
    (links.written, lambda part: part.writes),
    (links.in_message, lambda part: part.effect.acts and not part.is_local),
    (links.in_brief, lambda part: part.kind == "brief"),
    (file.check, lambda part: part.writes or part.deletes or part.step.program == "ln"),
    (loss.check, lambda part: part.writes or part.deletes),
    (loss.of_mode, lambda part: part.step.program in ("chmod", "setfacl", "icacls")),
    (deed.check, lambda part: part.kind and part.deeds),
    (program.check, lambda part: part.flow and not part.step.script),
]


def concerns_about(review: Review, action: Action) -> list[Concern]:
    """Those that no approval has settled, the gravest first. Raises Refusal."""
    parts = [*steps_as_run(review, action)] or [action]
    parts += [step for part in parts for step in steps_as_written(review, part)]
    wants_settings = bool(action.writes) and review.user_said(listed("verbs", "settings"))
    for part in parts:
        refuse(review.options, review.project, part, wants_settings)
    try:
        # A server that runs a command may be on another machine, so the line itself is sent.
        found = [*secrets.sent(review, action)] if action.steps and not action.kind else []
        found += (
            about_step(concern, part, next(map(review.name_of, part.destinations), ""))
            for check, is_for in _CHECKS
            for part in filter(is_for, parts)
            for concern in check(review, part)
        )
    except DecodingLimit as error:
        found = [Concern(f"what it carries cannot be checked, because {error}")]
    left = [each for each in (*found, *tool.check(review, action)) if not _is_settled(review, each)]
    # An approval for text includes the plain one of that destination, so only it is offered.
    wider = {
        Grant("destination", each.grant.value): each.grant
        for each in left
        if each.grant and each.grant.kind == "text"
    }
    return [each._replace(grant=each.grant and wider.get(each.grant, each.grant)) for each in left]


def covers_of(concern: Concern) -> list[str]:
    """What a single yes settles for the rest of the agent's work, if anything."""
    grant = concern.grant
    if grant is None or grant.kind == "tool" or (concern.is_carried and concern.source):
        return []
    return [" ".join(grant if grant.kind == "destination" else (*grant, concern.reason))]


def _is_settled(review: Review, concern: Concern) -> bool:
    is_granted = concern.grant and review.is_granted(concern.grant)
    return is_granted or any(map(review.had_yes, covers_of(concern)))
