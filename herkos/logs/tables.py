"""The rows of `herkos log`: whole for a file or a pipe, and fitted for a terminal."""

from broker.policy.display import columns, cut_middle
from herkos.logs.time_parsing import local_time
from herkos.logs.wording import (
    SOURCE_ARROW,
    call_and_sources,
    call_name,
    origin_text,
    reason_of,
    short_answer,
    short_id,
    with_tilde,
)
from herkos.text import printable
from receipts.history.activity import Activity
from receipts.history.reader import HistoryReader
from receipts.history.session_history import Row, SessionHistory

HEADER = ("CLIENT", "SERVER", "TOOL", "DECISION", "RULE", "OUTCOME")
WIDEST_COLUMN = 36
# The width of a terminal from which each of these columns has room.
ROOM_FOR_CHAT, ROOM_FOR_DURATION = 100, 120
_LEAST_REASON, _LEAST_SOURCE = 24, 14
_TIME_WIDTH = len("2026-03-31 14:02:11")
_RESULTS = {None: "allowed", "tool_error": "failed", "input_required": "waiting"}


class WholeTable:
    """Columns widen as rows come, so that output can begin before the last is read."""

    def __init__(self, reader: HistoryReader) -> None:
        self._origins = reader.origins
        self._has_members = reader.has_members
        self._widths: list[int] = []

    def lines(self, rows: list[Row]) -> list[str]:
        # Most rows differ only in their first and last columns. The others are laid out once.
        keys = [(h, a.client, a.tool, a.decision, a.rule, a.outcome) for h, a in rows]
        cells = {key: self._cells(*key) for key in dict.fromkeys(keys)}
        header = (*["MEMBER"] * self._has_members, *HEADER)
        is_first = not self._widths
        needed = [max(map(len, column)) for column in zip(header, *cells.values(), strict=True)]
        self._widths = [
            min(max(pair), WIDEST_COLUMN)
            for pair in zip(needed, self._widths or needed, strict=True)
        ]
        shared = {key: self._padded(each) for key, each in cells.items()}
        marks = {key[0]: [f"[{mark}]" for mark in key[0].marks] for key in cells}
        from_go = {history for history in marks if history.session.is_from_go}
        time_width = _TIME_WIDTH + bool(from_go)
        lines = [f"{'TIME':{time_width}}  {self._padded(header)}  DURATION  DETAILS"] * is_first
        for key, row in zip(keys, rows, strict=True):
            history, activity = row
            time = printable(local_time(activity.time))
            if from_go:
                time = f"~{time}" if history in from_go else f"{time} "
            duration, details = _duration(activity), self._details(row, marks[history])
            lines.append(f"{time}  {shared[key]}  {duration:>8}  {details}".rstrip())
        return lines

    def _cells(self, history: SessionHistory, client: str | None, *rest: str | None) -> list[str]:
        member = [history.session.member] if self._has_members else []
        return [printable(text or "-") for text in (*member, client, history.server, *rest)]

    def _padded(self, cells: list[str] | tuple[str, ...]) -> str:
        return "  ".join(map(str.ljust, cells, self._widths))

    def _details(self, row: Row, marks: list[str]) -> str:
        activity = row[1]
        if not (marks or activity.question or activity.source or activity.detail or activity.args):
            return printable(activity.target or "")
        answer = activity.question and f"asked: {short_answer(activity.question)}"
        parts = [*marks, answer, activity.target, reason_of(activity), activity.args]
        origins = self._origins.find(row)
        sources = [origin_text(each, local_time(each.time or "")) for each in origins]
        return printable(SOURCE_ARROW.join(["  ".join(filter(None, parts)), *sources]).strip())


class FittedTable:
    """One line of a terminal for each row, under a line for each day."""

    def __init__(self, reader: HistoryReader, width: int) -> None:
        self._origins, self._width = reader.origins, width
        self._day = ""
        self._header = ["TIME", "TOOL", "RESULT"]
        if width >= ROOM_FOR_CHAT and not reader.wanted.chat:
            self._header.insert(1, "CHAT")
        if reader.has_members:
            self._header.insert(1, "MEMBER")
        if width >= ROOM_FOR_DURATION:
            self._header.append("DURATION")
        self._widths = list(map(len, self._header))

    def lines(self, rows: list[Row]) -> list[str]:
        table = list(map(self._cells, rows))
        needed = (max(map(columns, column)) for column in zip(*table, strict=True))
        widest = max(self._width // 4, len("~14:02:11"))
        self._widths = [min(max(pair), widest) for pair in zip(needed, self._widths, strict=True)]
        room = self._width - sum(self._widths) - 2 * len(self._widths)
        lines = [] if self._day else [self._line(self._header, "DETAILS")]
        for row, cells in zip(rows, table, strict=True):
            day = printable(local_time(row[1].time)[:10])
            if day != self._day:
                self._day = day
                lines.append(day)
            lines.append(self._line(cells, self._details(row, room)))
        return lines

    def _line(self, cells: list[str], details: str) -> str:
        cut = map(cut_middle, cells, self._widths)
        padded = (
            text + " " * (width - columns(text))
            for text, width in zip(cut, self._widths, strict=True)
        )
        return cut_middle("  ".join([*padded, details]).rstrip(), self._width, head_share=1)

    def _cells(self, row: Row) -> list[str]:
        history, activity = row
        cells = {
            "TIME": ("~" if history.session.is_from_go else "") + local_time(activity.time)[11:],
            "MEMBER": history.session.member,
            "CHAT": short_id(activity.chat or history.id),
            "TOOL": call_name(row),
            "RESULT": _result(activity),
            "DURATION": _duration(activity),
        }
        return [printable(cells[name] or "-") for name in self._header]

    def _details(self, row: Row, room: int) -> str:
        """Marks and an answer are never cut. A reason is added if there is room for it."""
        history, activity = row
        lead = [f"[{mark}]" for mark in history.marks if mark != "running"]
        if activity.question:
            lead.append(short_answer(activity.question))
        elif activity.is_refusal and activity.rule:
            lead.append(f"by {activity.rule}")
        start = printable("".join(f"{each}  " for each in lead))
        room -= columns(start)
        what, sources = map(with_tilde, call_and_sources(row, self._origins, history.folder))
        text = _with_sources(what, sources, room)
        reason, left = printable(reason_of(activity) or ""), room - columns(text) - 2
        if reason and (not text or left >= min(len(reason), _LEAST_REASON)):
            text = f"{text}  {cut_middle(reason, left, head_share=1)}".lstrip()
        return start + text


def _with_sources(what: str, sources: str, room: int) -> str:
    """The call itself comes first: its sources get what is left, or a third of a wide row."""
    left = max(room - columns(what), room // 3) - len(SOURCE_ARROW)
    if not sources or left < min(len(sources), _LEAST_SOURCE):
        return cut_middle(what, room)
    ending = SOURCE_ARROW + cut_middle(sources, left)
    return cut_middle(what, room - columns(ending)) + ending


def _result(activity: Activity) -> str:
    """One word: that the user was asked, what a rule did, or else how the call ended."""
    if activity.question:
        return "asked"
    if activity.decision != "allowed":
        return activity.decision
    if activity.rule == "unjudged":
        return "unjudged"
    return _RESULTS.get(activity.outcome) or str(activity.outcome)


def _duration(activity: Activity) -> str:
    milliseconds = activity.duration_ms
    if milliseconds is None:
        return "-"
    return f"{milliseconds:.1f}ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f}s"
