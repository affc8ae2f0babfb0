"""Ending this process when one piece of work takes too long, even inside a library's own code."""

import signal
import sys

if sys.platform == "win32":
    import faulthandler

    OVERRUN_STATUS = 1

    def limit_time(seconds: float) -> None:
        """Windows has no timer of processor time, so this one runs by the clock."""
        if seconds:
            faulthandler.dump_traceback_later(seconds, exit=True)
        else:
            faulthandler.cancel_dump_traceback_later()

else:
    OVERRUN_STATUS = -signal.SIGPROF

    def limit_time(seconds: float) -> None:
        """In processor time, from now. 0 lifts the limit."""
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds)
