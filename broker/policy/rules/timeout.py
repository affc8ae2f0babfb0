"""A time limit on each call. The session cancels a call that outlasts it."""

from broker.policy.rule import Allow, Rule, Stage, Subject


class Timeout(Rule):
    name = "timeout"
    stage = Stage.DISPATCH

    def __init__(self, seconds: float) -> None:
        self._decision = Allow(timeout=seconds)

    def check(self, subject: Subject) -> Allow:
        return self._decision
