"""Rules on everything that a client sends. The searching is handed in."""

from collections.abc import Callable

from broker.policy.rule import Rule, Stage, Subject


class _Search(Rule):
    stage = Stage.CONTENT
    wording: str

    def __init__(self, find: Callable[[object], str | None]) -> None:
        """`find` takes a parsed message and names what it found, never quoting it."""
        self._find = find

    def objection(self, subject: Subject) -> str | None:
        found = self._find(subject.body)
        return found and self.wording.format(found)


class BlockSecrets(_Search):
    name = "block-secrets"
    wording = "the message may carry a credential ({})"


class ContentGate(_Search):
    name = "content-gate"
    wording = "only the served spans may leave, and the message may carry more ({})"
