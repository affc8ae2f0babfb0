"""Tells whether anything in some folders may have changed, without looking at every file."""

import os
import sys
import time
import weakref
from contextlib import suppress
from typing import Any

# From inotify(7): modify, attrib, moved from, moved to, create, delete, delete self, move self.
_EVENTS = 0x2 | 0x4 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
# The kernel does not report writes from another machine, or through a memory map.
_TRUST_SECONDS = 10


class FolderWatcher:
    """Uses inotify. Where that is missing or has run out, the answer is always "maybe"."""

    def __init__(self) -> None:
        self._descriptor = -1
        self._is_complete = False
        self._last_look = float("-inf")
        self._libc: Any = None
        if sys.platform == "linux":
            with suppress(ImportError, OSError):
                import ctypes

                self._libc = ctypes.CDLL(None)
                self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._descriptor >= 0:
            weakref.finalize(self, os.close, self._descriptor)

    def add(self, path: str) -> None:
        """Watch a folder, or the target of a link. Add it before reading it."""
        if self._is_complete:
            watch = self._libc.inotify_add_watch(self._descriptor, os.fsencode(path), _EVENTS)
            self._is_complete = watch >= 0 or not os.access(path, os.R_OK)

    def may_have_changed(self) -> bool:
        """After a yes, the caller looks at everything, and adds each folder again."""
        now = time.monotonic()
        if self._is_complete and not self._drain() and now - self._last_look < _TRUST_SECONDS:
            return False
        self._is_complete = self._descriptor >= 0
        self._last_look = now
        return True

    def _drain(self) -> bool:
        had_events = False
        with suppress(BlockingIOError):
            while os.read(self._descriptor, 65536):
                had_events = True
        return had_events
