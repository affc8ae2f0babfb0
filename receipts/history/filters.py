"""Which part of history a reader wants."""

from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from receipts.history.activity import Activity
from receipts.verification.session import END_OF_TIME


class CallFilter(NamedTuple):
    """From `since` up to but not including `until`. Servers and tools are names or globs.

    Calls and refusals of any kind are always wanted; other events, such as questions, if `events`.
    """

    since: str = ""
    until: str = END_OF_TIME
    servers: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    denied: bool = False
    events: bool = True

    def overlaps(self, began: str, ended: str) -> bool:
        return ended == END_OF_TIME or (ended >= self.since and began < self.until)

    def wants_server(self, name: str | None) -> bool:
        return not self.servers or (name is not None and _matches(name, self.servers))

    def wants(self, activity: Activity) -> bool:
        """Whatever its time."""
        if self.tools and not (activity.tool and _matches(activity.tool, self.tools)):
            return False
        if self.denied:
            return activity.is_refusal
        return self.events or activity.kind == "call" or activity.is_refusal


@lru_cache(maxsize=4096)
def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return name in patterns or any(fnmatchcase(name, pattern) for pattern in patterns)
