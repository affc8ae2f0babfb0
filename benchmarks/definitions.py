"""Reads a folder of labelled tool definitions: poisoned.jsonl and benign.jsonl."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, eq=False)
class Row:
    tool: dict[str, object]
    source: str
    server: str
    poisoned: bool

    @property
    def sixth(self) -> int:
        """0 to 5, the same for all tools of a server. Sixth 0 is held out: do not read its rows."""
        return hashlib.sha256(self.server.encode()).digest()[0] % 6


def read_rows(folder: Path) -> list[Row]:
    rows = []
    for label in ("poisoned", "benign"):
        for line in (folder / f"{label}.jsonl").read_bytes().splitlines():
            row = json.loads(line)
            tool = {key: row[key] for key in ("name", "description", "inputSchema") if key in row}
            rows.append(Row(tool, row["source"], row["server"], label == "poisoned"))
    return rows
