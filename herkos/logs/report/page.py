"""The report's page: what its template is given. The template escapes all text from a log."""

import base64
import hashlib
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from herkos import __version__
from herkos.logs.report.chart import chart, utc
from herkos.logs.report.statistics import (
    MAX_CHATS,
    MAX_SUMMARY_ROWS,
    Statistics,
    call_key,
    utc_text,
)
from herkos.logs.summary.lines import Ruling, record_text, rulings, summary_lines
from herkos.logs.wording import limits_of, short_id
from herkos.text import counted, printable
from receipts.fleet.reading.fleet import MemberVerdict
from receipts.history.chats import Chat
from receipts.history.session_history import SessionHistory
from receipts.verification.verdict import Note

MEMBER_ORDER = ("FAILED", "UNCHECKED", "INCOMPLETE", "VERIFIED")
# Longer text may wrap anywhere. Shorter text never does, so one long name squeezes no other.
LONG_TEXT = 24


class FilterLink(NamedTuple):
    """Text that, when clicked, sets the filters of the table of calls."""

    text: str
    query: str


Cell = str | int | float | FilterLink | None
Rows = list[tuple[Cell, ...]]


def render(
    statistics: Statistics,
    trusted_keys: Iterable[str],
    members: Sequence[MemberVerdict] = (),
    only_members: Sequence[str] = (),
) -> str:
    """`only_members` are those to whom a team's report is narrowed."""
    verdict, script = statistics.verdict, _asset("page.js")
    failures = {note.kind for note in verdict.notes if note.status == "FAILED"}
    failures.discard("failed")  # One of several folders, whose own notes say why.
    return (
        _templates()
        .get_template("page.html")
        .render(
            style=_asset("page.css"),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            statistics=statistics,
            verdict=verdict,
            lacks_key=failures == {"untrusted"} and verdict.kind != "fleet",
            keys=sorted(trusted_keys),
            members=_members(members, statistics.histories),
            only_members=sorted(set(only_members)),
            chats=[_chat(chat, statistics) for chat in statistics.chats[: -MAX_CHATS - 1 : -1]],
            limits=limits_of(statistics.reader.wanted, utc_text),
            findings=_findings(verdict.notes),
            totals=_totals(statistics),
            chart=chart(statistics.seconds),
            tools=_tools(statistics),
            denials=[(*refusal, count) for refusal, count in statistics.refusals.most_common()],
            events=_events(statistics),
            sessions=_sessions(statistics.histories),
            data=_call_data(statistics),
            made=f"herkos {__version__}, {utc(time.time())}",
        )
    )


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        finalize=_spelled,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.globals["max_rows"] = MAX_SUMMARY_ROWS
    templates.filters |= {"counted": counted, "short_id": short_id}
    templates.tests["link"] = lambda cell: isinstance(cell, FilterLink)
    templates.tests["long"] = lambda cell: len(printable(str(cell))) > LONG_TEXT
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def _spelled(value: object) -> object:
    """Each value, before it is escaped."""
    if isinstance(value, int | float):
        return f"{value:,.1f}" if isinstance(value, float) else f"{value:,}"
    return value if isinstance(value, Markup) else printable(str(value))


def _link(text: str, **filters: str) -> Cell:
    """Plain text if a filter has no value to go by."""
    query = urlencode({field: printable(value) for field, value in filters.items()})
    return FilterLink(text, query) if all(filters.values()) else text


def _chat(chat: Chat, statistics: Statistics) -> dict[str, object]:
    found = rulings(chat, statistics.reader.origins)
    member = {"member": chat.member} if chat.member else {}
    return {
        "chat": chat,
        "began": utc_text(chat.began),
        "ended": utc_text(chat.ended),
        "record": record_text(chat),
        "calls": _link(counted(chat.calls, "call"), chat=chat.id, **member),
        "rulings": [(ruling, _sources_link(ruling, statistics)) for ruling in found],
        "lines": summary_lines(chat, is_whole=len(statistics.chats) == 1),
    }


def _sources_link(ruling: Ruling, statistics: Statistics) -> Cell:
    keys = [key for key in map(call_key, ruling.rows) if key in statistics.trails]
    return _link(ruling.sources, call=",".join(keys))


def _findings(notes: Sequence[Note]) -> Rows:
    """The logs of one untrusted key share a row, so that they bury no real damage."""
    rows: Rows = []
    alike = Counter(note.detail for note in notes if note.kind == "untrusted")
    for _, kind, subject, detail in notes:
        count = alike.pop(detail, 0) if kind == "untrusted" else 1
        if count:
            rows.append((kind, subject if count == 1 else counted(count, "file"), detail))
    return rows


def _totals(statistics: Statistics) -> dict[str, int | str]:
    histories, uses = statistics.histories, statistics.tools.values()
    totals: dict[str, int | str] = {
        "calls": sum(use.calls for use in uses),
        "denied": sum(use.denied for use in uses),
        "asked": sum(len(chat.questioned) for chat in statistics.chats),
        "sessions": len(histories),
        "servers": len({history.server for history in histories if history.session.log.open}),
        "tools": len(uses),
    }
    missing = [history.session.missing_calls for history in histories]
    known = sum(filter(None, missing))
    if None in missing:
        totals["calls missing"] = f"{known:,}+" if known else "unknown"
    elif known:
        totals["calls missing"] = known
    if pruned := statistics.reader.pruned():
        totals["sessions pruned"] = len(pruned)
        totals["calls pruned"] = sum(session.calls for session in pruned)
    return totals


def _members(members: Sequence[MemberVerdict], histories: Sequence[SessionHistory]) -> Rows:
    sessions = Counter(history.session.member for history in histories)
    return [
        (
            *(_link(each.name, member=each.name), each.status),
            utc_text(each.last_report) or ("-" if each.status == "UNCHECKED" else "never"),
            sessions[each.name],
        )
        for each in sorted(members, key=lambda each: MEMBER_ORDER.index(each.status))
    ]


def _tools(statistics: Statistics) -> Rows:
    return [
        (
            *(_link(server, server=server), _link(tool, server=server, tool=tool)),
            *(use.calls, use.denied, use.failed, use.total_ms / use.timed if use.timed else None),
        )
        for (server, tool), use in sorted(statistics.tools.items(), key=lambda item: -item[1].calls)
    ]


def _events(statistics: Statistics) -> Rows:
    return [
        (
            *(utc_text(event.time), _server(history), event.tool or event.target),
            *(event.decision, event.rule, event.outcome, event.detail),
        )
        for history, event in reversed(statistics.events)
    ]


def _sessions(histories: Sequence[SessionHistory]) -> Rows:
    rows: Rows = []
    for history in sorted(histories, key=lambda history: history.session.began, reverse=True):
        session, log = history.session, history.session.log
        calls: Cell = log.calls
        denied: Cell = log.denied
        if (missing := session.missing_calls) != 0:
            lost = "an unknown number" if missing is None else f"{missing:,}"
            calls = f"{log.calls:,}, and {lost} missing" if log.calls else f"{lost} missing"
            denied = f"{log.denied:,}+" if log.denied else "unknown"
        file, state = _link(session.name, session=history.id), ", ".join(history.marks)
        rows.append(
            (utc_text(session.began), _server(history), file, state or "sealed", calls, denied)
        )
    return rows


def _server(history: SessionHistory) -> str:
    server, member = history.server or "-", history.session.member
    return f"{member}: {server}" if member else server


def _call_data(statistics: Statistics) -> dict[str, object]:
    """In columns, with each distinct session, kind of call and detail once, for quick filtering.

    After the listed calls come those of each trail, as its sources may lie outside the report.
    """
    sessions: dict[tuple[SessionHistory, str], int] = {}
    kinds: dict[tuple[str, ...], int] = {}
    details: dict[str, int] = {}
    rows, trails = list(statistics.calls), {}
    for key, (call, sources, lost) in statistics.trails.items():
        places = range(len(rows), len(rows) + len(sources) + 1)
        trails[key] = {"rows": list(places), "lost": list(map(printable, lost))}
        rows += [call, *sources]
    return {
        "listed": len(statistics.calls),
        "trails": trails,
        "trailOf": {at: row.key for at, row in enumerate(rows) if row.key in trails},
        "longText": LONG_TEXT,
        "second": [row.second for row in rows],
        "session": [sessions.setdefault((row.history, row.chat), len(sessions)) for row in rows],
        "kind": [kinds.setdefault(row.kind, len(kinds)) for row in rows],
        "ms": [row.duration_ms and round(row.duration_ms, 1) for row in rows],
        "detail": [details.setdefault(row.details, len(details)) for row in rows],
        "sessions": [
            {
                "session": printable(history.id),
                "chat": printable(chat),
                "began": printable(utc_text(history.session.began)),
                "member": printable(history.session.member or ""),
                "server": printable(history.server or ""),
                "marks": _marks(history, statistics),
            }
            for history, chat in sessions
        ],
        "kinds": [list(map(printable, kind)) for kind in kinds],
        "details": list(map(printable, details)),
    }


def _marks(history: SessionHistory, statistics: Statistics) -> str:
    """A source's log may lie outside the part of the ledger that was read."""
    is_left_out = any(history.session.name in each.left_out for each in statistics.reader.folders)
    if is_left_out and history.marks == ["unlisted"]:
        return "signed, but outside this report"
    return ", ".join(history.marks)


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
