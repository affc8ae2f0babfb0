"""Opening a team's store for reading."""

import difflib
import os
from collections.abc import Iterator

from herkos.default_paths import state_folder
from herkos.errors import HerkosError
from herkos.fleet.options import FleetOptions
from herkos.fleet.stores import open_store
from receipts.fleet.reading.member import MemberFolder
from receipts.fleet.reading.source import FleetSource
from receipts.fleet.roster import load_roster
from receipts.verification.verdict import Note


class Fleet:
    def __init__(
        self,
        options: FleetOptions,
        since: str,
        until: str,
        *,
        reread: bool = False,
        follow: bool = False,
    ) -> None:
        roster = load_roster(options.roster)
        for name in options.members:
            if name not in roster.members:
                near = difflib.get_close_matches(name, roster.members)
                hint = f"; did you mean {' or '.join(near)}?" if near else ""
                raise HerkosError(f"{options.roster} has no member {name}{hint}")
        self._names = sorted(set(options.members or roster.members))
        self._is_whole = not options.members
        store, cache = open_store("--fleet", options.store), os.path.join(state_folder(), "fleet")
        self._source = FleetSource(store, roster, cache, since, until, reread=reread, follow=follow)

    def folders(self) -> Iterator[MemberFolder]:
        """Each is read as it is reached, so a caller that lets it go holds one at a time."""
        return (MemberFolder(self._source, name) for name in self._names)

    def store_notes(self) -> list[Note]:
        return self._source.store_notes(with_strangers=self._is_whole)
