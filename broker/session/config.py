"""Everything that a session is told to enforce."""

from typing import NamedTuple

from broker.policy.rule import Policy
from broker.policy.rules.definitions import Baseline


class Terms(NamedTuple):
    policy: Policy
    server: str = "server"
    baseline: Baseline | None = None
    confirm_globs: tuple[str, ...] = ()
    timeout: float | None = None
    observe: bool = False
