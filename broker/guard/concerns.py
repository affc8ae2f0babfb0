"""The reasons to ask about a call, and the question that they make."""

import time
from typing import NamedTuple

from broker.guard.calls import Call
from broker.guard.effects import Effect
from broker.guard.limits import MAX_NAME
from broker.guard.store import Source
from broker.policy.rule import Ask, Grant

_MAX_SHOWN = 3
_ANY_RESULT = "and any result may hold planted text"
_ACTIONS = {
    Effect.READ: "pass its arguments to the server",
    Effect.FETCH: "contact a site or service",
    Effect.WRITE: "write",
    Effect.SEND: "send something out",
    Effect.UNKNOWN: "do something that herkos cannot tell from its definition",
    Effect.PAY: "spend money or make a booking",
    Effect.ACCESS: "change access or account settings",
    Effect.DESTROY: "delete something, or do what is hard to undo",
    Effect.RUN: "run a command",
}
_WITH_TARGET = {Effect.FETCH: "contact {}", Effect.WRITE: "write {}", Effect.SEND: "send to {}"}


class Concern(NamedTuple):
    """`reason` repeats nothing of the call. Its `{}` stands for the source.

    With no `{}`, the source is only the likeliest cause: a suspicious result, or the last one.
    """

    reason: str
    source: Source | None = None
    grant: Grant | None = None  # The lasting approval that settles it, if any can.
    target: str = ""  # The address or file at issue, for the user's eyes only.
    is_link: bool = False  # The target is not where the call goes, but a link that it carries.


def question(server: str, call: Call, concerns: list[Concern]) -> Ask:
    """`concerns` has the gravest first."""
    why = "; ".join(_reasons(concerns))
    targets = [each.target for each in concerns if each.target and not each.is_link]
    targets = targets or [each.value for each in call.destinations] or call.paths
    action = _action(call.effect, targets)
    if link := next((each.target for each in concerns if each.is_link), None):
        action += f" with a link to {_clipped(link)}"
    grants = dict.fromkeys(each.grant for each in concerns if each.grant)
    sources = [each.source for each in concerns if each.source]
    chain = dict.fromkeys([*sources[:1], *(each for each in sources if each.suspicion)])
    links = [_link(source) for source in chain]
    return Ask(
        detail=f"the call would {_ACTIONS[call.effect]}; {why}",
        question=f"{call.tool} on {server} would {action}. {why[0].upper()}{why[1:]}.",
        lasting=tuple(grants) if all(each.grant for each in concerns) else (),
        record={"source": links if len(links) > 1 else links[0]} if links else {},
    )


def _reasons(concerns: list[Concern]) -> list[str]:
    """Each source is spelled out once, and a mere likely cause only if nothing better is known."""
    reasons, named = [], list[Source]()
    firsts: dict[str, Source | None] = {}
    for concern in concerns:
        firsts.setdefault(concern.reason, concern.source)
    for reason, source in firsts.items():
        if source and "{}" in reason:
            reason = reason.replace("{}", "that result" if source in named else _described(source))
            named.append(source)
        reasons += [reason] if reason else []
    causes = [each.source for each in concerns if each.source and each.source not in named]
    if causes and causes[0].suspicion:
        return [*reasons[:_MAX_SHOWN], f"the agent has read {_described(causes[0])}"]
    if causes and not named:
        return [*reasons[:_MAX_SHOWN], f"it follows {_described(causes[0])}, {_ANY_RESULT}"]
    return reasons[:_MAX_SHOWN]


def _action(effect: Effect, targets: list[str]) -> str:
    if not targets:
        return _ACTIONS[effect]
    names = [_clipped(target) for target in dict.fromkeys(targets)]
    more = f" and {len(names) - _MAX_SHOWN} more" if len(names) > _MAX_SHOWN else ""
    shown = ", ".join(names[:_MAX_SHOWN]) + more
    return _WITH_TARGET.get(effect, f"{_ACTIONS[effect]} ({{}})").format(shown)


def _clipped(text: str) -> str:
    """The end of a host or a path says the most."""
    return text if len(text) <= MAX_NAME else "…" + text[-MAX_NAME:]


def _described(source: Source) -> str:
    when = time.strftime("%H:%M:%S UTC", time.gmtime(source.time))
    described = f"the result of {source.tool} on {source.server} at {when}"
    return f"{described}, which {source.suspicion}" if source.suspicion else described


def _link(source: Source) -> dict[str, object]:
    return {name: getattr(source, name) for name in ("session", "seq", "server", "tool")}
