"""Deleting old sessions, with a ledger entry for each, so that none counts as missing."""

import os
from collections.abc import Iterator

from receipts.errors import ReceiptsError
from receipts.format.keys import Key
from receipts.platform import sync_folder
from receipts.verification.folder import Folder
from receipts.verification.session import Session
from receipts.writing.ledger import LockedLedger, sync_ledger

LOCK_PATIENCE_SECONDS = 10.0


def old_sessions(folder: Folder, before: str) -> Iterator[Session]:
    """Those that ended before that time, each one checked."""
    if folder.ledger.fault:
        raise ReceiptsError(
            f"the ledger in {folder.path} fails at {folder.ledger.fault}, so it cannot record "
            "a pruning; keep the folder as evidence and start a new one"
        )
    for session in folder.sessions():
        if session.ended < before and not session.is_running:
            session.check()
            yield session


def prune(folder: Folder, sessions: list[Session], key: Key) -> None:
    """The entries are on disk before any file goes. After a crash, pruning again finishes it."""
    if not sessions:
        return
    for session in sessions:
        # Locked for one entry at a time, as a broker that is sealing cannot wait long.
        ledger = LockedLedger(folder.path, key, LOCK_PATIENCE_SECONDS)
        try:
            ledger.append("pruned", _entry(session))
        finally:
            ledger.release()
    sync_ledger(folder.path)
    sync_folder(folder.path)
    for session in sessions:
        if session.path:
            os.unlink(session.path)


def _entry(session: Session) -> dict[str, object]:
    """What the ledger knew of a log stands: pruning must not bless a changed one."""
    log, listing = session.log, session.listing
    found = log.open.session if log.open else ""
    return {
        "session": listing.first.session if listing else found[:64],
        "file": session.name,
        "opening": listing.first.opening if listing else log.chain.opening,
        "tip": (listing and listing.last.tip) or log.chain.tip,
        "calls": log.calls,
        "state": session.state if session.is_trusted or not log.open else "untrusted",
    }
