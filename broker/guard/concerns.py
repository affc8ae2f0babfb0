"""The guard's reasons to ask about a call, gathered into the facts of one question."""

from collections.abc import Sequence
from typing import NamedTuple

from broker.guard.memory.sources import Author, Source
from broker.policy.action import Action, Effect
from broker.policy.display import name
from broker.policy.rule import Ask, Grant, Reason
from broker.policy.wording import clause
from broker.protocol.frames import Json
from scanner.detect.shell.reading import Deed

ASKED_FOR = "{} may have asked for that; you did not"
NOT_ASKED_FOR = "you did not ask for that"
_MAX_REASONS = 3
_FILE_WIDTH = 20
# What a call would do: without a known target, and with one.
_ACTIONS = {
    Effect.READ: ("read or look up something", "look up {}"),
    Effect.FETCH: ("contact a site or service", "contact {}"),
    Effect.WRITE: ("write", "write {}"),
    Effect.SEND: ("send something out", "send to {}"),
    Effect.UNKNOWN: ("do something unknown", "do something unknown to {}"),
    Effect.PAY: ("spend money or book", "pay or book {}"),
    Effect.ACCESS: ("change access or settings", "change access for {}"),
    Effect.DESTROY: ("delete or overwrite", "delete or overwrite {}"),
    Effect.RUN: ("run a command", "run a command with {}"),
}


class Concern(NamedTuple):
    """One reason to ask. `reason` is a short clause that repeats nothing of the call.

    Its `{}` stands for the source. With no `{}`, the source is only the likeliest cause.
    """

    reason: str
    source: Source | None = None
    grant: Grant | None = None  # The narrowest lasting approval that settles it, if any can.
    target: str = ""  # The address, file or package at issue, for the user's eyes only.
    is_link: bool = False  # The target is not where the call goes, but a link that it carries.
    is_carried: bool = False  # `reason` is what the call carries, such as "a secret from {}".
    action: str = ""  # Says more than the effect does, such as "push to {}" or "install {}".
    is_guess: bool = False  # Nothing in the call shows it, so other reasons come first.
    excerpt: str = ""  # The part of the call at issue, such as one step of a long command.
    also_covered: tuple[str, ...] = ()  # What else a yes settles, where a check asks for that.


def file_name(path: str) -> str:
    """The last part of a path, in a form that a reason can hold."""
    return name(path.rpartition("/")[2].replace("{}", ""), _FILE_WIDTH)


def about_step(concern: Concern, step: Action, place: str) -> Concern:
    """The concern, in the words for one step of a command that goes to `place`."""
    concern = concern._replace(excerpt=concern.excerpt or _pipeline(step))
    if concern.action or step.is_local or not (step.flow and place):
        return concern
    if concern.is_link:
        return concern._replace(action="pass on a link to {}")
    sends = step.effect.acts or concern.is_carried
    action = (
        "push to {}" if Deed.PUSH in step.deeds else "send data to {}" if sends else "contact {}"
    )
    return concern._replace(action=action, target=concern.target or place)


def _pipeline(step: Action) -> str:
    """The step with those that feed it. Code that is no command is best shown as it was given."""
    steps = [*step.code_from, *(each for each in step.flow if each not in step.code_from)]
    if any(each.program in ("python", "javascript") and not each.args for each in steps):
        return ""
    return " | ".join(" ".join([each.program, *each.args]) for each in steps).replace(" | >", " >")


def question(effect: Effect, places: Sequence[str], concerns: Sequence[Concern]) -> Ask:
    """Gather `concerns`, the gravest first, about a call that goes to or changes `places`."""
    carried = _firsts([each for each in concerns if each.is_carried])
    others = _firsts([each for each in concerns if each.reason and not each.is_carried])
    others.sort(key=lambda each: each.is_guess)
    others = [*others, *(_as_reason(each) for each in carried[1:])][:_MAX_REASONS]
    named = [*carried[:1], *others]
    if cause := _likely_cause(concerns, named):
        others.append(cause)
    told = [*map(_as_reason, carried[:1]), *others]
    action, targets = _action(effect, places, concerns)
    excerpts = [each.excerpt for each in concerns if each.excerpt]
    excerpts += [each.target for each in concerns if each.is_link and each.target not in targets]
    grants = tuple(dict.fromkeys(each.grant for each in concerns if each.grant))
    why = "; ".join(clause(_reason(each, is_for_user=False)) for each in told)
    return Ask(
        detail=f"the call would {_ACTIONS[effect][0]}; {why}",
        action=action,
        targets=targets,
        carries=_reason(carried[0]) if carried else None,
        excerpt=excerpts[0] if excerpts else "",
        reasons=tuple(map(_reason, others)),
        lasting=grants if all(each.grant for each in concerns) else (),
        record=_record(told),
    )


def _firsts(concerns: Sequence[Concern]) -> list[Concern]:
    """The first concern for each reason."""
    firsts: dict[str, Concern] = {}
    for concern in concerns:
        firsts.setdefault(concern.reason, concern)
    return list(firsts.values())


def _as_reason(carried: Concern) -> Concern:
    return carried._replace(reason=f"it carries {carried.reason}")


def _named_source(concern: Concern) -> Source | None:
    return concern.source if "{}" in concern.reason else None


def _likely_cause(concerns: Sequence[Concern], told: Sequence[Concern]) -> Concern | None:
    """A suspicious result that was read, or else the likeliest result if no source is known."""
    sources = [each.source for each in concerns if each.source]
    named = [source for source in map(_named_source, told) if source]
    if suspect := next((source for source in sources if source.suspicion), None):
        return None if suspect in named else Concern("the agent read {}", suspect)
    if sources and not named and (sources[0].author == Author.STRANGER or not told):
        return Concern("the agent may be obeying text from {}", sources[0])
    return None


def _reason(concern: Concern, *, is_for_user: bool = True) -> Reason:
    """A stranger may have chosen the name of the source's target, so the model is not told it."""
    source = _named_source(concern)
    if source is None:
        return Reason(concern.reason)
    suspicion = f", which {source.suspicion}" if source.suspicion else ""
    text = concern.reason.replace("{}", "{}" + suspicion)
    server = "" if source.command else source.server  # A command needs no client's name.
    place = source.target if source.target and is_for_user else server
    return Reason(text, (source.command or source.tool, place))


def _action(
    effect: Effect, places: Sequence[str], concerns: Sequence[Concern]
) -> tuple[str, tuple[str, ...]]:
    """What the call would do and to what, with the targets at issue first."""
    at_issue = [each.target for each in concerns if each.target and not each.is_link]
    links = [each.target for each in concerns if each.is_link]
    if exact := next((each for each in concerns if each.action), None):
        alike = [each.target for each in concerns if each.action == exact.action and each.target]
        return exact.action, tuple(dict.fromkeys(alike or places))
    if links and not at_issue and (effect is Effect.RUN or not places):
        action = "point to {}" if effect is Effect.RUN else "pass on a link to {}"
        return action, tuple(dict.fromkeys(links))
    targets = tuple(dict.fromkeys([*at_issue, *places]))
    return _ACTIONS[effect][bool(targets)], targets


def _record(told: Sequence[Concern]) -> Json:
    """For the log: each source that the question names."""
    sources = dict.fromkeys(source for source in map(_named_source, told) if source)
    links = [
        {"session": each.session, "seq": each.seq, "server": each.server, "tool": each.tool}
        for each in sources
    ]
    return {"source": links if len(links) > 1 else links[0]} if links else {}
