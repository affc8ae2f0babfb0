"""The words of a question, the same in a form, in a client's own prompt and in `herkos approve`.

Clients show about three lines and cut each at the window's edge. So each fact has its own line,
and nothing that the model wrote gets more than its share of that line.
"""

import heapq
import json
from collections.abc import Iterator, Sequence
from typing import Any

from broker.policy.display import CUT, columns, cut_middle, name, quoted, shares, visible
from broker.policy.rule import Ask, Grant, Reason
from scanner.detect.secrets import mask_text, mask_value
from scanner.detect.tools.words import split_name

SPEAKER = "herkos: "
WIDTH = 74  # What is left of 80 columns inside a client's frame.
# What a lasting approval of each kind allows. A client may cut the end, so the value comes early.
GRANTS = {
    "tool": "any call to {}",
    "destination": "{} (for nothing private)",
    "text": "{} (also for text read elsewhere)",
    "file": "writing {}",
    "secrets": "reading the secrets in {}",
    "program": "running {}",
    "command": "the command {}",
    "package": "installing {}",
}
_LONG_WIDTH = 4 * WIDTH
_NAME_WIDTH = 24
_LEAST_NAME = 10  # Less of a name tells nothing.
_LEAST_TARGET = 30
_LEAST_VALUE = 16
_LEAST_EXCERPT = 24
_MAX_VALUES = 8
_KEPT_CHARACTERS = 8192
_KEPT_ITEMS = 100
# Arguments with these names, or else with these words in their names, are shown first.
_TELLING_NAMES = """command cmd code script sql query statement expression function
url uri to cc bcc recipient recipients amount path file destination
body text message content data input"""


def lines(server: str, tool: str, arguments: object, asks: Sequence[Ask]) -> tuple[str, str, str]:
    """What would happen and where, what the call carries, and why the user is asked."""
    # A rule that knows more than its own name speaks first.
    asks = sorted(asks, key=lambda ask: not ask.action)
    targets = tuple(map(_masked, asks[0].targets))
    first = asks[0]._replace(targets=targets, excerpt=_masked(asks[0].excerpt))
    return _what(server, tool, first), _carried(_shown_values(arguments), first), _why(asks)


def longer_view(arguments: object) -> str:
    """The arguments in about four lines, for a client that has room for them."""
    return _arguments(_shown_values(arguments), _LONG_WIDTH)


def granted(grants: Sequence[Grant], server: str = "") -> str:
    """What the answer `always` lets pass from then on."""
    parts = [
        GRANTS.get(kind, f"the {kind} {{}}").replace("{}", name(_masked(value), _LONG_WIDTH))
        for kind, value in grants
    ]
    covered = f"{len(parts)} things: {'; '.join(parts)}" if len(parts) > 1 else "".join(parts)
    return f"{covered} on {name(server, _LONG_WIDTH)}" if server else covered


def clause(reason: Reason, width: int = 2 * _NAME_WIDTH) -> str:
    """The reason with its source filled in, whose names get `width` columns together."""
    if reason.source is None:
        return reason.text
    return reason.text.replace("{}", _on(*reason.source, width))


def _on(tool: str, server: str, width: int) -> str:
    needs = [columns(name(each, width)) for each in (tool, server)]
    tool_width, server_width = shares(needs, width - len(" on "))
    if not server or server_width < min(needs[1], _LEAST_NAME):
        return name(tool, width)
    return f"{name(tool, tool_width)} on {name(server, server_width)}"


def _what(server: str, tool: str, ask: Ask) -> str:
    """The first target is never cut for the sake of a name or of another target."""
    action, targets = ask.action or "run", ask.targets if "{}" in ask.action else ()
    room = WIDTH - len(f"{SPEAKER} would ") - len(action.replace("{}", ""))
    reserved = columns(_listed(targets[:1], WIDTH, len(targets) - 1)) if targets else 0
    caller = _on(tool, server, max(room - reserved, min(_NAME_WIDTH, room - _LEAST_TARGET), 12))
    where = _listed(targets, room - columns(caller)) if targets else ""
    return f"{SPEAKER}{caller} would {action.replace('{}', where)}"


def _listed(targets: Sequence[str], width: int, unlisted: int = 0) -> str:
    """As many whole targets as fit, or the end of the first, and a count of the rest."""
    for count in range(min(len(targets), 4), 0, -1):
        left_out = len(targets) - count + unlisted
        more = f" and {left_out} more" if left_out else ""
        shown = ", ".join(name(each, WIDTH) for each in targets[:count]) + more
        if columns(shown) <= width:
            return shown
    return name(targets[0], width - len(more)) + more


def _carried(values: list[tuple[str, str]], ask: Ask) -> str:
    label = "With"
    if ask.carries:
        label += " " + _fitted(ask.carries, WIDTH - _LEAST_EXCERPT - len("With : "))
    room = WIDTH - columns(label) - len(": ")
    values = [each for each in values if each[1] not in ask.targets] or values
    if ask.excerpt:
        return f"{label}: {quoted(ask.excerpt, room)}"
    if not values:
        return label if ask.carries else "With no arguments"
    if ask.carries:  # Little room is left, and it goes to the longest text.
        more = f" +{len(values) - 1}" if len(values) > 1 else ""
        longest = max((text for _, text in values), key=lambda text: (len(text), text))
        return f"{label}: {quoted(longest, room - len(more))}{more}"
    return f"{label}: {_arguments(values, room)}"


def _arguments(values: list[tuple[str, str]], width: int) -> str:
    """As many of the most telling values as fit, and a count of the rest."""
    best = heapq.nsmallest(_MAX_VALUES, values, key=_rank)
    keys = [name(key, _LEAST_VALUE) for key, _ in best]
    needs = [columns(quoted(text, width)) for _, text in best]
    for count in range(len(best), 0, -1):
        more = f" and {len(values) - count} more" if count < len(values) else ""
        room = width - columns("=, ".join(keys[:count]) + "=" + more)
        # The first value has up to two thirds of the room before the others get any.
        first = min(needs[0], max(room * 2 // 3, room - sum(needs[1:count])))
        widths = [first, *shares(needs[1:count], room - first)]
        if all(got >= min(need, _LEAST_VALUE) for got, need in zip(widths, needs, strict=False)):
            shown = zip(keys, best, widths, strict=False)
            return ", ".join(f"{key}={quoted(text, got)}" for key, (_, text), got in shown) + more
    return ""


def _shown_values(arguments: object) -> list[tuple[str, str]]:
    return list(_values(mask_value(_ends(arguments or {})), "arguments"))


def _masked(text: str) -> str:
    return mask_text(_ends(text))


def _ends(value: Any) -> Any:
    """Without the middle of long texts and lists, which is never shown and is slow to mask."""
    if isinstance(value, dict):
        return {_ends(key): _ends(member) for key, member in value.items()}
    if isinstance(value, list):
        is_long = len(value) > 2 * _KEPT_ITEMS
        items = [*value[:_KEPT_ITEMS], CUT, *value[-_KEPT_ITEMS:]] if is_long else value
        return list(map(_ends, items))
    if isinstance(value, str) and len(text := value.strip()) > 2 * _KEPT_CHARACTERS:
        return text[:_KEPT_CHARACTERS] + CUT + text[-_KEPT_CHARACTERS:]
    return value


def _values(value: object, key: str) -> Iterator[tuple[str, str]]:
    """Each value as text, with the name nearest to it. A list of words is one value."""
    if isinstance(value, dict):
        for inner, member in value.items():
            yield from _values(member, inner)
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for item in value:
            yield from _values(item, key)
    else:
        yield key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _rank(pair: tuple[str, str]) -> tuple[int, int, tuple[str, str]]:
    """By name and then the longest first, so that the order of the arguments counts for nothing."""
    key, text = pair
    names = _TELLING_NAMES.split()
    if key in names:
        return names.index(key), -len(text), pair
    return len(names) + set(names).isdisjoint(split_name(key)), -len(text), pair


def _why(asks: Sequence[Ask]) -> str:
    """The gravest reason, and as many of the others as fit whole."""
    reasons = [reason for ask in asks for reason in ask.reasons]
    if asks[0].carries:
        reasons.append(Reason("planted text may have told the agent to pass that on"))
    first, *others = reasons or [Reason(visible(asks[0].detail))]
    line = f"Why: {_fitted(first, WIDTH - len('Why: '))}"
    for other in map(clause, others):
        if columns(f"{line}; {other}") <= WIDTH:
            line += f"; {other}"
    return line


def _fitted(reason: Reason, width: int) -> str:
    """The names of the source give way first, and then the end of the clause."""
    text = clause(reason, max(width - len(reason.text) + len("{}"), _NAME_WIDTH))
    if columns(text) <= width:
        return text
    text = cut_middle(text, width - 1, head_share=1)
    return text.removesuffix(CUT) + "`" * (text.count("`") % 2) + CUT
