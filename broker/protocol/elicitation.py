"""The form in which a client asks its user about a call, and the reading of the answer."""

import json
from collections.abc import Sequence

from broker.limits import MAX_SHOWN_VALUE
from broker.protocol.frames import CAPABILITIES_KEY, Json, Message, as_object

METHOD = "elicitation/create"


def can_ask(call: Message, handshake_capabilities: Json) -> bool:
    declared = call.meta.get(CAPABILITIES_KEY) if call.is_modern else handshake_capabilities
    modes = as_object(declared).get("elicitation")
    return isinstance(modes, dict) and (not modes or "form" in modes)


def form(call: Message, server: str, reasons: Sequence[str], lasting: str) -> Json:
    """The request's `params`. `lasting` says what the optional second box would always allow."""
    arguments = call.params.get("arguments") or {}
    pairs = arguments.items() if isinstance(arguments, dict) else [("arguments", arguments)]
    lines = [f"herkos: allow this call to {_shown(call.params['name'])} on {_shown(server)}?"]
    lines += map(_one_line, reasons)
    lines += [f"{_shown(name)}: {_shown(value)}" for name, value in pairs]
    boxes = {"approve": {"type": "boolean", "title": "Allow this call"}}
    if lasting:
        boxes["always"] = {"type": "boolean", "title": _one_line(f"Always allow {lasting}")}
    schema = {"type": "object", "properties": boxes, "required": ["approve"]}
    return {"message": "\n".join(lines), "requestedSchema": schema}


def answer_in(result: object) -> str:
    """`accept` or `always` for an accepted form with its box ticked, else `decline` or `cancel`."""
    action, boxes = as_object(result).get("action"), as_object(as_object(result).get("content"))
    if action == "accept" and boxes.get("approve") is True:
        return "always" if boxes.get("always") is True else "accept"
    return "decline" if action in ("accept", "decline") else "cancel"


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    shown, hidden = _one_line(text[:MAX_SHOWN_VALUE]), len(text) - MAX_SHOWN_VALUE
    return f"{shown} [{hidden} MORE CHARACTERS NOT SHOWN]" if hidden > 0 else shown


def _one_line(text: str) -> str:
    """Invisible characters are escaped, so that a value cannot pose as more lines."""
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
