"""A rule on everything that a client sends. The searching is handed in."""

from collections.abc import Callable

from broker.policy.rule import Deny, Rule, Stage, Subject, Wait

_QUICK_BYTES = 4096  # A longer message is searched on another thread.


class BlockSecrets(Rule):
    name = "block-secrets"
    stage = Stage.CONTENT

    def __init__(self, find: Callable[[object], str | None]) -> None:
        """`find` takes a parsed message and names what it found, never quoting it."""
        self._find = find

    def check(self, subject: Subject) -> Deny | Wait | None:
        if subject.size < _QUICK_BYTES:
            return self._search(subject.body)
        return Wait(lambda: self._search(subject.body))

    def _search(self, body: object) -> Deny | None:
        found = self._find(body)
        return Deny(f"the message may carry a credential ({found})") if found else None
