"""The report's HTML. Text from a log gets into it only through `_text` and `_table_data`."""

import base64
import hashlib
import html
import json
import time
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from herkos import __version__
from herkos.history.printer import marks
from herkos.history.report.chart import chart, utc
from herkos.history.report.figures import Figures
from herkos.text import printable
from receipts.verification.folder import LogFolder

MAX_SUMMARY_ROWS = 2000
ROWS_IN_VIEW = 9
MEANINGS = {
    "VERIFIED": "Every session is sealed and unchanged, and none that the ledger lists is missing.",
    "INCOMPLETE": "Nothing was found changed, but the record may not be whole.",
    "FAILED": "Do not rely on this record until the points below are explained.",
}

Cell = str | int | float | None


def render(folder: LogFolder, figures: Figures) -> str:
    verdict, script = figures.verdict, _asset("page.js")
    calls = sum(use.calls for use in figures.tools.values())
    totals = {
        "calls": calls,
        "denied": sum(use.denied for use in figures.tools.values()),
        "sessions": len(figures.histories),
        "servers": len({history.server for history in figures.histories if history.server}),
        "tools": len(figures.tools),
    }
    if pruned := verdict.facts.get("pruned"):
        totals["sessions pruned"] = int(pruned)
    notes = [(note.kind, note.subject, note.detail) for note in verdict.notes]
    return Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        status=verdict.status,
        meaning=MEANINGS[verdict.status] if figures.histories else _text(verdict.reason),
        keys=_text(" ".join(sorted(folder.trust.keys)) or "none"),
        tip=_text(verdict.facts.get("tip", "none")),
        notes=_table(("Finding", "File", "Detail"), notes) if notes else "",
        totals="".join(f"<div><b>{count:,}</b>{name}</div>" for name, count in totals.items()),
        chart=chart(figures.seconds),
        tools=_tools(figures),
        denials=_denials(figures),
        sessions=_sessions(figures),
        cut=f"The latest {len(figures.rows):,} of {calls:,}." if calls > len(figures.rows) else "",
        data=_table_data(figures),
        made=f"herkos {__version__}, {utc(time.time())}",
    )


def _tools(figures: Figures) -> str:
    busiest = sorted(figures.tools.items(), key=lambda item: -item[1].calls)
    rows = [
        (*names, use.calls, use.denied, use.failed, use.total_ms / use.timed if use.timed else None)
        for names, use in busiest
    ]
    return _table(("Server", "Tool", "#Calls", "#Denied", "#Failed", "#Mean ms"), rows)


def _denials(figures: Figures) -> str:
    rows = [
        (server, subject, why if what == "denied call" else f"{what} ({why})", count)
        for (server, (what, subject, why)), count in figures.denials.most_common()
    ]
    return _table(("Server", "What", "Why", "#Times"), rows)


def _sessions(figures: Figures) -> str:
    rows = []
    for history in reversed(figures.histories):
        session, log = history.session, history.session.log
        began = session.began[:19].replace("T", " ")
        state = ", ".join(marks(session)) or session.state
        rows.append((began, history.server, session.name, state, log.calls, log.denied))
    return _table(("Began", "Server", "File", "State", "#Calls", "#Denied"), rows)


def _table(header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> str:
    """A column whose name starts with # holds numbers."""
    if not rows:
        return '<p class="none">None.</p>'
    classes = [' class="number"' * name.startswith("#") for name in header]

    def line(tag: str, cells: Sequence[Cell]) -> str:
        pairs = zip(classes, cells, strict=True)
        return f"<tr>{''.join(f'<{tag}{kind}>{_text(cell)}</{tag}>' for kind, cell in pairs)}</tr>"

    head = line("th", [name.removeprefix("#") for name in header])
    body = "\n".join(line("td", row) for row in rows[:MAX_SUMMARY_ROWS])
    table = f'<div class="scroll"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'
    if len(rows) <= ROWS_IN_VIEW:
        return table
    cut = f", of which {MAX_SUMMARY_ROWS:,} are here" if len(rows) > MAX_SUMMARY_ROWS else ""
    return f'{table}<p class="none">{len(rows):,} rows{cut}: scroll for more.</p>'


def _table_data(figures: Figures) -> str:
    """In columns, with each distinct kind of call and remark once, so that filtering is quick."""
    kinds: dict[tuple[str, ...], int] = {}
    remarks: dict[str, int] = {}
    rows = figures.rows
    data = {
        "second": [row[0] for row in rows],
        "kind": [kinds.setdefault(row[1], len(kinds)) for row in rows],
        "ms": [None if row[2] is None else round(row[2], 1) for row in rows],
        "remark": [remarks.setdefault(row[3], len(remarks)) for row in rows],
        "kinds": [list(map(printable, kind)) for kind in kinds],
        "remarks": list(map(printable, remarks)),
    }
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:,.1f}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return html.escape(printable(cell or "-"))


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
