"""Asking the human about a call, through elicitation, in both protocol eras."""

import json

from broker.protocol import replies
from broker.protocol.frames import CAPABILITIES_KEY, VERSION_KEY, Json, Message, as_object
from broker.protocol.strict_json import member_text, with_members
from broker.session.journal import digest
from broker.session.peer import MAX_REMEMBERED

APPROVAL_SECONDS = 600
MAX_SHOWN_VALUE = 2000
_INPUT_KEY = "herkos-confirm"
_FIELD = "approve"
_SCHEMA = {
    "type": "object",
    "properties": {_FIELD: {"type": "boolean", "title": "Allow this call"}},
    "required": [_FIELD],
}


def is_modern(call: Message) -> bool:
    return VERSION_KEY in call.meta


def can_ask(call: Message, handshake_capabilities: Json) -> bool:
    declared = call.meta.get(CAPABILITIES_KEY) if is_modern(call) else handshake_capabilities
    modes = as_object(declared).get("elicitation")
    return isinstance(modes, dict) and (not modes or "form" in modes)


def question(call: Message, server: str) -> Json:
    arguments = call.params.get("arguments") or {}
    pairs = arguments.items() if isinstance(arguments, dict) else [("arguments", arguments)]
    lines = [f"herkos: allow this call to {_shown(call.params['name'])} on {_shown(server)}?"]
    lines += [f"{_shown(name)}: {_shown(value)}" for name, value in pairs]
    params = {"message": "\n".join(lines), "requestedSchema": _SCHEMA}
    return {"method": "elicitation/create", "params": params}


def _shown(value: object) -> str:
    """As JSON with invisible characters escaped, so that a value cannot pose as more lines."""
    text = json.dumps(value, ensure_ascii=False)
    shown = "".join(
        char if char.isprintable() else json.dumps(char)[1:-1] for char in text[:MAX_SHOWN_VALUE]
    )
    hidden = len(text) - MAX_SHOWN_VALUE
    return f"{shown} [{hidden} MORE CHARACTERS NOT SHOWN]" if hidden > 0 else shown


def answer_in(result: object) -> str:
    """ "accept" only for an accepted form whose box is ticked."""
    form = as_object(result)
    if form.get("action") == "accept" and as_object(form.get("content")).get(_FIELD) is True:
        return "accept"
    return "decline" if form.get("action") in ("accept", "decline") else "cancel"


def fingerprint(call: Message) -> str:
    """The same for each retry of one call."""
    subject = [call.params["name"], call.params.get("arguments") or {}]
    return digest(json.dumps(subject, sort_keys=True).encode())


class Tickets:
    """Modern-era state between rounds. A ticket is bound to one call, expires and is used once."""

    def __init__(self) -> None:
        self._expiry: dict[tuple[str, str, str], float] = {}

    def ask(self, call: Message, server: str, now: float) -> bytes:
        token = replies.private_id()
        self._issue(("asked", fingerprint(call), token), now)
        result = {
            "resultType": "input_required",
            "inputRequests": {_INPUT_KEY: question(call, server)},
            "requestState": token,
        }
        return replies.encode(id=call.id, result=result)

    def answer_carried_by(self, call: Message, now: float) -> str | None:
        """None for a call that is no retry of ours."""
        responses = as_object(call.params.get("inputResponses"))
        if self._redeem("asked", call, now):
            return answer_in(responses.get(_INPUT_KEY))
        return "invalid" if _INPUT_KEY in responses else None

    def carry_approval(self, call_fingerprint: str, server_result: Json, now: float) -> None:
        """The server has a question of its own: the retry that answers it is already approved."""
        self._issue(("approved", call_fingerprint, str(server_result.get("requestState"))), now)

    def is_approved_retry(self, call: Message, now: float) -> bool:
        is_retry = "requestState" in call.params or "inputResponses" in call.params
        return is_retry and self._redeem("approved", call, now)

    def _issue(self, ticket: tuple[str, str, str], now: float) -> None:
        self._expiry[ticket] = now + APPROVAL_SECONDS
        if len(self._expiry) > MAX_REMEMBERED:
            del self._expiry[next(iter(self._expiry))]

    def _redeem(self, kind: str, call: Message, now: float) -> bool:
        ticket = (kind, fingerprint(call), str(call.params.get("requestState")))
        return now < self._expiry.pop(ticket, now)


def without_ticket(call: Message) -> Message:
    """The call as it was first made: servers reject state that they did not issue."""
    ours = dict.fromkeys(("requestState", "inputResponses"))
    text = call.frame.decode()
    frame = with_members(text, {"params": with_members(member_text(text, "params"), ours)})
    params = {key: value for key, value in call.params.items() if key not in ours}
    return Message(frame.encode(), {**call.body, "params": params})
