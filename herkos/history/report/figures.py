"""One pass over a folder, which gathers all that the report shows."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from datetime import UTC, datetime

from herkos.history.printer import decision, marks
from receipts.history.calls import CallFilter, Incident, Row, SessionHistory, in_time_order
from receipts.verification.folder import LogFolder

# The table holds the latest calls up to this number. All other figures count every call.
MAX_TABLE_ROWS = 250_000
FINE_OUTCOMES = (None, "ok", "task", "input_required")

# Client, server, tool, decision, rule, outcome and the session's marks.
Kind = tuple[str, str, str, str, str, str, str]


@dataclass
class ToolUse:
    calls: int = 0
    denied: int = 0
    failed: int = 0
    timed: int = 0
    total_ms: float = 0.0


class Figures:
    def __init__(self, folder: LogFolder) -> None:
        self.tools: dict[tuple[str, str], ToolUse] = defaultdict(ToolUse)
        self.denials: Counter[tuple[str, Incident]] = Counter()
        # Calls by the second since 1970, and by whether a rule objected.
        self.seconds: Counter[tuple[int, bool]] = Counter()
        # Second, kind, duration, and the reason and arguments where they were logged.
        self.rows: deque[tuple[int, Kind, float | None, str]] = deque(maxlen=MAX_TABLE_ROWS)
        self._kinds: dict[Kind, Kind] = {}
        self._last_second = ("", 0)

        self.histories = [SessionHistory(session, CallFilter()) for session in folder.sessions()]
        for row in in_time_order(self.histories):
            self._add(row)
        for history in self.histories:
            for incident, count in history.incidents.items():
                self.denials[history.server or "", incident] += count
        self.verdict = folder.verdict([history.session for history in self.histories])

    def _add(self, row: Row) -> None:
        history, call = row
        server, second = history.server or "", self._second(call.time)
        objected = call.observed or not call.allowed
        self.seconds[second, objected] += 1

        use = self.tools[server, call.tool]
        use.calls += 1
        use.denied += not call.allowed
        use.failed += call.outcome not in FINE_OUTCOMES
        if call.duration_ms is not None:
            use.timed += 1
            use.total_ms += call.duration_ms
        if objected:
            what = "observed call" if call.observed else "denied call"
            why = ": ".join(filter(None, [call.rule, call.detail]))
            self.denials[server, Incident(what, call.tool, why)] += 1

        kind = (
            *(call.client or "", server, call.tool, decision(call), call.rule or ""),
            *(call.outcome or "", ", ".join(marks(history.session))),
        )
        remark = " ".join(filter(None, [call.detail, call.args]))
        self.rows.append((second, self._kinds.setdefault(kind, kind), call.duration_ms, remark))

    def _second(self, stamp: str) -> int:
        if stamp[:19] != self._last_second[0]:
            try:
                moment = datetime.fromisoformat(stamp[:19]).replace(tzinfo=UTC)
                self._last_second = stamp[:19], max(0, int(moment.timestamp()))
            except ValueError:
                pass  # No broker writes such a time. It is counted with the call before it.
        return self._last_second[1]
