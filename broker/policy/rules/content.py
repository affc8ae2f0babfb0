"""Rules on everything that a client sends. The searching is handed in."""

from collections.abc import Callable

from broker.policy.rule import Deny, Rule, Stage, Subject, Wait


class _Search(Rule):
    stage = Stage.CONTENT
    wording: str
    quick_bytes: int  # A longer message is searched on another thread.

    def __init__(self, find: Callable[[object], str | None]) -> None:
        """`find` takes a parsed message and names what it found, never quoting it."""
        self._find = find

    def check(self, subject: Subject) -> Deny | Wait | None:
        if subject.size < self.quick_bytes:
            return self._search(subject.body)
        return Wait(lambda: self._search(subject.body))

    def _search(self, body: object) -> Deny | None:
        found = self._find(body)
        return Deny(self.wording.format(found)) if found else None


class BlockSecrets(_Search):
    name = "block-secrets"
    wording = "the message may carry a credential ({})"
    quick_bytes = 4096


class ContentGate(_Search):
    name = "content-gate"
    wording = "only the served spans may leave, and the message may carry more ({})"
    quick_bytes = 0  # Any search may first have to read files that changed.
