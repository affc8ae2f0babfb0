"""The reasons to ask about a call, and the question that they make."""

import time
from typing import NamedTuple

from broker.guard.calls import Call
from broker.guard.effects import Effect
from broker.guard.limits import MAX_NAME
from broker.guard.store import Source
from broker.policy.rule import Ask, Grant

_MAX_SHOWN = 3
_ACTIONS = {
    Effect.READ: "pass its arguments to the server",
    Effect.FETCH: "read from outside",
    Effect.WRITE: "write",
    Effect.SEND: "send something out",
    Effect.UNKNOWN: "do something that herkos cannot tell from its definition",
    Effect.PAY: "spend money or make a booking",
    Effect.ACCESS: "change access or account settings",
    Effect.DESTROY: "delete something, or do what is hard to undo",
    Effect.RUN: "run a command",
}
_WITH_TARGET = {Effect.FETCH: "read from {}", Effect.WRITE: "write {}", Effect.SEND: "send to {}"}


class Concern(NamedTuple):
    """`reason` repeats nothing of the call. Its `{}` stands for the source."""

    reason: str
    source: Source | None = None
    grant: Grant | None = None  # The lasting approval that settles it, if any can.
    target: str = ""  # The address or file at issue, for the user's eyes only.


def question(server: str, call: Call, concerns: list[Concern]) -> Ask:
    """`concerns` has the gravest first."""
    reasons: dict[str, str] = {}
    for concern in concerns:
        source = _described(concern.source) if concern.source else ""
        # A source that was just named need not be spelled out again.
        is_repeated = source and any(source in reason for reason in reasons.values())
        reasons.setdefault(
            concern.reason, concern.reason.replace("{}", "that result" if is_repeated else source)
        )
    why = "; ".join(list(reasons.values())[:_MAX_SHOWN])
    targets = [each.target for each in concerns if each.target]
    targets = targets or [each.value for each in call.destinations] or call.paths
    grants = dict.fromkeys(each.grant for each in concerns if each.grant)
    source_of_call = next((each.source for each in concerns if each.source), None)
    return Ask(
        detail=f"the call would {_ACTIONS[call.effect]}; {why}",
        question=f"{call.tool} on {server} would {_action(call.effect, targets)}. "
        f"{why[0].upper()}{why[1:]}.",
        lasting=tuple(grants) if all(each.grant for each in concerns) else (),
        record={"source": _link(source_of_call)} if source_of_call else {},
    )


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
