"""Following a questioned call's `source` to the calls, often of other sessions, that it names."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec

from receipts.format.events import SourceLink
from receipts.history.activity import Activity
from receipts.history.filters import CallFilter
from receipts.history.session_history import Row, SessionHistory
from receipts.limits import MAX_SOURCE_SESSIONS
from receipts.verification.folder import LogFolder


class Origin(NamedTuple):
    """`time` and `target` are None unless the source's own trusted record was found."""

    session: str | None
    seq: int | None
    server: str
    tool: str
    time: str | None = None
    target: str | None = None


class OriginFinder:
    """It looks in every folder, whatever the filters leave out."""

    def __init__(self, folders: Sequence[LogFolder]) -> None:
        self._folders = folders
        self._names: dict[LogFolder, tuple[int, dict[str, str]]] = {}
        self._calls_of = lru_cache(MAX_SOURCE_SESSIONS)(self._open)

    def find(self, row: Row) -> list[Origin]:
        return [] if row[1].source is None else [origin for origin, _ in self.with_calls(row)]

    def with_calls(self, row: Row) -> list[tuple[Origin, Row | None]]:
        """Each origin, and its own call if a trusted record of that is found."""
        history, activity = row
        if activity.source is None:
            return []
        sources = activity.source if isinstance(activity.source, list) else [activity.source]
        try:
            links = msgspec.convert(sources, list[SourceLink])
        except msgspec.ValidationError:
            return []
        return [self._follow(history.session.member, link) for link in links]

    def _follow(self, member: str | None, link: SourceLink) -> tuple[Origin, Row | None]:
        origin = Origin(**link)
        source, calls = self._calls_of(member, origin.session)
        if source is None:
            return origin, None
        if origin.seq not in calls and source.session.has_unread:
            calls.update((call.seq, call) for call in source.read())
        call = calls.get(origin.seq)
        if call and source.id == origin.session and source.session.is_trusted:
            return origin._replace(time=call.time, target=call.target), (source, call)
        return origin, None

    def _open(
        self, member: str | None, session_id: str | None
    ) -> tuple[SessionHistory | None, dict[int | None, Activity]]:
        for folder in self._folders:
            name = self._names_in(folder).get(session_id or "") if folder.member == member else None
            if name:
                return SessionHistory(folder.session(name), CallFilter(events=False)), {}
        return None, {}

    def _names_in(self, folder: LogFolder) -> dict[str, str]:
        version, names = self._names.get(folder, (None, {}))
        if version != folder.version:
            names = folder.names_by_id()
            self._names[folder] = folder.version, names
        return names
