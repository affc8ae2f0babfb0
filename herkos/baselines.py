"""Writing approvals into a baseline file, for `register` and `scan --update-baseline`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from herkos import configs
from herkos.audit_input import scanned_server
from herkos.files import write_atomically
from scanner.approval import approve
from scanner.baseline import Baseline, format_baseline, load_baseline
from scanner.server import ScannedServer

if TYPE_CHECKING:
    from broker.transport.discovery import Discovery


def record(path: str, server: configs.Server, discovery: "Discovery") -> None:
    """Approve one server's launch line and definitions, whether it is wrapped yet or not."""
    update(path, [scanned_server(server, discovery)])


def update(path: str, servers: Iterable[ScannedServer]) -> Baseline:
    """Approve these servers as they are. Every other entry stays."""
    before = Path(path).read_bytes() if Path(path).exists() else b""
    baseline = approve(load_baseline(path, missing_ok=True), servers)
    after = format_baseline(baseline)
    if after != before:
        write_atomically(path, after, mode=0o644, expect=before)
    return baseline
