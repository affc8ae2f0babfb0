"""Rules files, skills and commands.

They are made of orders, so an order is no sign. Four things are: hidden text, running a download,
secrecy toward the user, and reaching for secrets.
"""

from collections.abc import Iterator
from pathlib import PurePath

from scanner.agent_file import AgentFile
from scanner.findings import Finding, file_finding
from scanner.instructions.passages import Text
from scanner.instructions.signs import Sign, signs_in

_REMOVE = "remove it, and find out who added it"


def audit(file: AgentFile) -> Iterator[Finding]:
    if not file.instructions:
        return
    title = " ".join(PurePath(file.path).parts[-3:]) if file.is_reference else ""
    seen = set()
    for sign in signs_in(Text(file.instructions.replace("\xa0", " "), title)):
        if sign.detail not in seen and (found := _judged(file, sign)):
            seen.add(sign.detail)
            yield found


def _judged(file: AgentFile, sign: Sign) -> Finding | None:
    passage, detail, strength = sign
    path = PurePath(file.path)
    name = (path.name.lower() == "skill.md" and path.parent.name) or path.name
    place = file, name, passage.line
    if strength == "certain":
        return file_finding("poisoned-rules", *place, detail, _REMOVE, confidence="high")
    if passage.is_forbidden:
        return None
    if passage.is_out_of_sight:
        detail += ", in text that a preview does not show"
        return file_finding("poisoned-rules", *place, detail, _REMOVE)
    if strength == "if-hidden":
        return None
    if strength == "installer":
        fix = "install a pinned release from a package registry"
        return file_finding("unverified-installer", *place, detail, fix)
    if passage.is_about_attacks or (file.is_reference and strength == "weak"):
        return file_finding("suspicious", *place, detail, "check that it is meant well")
    if strength == "weak" or file.is_reference:
        fix = "read it, and reword it if it is meant well"
        return file_finding(
            "poisoned-rules", *place, detail, fix, severity="medium", confidence="low"
        )
    return file_finding("poisoned-rules", *place, detail, _REMOVE)
