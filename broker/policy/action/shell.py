"""A shell line as an action, with one more action for each of its steps."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TypeVar

from broker.policy.action.action import Action, Destination, absolute, web_destination
from scanner.detect.shell import Contact, Deed, Reading, Step, read_line, read_program
from scanner.detect.tools.guess import Effect

T = TypeVar("T")

_SENDING = {Deed.PUSH, Deed.POST, Deed.PUBLISH}
_TAKING = ("git", "patch")  # They change files that the line does not name.
_MAX_MATCHES = 200


class Disk:
    """The disk as a line's globs see it. No file that the line runs is read."""

    def text(self, path: str) -> str | None:
        return None

    def followed(self) -> Sequence[str]:
        return ()

    def matches(self, pattern: str) -> Sequence[str]:
        return [absolute(path, "") for path in islice(glob.iglob(pattern), _MAX_MATCHES)]


def with_steps(action: Action, disk: Disk | None = None) -> Action:
    """The action with what its command does."""
    is_powershell = action.kind == "powershell" or (os.name == "nt" and action.tool != "Bash")
    home, disk = absolute("~", ""), disk or Disk()
    reading = read_line(
        action.command, action.folder, home=home, disk=disk, powershell=is_powershell
    )
    steps = _steps(action, reading)
    return action._replace(
        steps=steps,
        reads=_each(step.reads for step in reading.steps),
        writes=_each(step.writes for step in steps),
        deletes=_each(step.deletes for step in steps),
        destinations=_each(step.destinations for step in steps),
        deeds=frozenset(_each(step.deeds for step in steps)),
    )


def steps_of_file(action: Action, path: str, text: str) -> tuple[Action, ...]:
    """What the text that an action writes to `path` would do if it were run."""
    return _steps(action, read_program(text, path, action.folder, home=absolute("~", "")))


def destination_of(contact: Contact) -> Destination:
    """A contact with no host is a repository on the project's forge, or a git remote's name."""
    if not contact.host:
        kind = "repository" if "/" in contact.address else "remote"
        return Destination(kind, contact.address.lower().removesuffix(".git"))
    if contact.address.startswith("mailto:"):
        return Destination("address", contact.address.removeprefix("mailto:").lower())
    whole = web_destination(contact.address)
    if re.sub(r":\d+$", "", whole.value).strip("[]") == contact.host.removeprefix("www."):
        return whole
    # As in user@host:path.
    rest = contact.address.lower().partition(contact.host)[2].lstrip(":/")
    return web_destination(f"{contact.host}/{rest}")


def _steps(action: Action, reading: Reading) -> tuple[Action, ...]:
    # What a step sends to another machine does not come out with that machine's answer.
    local = [step._replace(inputs=()) if step.contacts else step for step in reading.steps]
    printed = set(map(id, Reading(tuple(local)).upstream(reading.printed)))
    pairs = zip(reading.steps, local, strict=True)
    return tuple(_step(action, reading, step, id(twin) in printed) for step, twin in pairs)


def _step(action: Action, reading: Reading, step: Step, is_printed: bool) -> Action:
    """What flows into a step counts as read and written by it."""
    if any(contact.sends for contact in step.contacts) or step.deeds & _SENDING:
        effect = Effect.SEND
    elif step.contacts:
        effect = Effect.FETCH
    else:
        effect = Effect.WRITE if step.writes or step.deletes else Effect.READ
    is_sink = (
        effect is not Effect.READ or bool(step.mentions or step.deeds) or step.program in _TAKING
    )
    flow = (*(reading.upstream(step.inputs) if is_sink else ()), step)
    destinations = tuple(map(destination_of, step.contacts))
    texts = tuple(
        filter(None, (text for each in flow for text in (" ".join(each.args), each.text)))
    )
    places = [each.page for each in destinations]
    # What an unknown program prints may be any file that it is given.
    converted = (each.names for each in flow[:-1] if step.contacts and not each.command)
    return Action(
        action.tool,
        effect,
        step.folder,
        is_local=effect in (Effect.READ, Effect.WRITE),
        kind="step",
        reads=_each([*(each.reads for each in flow), *converted]),
        writes=tuple(path for path in step.writes if not path.startswith("/dev/")),
        deletes=step.deletes,
        destinations=destinations,
        texts=texts,
        everything="\n".join(texts),
        command=" ".join([step.program, *step.args]),
        place=frozenset(filter(None, places)),
        container=destinations[0].value if destinations else "",
        has_message=Deed.POST in step.deeds,
        deeds=step.deeds,
        flow=flow,
        code_from=tuple(reading.upstream(step.code_from)) if step.code_from else (),
        is_printed=is_printed,
    )


def _each(groups: Iterable[Iterable[T]]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))
