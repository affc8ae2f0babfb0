"""The review of one server, however many configs wrap it: what it shows, and what it saves."""

import time
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from herkos.settings.presets import tool_table
from herkos.state.notes import note_path, read_note, remove_note, write_note
from herkos.text import say
from herkos.wraps.baselines import change_baseline
from herkos.wraps.edit.saving import edit_lock, tried
from herkos.wraps.entries import where
from herkos.wraps.review.differences import Change, Comparison
from herkos.wraps.review.display import Edit, edit_lines, edits_of, shared_edits, text_change
from herkos.wraps.review.gains import Power, Rank, gained_powers
from herkos.wraps.tools.editing import change_wrap, report_allowed
from scanner.baseline.approving import approve_part
from scanner.baseline.digest import digest
from scanner.redaction import Redactor, redacted_launch

# For so long, an approval without a question is taken to mean what `review` showed last.
_SHOWN_SECONDS = 24 * 3600


class ReviewItem(NamedTuple):
    change: Change
    powers: list[Power]
    edits: list[Edit]

    @property
    def rank(self) -> Rank:
        return self.powers[0].rank if self.powers else Rank.NONE

    @property
    def subject(self) -> str:
        return "its instructions" if self.change.name is None else self.change.name

    @property
    def kind(self) -> str:
        return "changed" if any(self.change.old) else "new"


class ServerReview:
    def __init__(self, comparisons: Sequence[Comparison], named: Collection[str] = ()) -> None:
        """A tool that is `named` is reviewed even if a rule keeps it out."""
        self.comparisons = comparisons
        self.name = comparisons[0].wrap.server.name
        items: dict[str, ReviewItem] = {}
        kept_out: dict[str | None, None] = {}
        for each in comparisons:
            redactor, effects = Redactor(each.scanned), tool_table(each.wrap.launched)
            for change in each.changes:
                if not (each.is_pending(change) or change.name in named):
                    kept_out[change.name] = None
                elif change.key not in items:
                    powers = gained_powers(change, each.scanned.tool_names, effects)
                    items[change.key] = ReviewItem(change, powers, edits_of(change, redactor))
        self.items = sorted(items.values(), key=lambda item: item.rank)
        shown = {item.change.name for item in self.items}
        self._kept_out = [str(name) for name in kept_out if name not in shown]
        self._shared = shared_edits([item.edits for item in self.items])
        self.gone = list(dict.fromkeys(name for each in comparisons for name in each.gone))

    @property
    def differs(self) -> bool:
        return bool(self.items or self.gone)

    @property
    def has_new_launch(self) -> bool:
        return any(each.old_launch for each in self.comparisons)

    def lines(self, items: Sequence[ReviewItem]) -> Iterator[str]:
        """What holds for the whole server, and then these of its items."""
        tools = {
            item.change.name: item.change for item in self.items if item.change.name is not None
        }
        new = sum(not change.old for change in tools.values())
        counts = {"new": new, "changed": len(tools) - new, "gone": len(self.gone)}
        summary = ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
        files = ", ".join(dict.fromkeys(each.wrap.server.file for each in self.comparisons))
        state = summary or ("its tools are as approved" if self.items else "as approved")
        yield f"{self.name}: {state} ({files})"
        launches = (
            text_change(" ".join(each.old_launch), " ".join(redacted_launch(each.scanned)))
            for each in self.comparisons
            if each.old_launch
        )
        yield from (f"  launch line: {text}" for text in dict.fromkeys(launches))
        if self.gone:
            yield f"  gone: {', '.join(self.gone)}"
        if self._kept_out:
            yield f"  differing, but kept out by your rules: {', '.join(self._kept_out)}"
        if self._shared:
            yield "  in several tools:"
        yield from (f"    {mark} {text}" for (_, text), mark in self._shared.items())
        yield from (line for item in items for line in self.lines_of(item))

    def lines_of(self, item: ReviewItem) -> Iterator[str]:
        remarks = [power.text for power in item.powers]
        remarks += ["as a client's session was shown it"] * item.change.is_from_session
        marks = "".join(f" {mark}" for edit, mark in self._shared.items() if edit in item.edits)
        yield f"  {item.kind}: {item.subject}{marks}" + f" ({'; '.join(remarks)})" * bool(remarks)
        own = [edit for edit in item.edits if edit not in self._shared]
        yield from (f"    {line}" for line in edit_lines(own))

    def as_json(self) -> dict[str, object]:
        changes = [
            {
                "tool": item.change.name,
                "kind": item.kind,
                "powers": [power.text for power in item.powers],
                "diff": [text for _, text in item.edits],
            }
            for item in self.items
        ]
        files = [each.wrap.server.file for each in self.comparisons]
        return {"name": self.name, "files": files, "changes": changes, "gone": self.gone}

    # What was shown, for an approval by a later command.

    def remember_shown(self) -> None:
        offered = [self._offer(item) for item in self.items]
        for path in self._notes():
            if offered:
                write_note(path, {"at": time.time(), "shown": offered})

    def forget_shown(self) -> None:
        for path in self._notes():
            remove_note(path)

    def not_shown_before(self, items: Sequence[ReviewItem]) -> list[ReviewItem]:
        """Those that the server came up with after the last `review` showed its changes."""
        notes = map(read_note, self._notes())
        recent = [note for note in notes if time.time() - note.get("at", 0) < _SHOWN_SECONDS]
        shown = {offer for note in recent for offer in note.get("shown", ())}
        return [item for item in items if recent and self._offer(item) not in shown]

    def _offer(self, item: ReviewItem) -> str:
        return digest(list(item.change.new))

    def _notes(self) -> list[str]:
        wraps = (each.wrap for each in self.comparisons)
        return [note_path("shown", [wrap.baseline, *wrap.server.place]) for wrap in wraps]

    # Saving.

    def approve(
        self, items: Sequence[ReviewItem], also_allow: Sequence[str], drop_gone: bool
    ) -> bool:
        """Saves the very definitions that were shown. Returns whether all of them now pass."""
        keys, is_done = {item.change.key for item in items}, True
        for each in self.comparisons:
            # A config that keeps a tool out goes on doing so, unless the user names that tool.
            changes = [
                change
                for change in each.changes
                if change.key in keys and (each.is_pending(change) or change.name in also_allow)
            ]
            allowed = [name for name in also_allow if name in each.wrap.names]
            gone = each.gone if drop_gone else []
            lead = f"could not approve {where(each.wrap.server)}"
            is_done &= bool(tried(lead, _save, each, changes, allowed, gone))
        return is_done


def _save(each: Comparison, changes: Sequence[Change], allowed: list[str], gone: list[str]) -> bool:
    wrap, tools = each.wrap, [change for change in changes if change.name is not None]
    names = list(dict.fromkeys([*(str(change.name) for change in tools), *allowed]))
    has_instructions = len(tools) < len(changes)
    if not (changes or names or gone or each.old_launch):
        return True
    assert wrap.baseline and wrap.notes
    listed = [str(change.name) for change in tools if not change.is_from_session]
    variants = [tool for change in tools if change.is_from_session for tool in change.new]
    # Allowed first: until the baseline follows, it still keeps these tools hidden.
    edited = change_wrap(wrap, allow=names, forget=gone)
    wrap.notes.drop(names)
    with edit_lock():
        change_baseline(
            wrap.baseline,
            lambda old: approve_part(
                old, each.scanned, [*listed, *gone], has_instructions, variants
            ),
        )
    if has_instructions:
        say(f"approved the instructions of {where(wrap.server)}; its next session gets them")
    if not (changes or names):
        say(f"updated the baseline of {where(wrap.server)}")
    return report_allowed(wrap.reloaded(edited), names, "approved and allowed")
