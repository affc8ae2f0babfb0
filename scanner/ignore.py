"""The committed file that sets single findings aside, each with a reason."""

import os
import tomllib
from collections.abc import Sequence
from typing import Any, NamedTuple

from scanner.errors import ScanError
from scanner.findings import Finding
from scanner.kinds import KINDS

DEFAULT_FILE = ".herkos-ignore.toml"
VERSION = 1


class Ignore(NamedTuple):
    kind: str
    server: str
    reason: str
    tool: str | None = None
    file: str | None = None
    detail: str = ""

    def covers(self, finding: Finding) -> bool:
        return (
            (self.kind, self.server, self.tool) == (finding.kind, finding.server, finding.tool)
            and self.file in (None, os.path.realpath(finding.file))
            and self.detail in finding.detail
        )


def reason_to_ignore(finding: Finding, ignores: Sequence[Ignore]) -> str | None:
    return next((each.reason for each in ignores if each.covers(finding)), None)


def load_ignores(path: str) -> list[Ignore]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            document = tomllib.loads(file.read())
        if document.pop("version", VERSION) != VERSION:
            raise ValueError(
                f"version is not the number {VERSION}; for a later one, upgrade herkos"
            )
        entries = document.pop("ignore", [])
        if document or not isinstance(entries, list):
            raise ValueError("it may only hold [[ignore]] tables")
        folder = os.path.dirname(path)
        return [_ignore(entry, number, folder) for number, entry in enumerate(entries, 1)]
    except (OSError, ValueError, RecursionError) as error:
        raise ScanError(f"cannot use the ignore file {path}: {error}") from None


def _ignore(entry: Any, number: int, folder: str) -> Ignore:
    if not isinstance(entry, dict):
        raise ValueError(f"entry {number} is not a table")
    for key in ("kind", "server", "reason", *entry):
        if key not in Ignore._fields:
            raise ValueError(
                f"entry {number} has `{key}`; the keys are {', '.join(Ignore._fields)}"
            )
        if not isinstance(entry.get(key), str) or not entry[key].strip():
            raise ValueError(f"entry {number} needs a text for `{key}`")
    ignore = Ignore(**entry)
    if ignore.kind not in KINDS:
        raise ValueError(f"entry {number} has an unknown kind; the kinds are {', '.join(KINDS)}")
    return ignore._replace(file=ignore.file and os.path.realpath(os.path.join(folder, ignore.file)))
