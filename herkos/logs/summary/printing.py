"""`herkos log --summary`: one block for each chat, or one line of JSON."""

import json
import re
import shutil
import textwrap
from collections.abc import Iterator
from itertools import zip_longest

from broker.policy.display import columns, cut_middle
from herkos.logs.printer import advise_on_pruning
from herkos.logs.summary.facts import chat_data
from herkos.logs.summary.lines import Line, Ruling, record_text, rulings, summary_lines, times
from herkos.logs.time_parsing import local_time
from herkos.logs.verdicts import advise_on_keys, note_text
from herkos.logs.wording import SOURCE_ARROW, limits_of, short_id, with_tilde
from herkos.text import advise, counted, printable, say
from receipts.history.chats import Chat, chats_of
from receipts.history.reader import HistoryReader

WIDEST = 120
NARROWEST = 40
_LABEL_WIDTH = len("  Wrote outside  ")
# The guard's reasons start with what the call would do, which the call itself shows better.
_FIRST_REASON = re.compile(r"the call would [^;]*; ([^;]*)")
# What a reason can do without: a clause after a comma, and the tool that its sources name better.
_ASIDE = re.compile(r", .*|(?<!came) from \S+ on \S+$")


def print_summaries(reader: HistoryReader, as_json: bool) -> None:
    chats = chats_of(reader)
    width = max(NARROWEST, min(shutil.get_terminal_size().columns, WIDEST))
    # A chat that was resumed may have logs in any other period, so each block names the limits.
    limits = limits_of(reader.wanted._replace(chat=""), lambda time: local_time(time)[:16])
    for chat in chats:
        if as_json:
            print(json.dumps({**chat_data(chat, reader.origins), "only": limits}))
        else:
            print("\n".join(_block(chat, reader, limits, width)), end="\n\n")
    told = {note.subject for chat in chats for note in chat.notes if note.status == "FAILED"}
    notes = reader.notes()
    for note in notes:
        if note.subject not in told:
            (advise if as_json else say)(note_text(note))
    if not reader.has_members:
        advise_on_keys(notes)
    if not advise_on_pruning(reader) and not chats:
        paths = dict.fromkeys(folder.path for folder in reader.folders)
        advise(f"no chats to show from {', '.join(paths)}")
    elif reader.wanted.is_partial:
        advise("only the logs of this period or chat were checked; `herkos verify` checks all")


def _block(chat: Chat, reader: HistoryReader, limits: list[str], width: int) -> Iterator[str]:
    is_session = any(history.id == chat.id for history in chat.histories)
    who = " ".join(filter(None, [chat.member and f"{chat.member}'s", chat.client]))
    where = chat.folder and f"in {chat.folder}"
    title = f"{'Session' if is_session else 'Chat'} {short_id(chat.id)}  {who} {where or ''}"
    yield cut_middle(_shown(title.rstrip()), width, head_share=0.6)
    calls = counted(chat.calls, "call") + (f" ({'; '.join(limits)})" if limits else "")
    head = [
        Line("When", [_period(chat), calls]),
        Line("Record", [f"{chat.status}, {record_text(chat)}"]),
        *(Line("Record", [note_text(note)]) for note in chat.notes if note.status == "FAILED"),
    ]
    room, previous = width - _LABEL_WIDTH, None
    for label, row in (
        *_line_rows(head, room),
        *_ruling_rows(rulings(chat, reader.origins), room),
        *_line_rows(summary_lines(chat), room),
    ):
        yield f"  {label if label != previous else ''}".ljust(_LABEL_WIDTH) + row
        previous = label


def _period(chat: Chat) -> str:
    began, ended = local_time(chat.began)[:16], local_time(chat.ended)[:16]
    if began == ended:
        return began
    return f"{began} to {ended[11:] if began[:10] == ended[:10] else ended}"


def _ruling_rows(found: list[Ruling], room: int) -> Iterator[tuple[str, str]]:
    """The outcome and the call on one row, and why on a second. A run of one reason has it once."""
    for ruling, following in zip_longest(found, found[1:]):
        start, end = _shown(f"{ruling.outcome}: "), times("", len(ruling.rows))
        call = cut_middle(_shown(ruling.call), room - columns(start + end), head_share=0.6)
        yield ruling.label, cut_middle(start + call + end, room)
        why = _why(ruling, room - 2)
        is_in_run = following and not ruling.rows[0][1].question and following[:2] == ruling[:2]
        if why and not (is_in_run and _why(following, room - 2) == why):
            yield ruling.label, f"  {why}"


def _why(ruling: Ruling, room: int) -> str:
    first = _FIRST_REASON.match(ruling.reason)
    reason, sources = _shown(first[1] if first else ruling.reason), _shown(ruling.sources)
    if columns(reason + (sources and SOURCE_ARROW + sources)) > room:
        reason = _ASIDE.sub("", reason)
    for_sources = max(room // 3, room - columns(reason + SOURCE_ARROW))
    ending = sources and SOURCE_ARROW + cut_middle(sources, for_sources, head_share=1)
    return cut_middle(reason, room - columns(ending), head_share=1) + ending


def _line_rows(lines: list[Line], room: int) -> Iterator[tuple[str, str]]:
    """A line breaks between its items, and inside one only if that is too long by itself."""
    for line in lines:
        row = ""
        for number, item in enumerate(map(_shown, line.items), 1):
            for piece in _pieces(item + "," * (number < len(line.items)), room):
                if row and columns(f"{row} {piece}") > room:
                    yield line.label, row
                    row = ""
                row = f"{row} {piece}".lstrip()
        yield line.label, row


def _pieces(text: str, room: int) -> list[str]:
    """Parts that each fit a row."""
    widest = room if text.isascii() else room // 2
    return [text] if columns(text) <= room else textwrap.wrap(text, widest, break_on_hyphens=False)


def _shown(text: str) -> str:
    return printable(with_tilde(text))
