"""Ending this process when one piece of work takes too long, even inside a library's own code."""

import signal
import sys

if sys.platform == "win32":
    from ctypes import byref, c_void_p
    from ctypes.wintypes import HANDLE

    from broker.platform.windows.kernel import checked, kernel32

    OVERRUN_STATUS = 1460  # ERROR_TIMEOUT
    _timer = HANDLE()

    def limit_time(seconds: float) -> None:
        """Windows has no timer of processor time, so this one runs by the clock."""
        if _timer.value:
            kernel32.DeleteTimerQueueTimer(None, _timer, None)
            _timer.value = None
        if seconds:
            # The system calls ExitProcess itself: a callback in Python would wait for the GIL.
            ending = kernel32.ExitProcess, c_void_p(OVERRUN_STATUS)
            due = round(seconds * 1000)
            checked(kernel32.CreateTimerQueueTimer(byref(_timer), None, *ending, due, 0, 0))

else:
    OVERRUN_STATUS = -signal.SIGPROF

    def limit_time(seconds: float) -> None:
        """In processor time, from now. 0 lifts the limit."""
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds)
