"""Arms the content gate from the settings of `serve`."""

import os

from herkos.default_paths import default_receipts
from herkos.selecting import choose
from herkos.settings.schema import DEFAULT_BUDGET, Settings
from herkos.text import advise
from index.errors import IndexingError
from index.gate.leak_detector import LeakDetector
from index.storage.store import Index


class ArmedGate:
    def __init__(self, gate: LeakDetector, root: str) -> None:
        self._gate = gate
        self.root = root

    def leak(self, message: object) -> str | None:
        """The `FILE:START-END` that the message quotes, or why it could not be checked."""
        try:
            span = self._gate.leak(message)
        except IndexingError as error:
            return f"text that could not be checked, because {error}"
        return str(span) if span else None


def arm_gate(settings: Settings) -> ArmedGate:
    if settings.index is None:
        raise IndexingError("the content gate needs --index: make one with `herkos index DIR`")
    index = Index(settings.index, settings.root)
    budget = DEFAULT_BUDGET if settings.budget is None else settings.budget
    selection = choose(index, settings.anchor, budget, settings.served_span)
    if selection.warning:
        advise(f"herkos: {selection.warning}")
    # Our own log may lie inside the repository, and what it repeats of a call is not its text.
    logs = os.path.abspath(settings.receipts or default_receipts())
    return ArmedGate(LeakDetector(index, selection.excerpts, own_folders=[logs]), selection.root)
