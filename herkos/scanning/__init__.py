"""A whole scan: read the files, probe if asked, audit, and compare with or update a baseline."""

import os
from collections.abc import Iterable, Sequence

from herkos.baselines import update
from herkos.errors import HerkosError
from herkos.scanning.reading import read_inputs
from scanner.audits import audit, drift
from scanner.baseline import load_baseline
from scanner.findings import Finding
from scanner.ignore import DEFAULT_FILE, load_ignores
from scanner.report import Report
from scanner.server import ScannedServer

__all__ = ["Finding", "Report", "scan"]

Path = str | os.PathLike[str]


def scan(
    paths: Path | Iterable[Path] = (),
    *,
    baseline: Path | None = None,
    update_baseline: bool = False,
    probe: bool = False,
    ignore_file: Path | None = None,
) -> Report:
    """Audit these configs and manifests, or with none, the configs that `herkos init` finds.

    Nothing is started or contacted unless `probe` is set. Raises HerkosError when no file can be
    read, and ScanError for a baseline or ignore file that cannot.
    """
    if update_baseline and baseline is None:
        raise HerkosError("--update-baseline needs --baseline FILE, the file to write")
    if ignore_file is None and os.path.isfile(DEFAULT_FILE):
        ignore_file = DEFAULT_FILE
    ignores = load_ignores(os.fspath(ignore_file)) if ignore_file else []
    approved = load_baseline(os.fspath(baseline), update_baseline) if baseline else None

    named = [paths] if isinstance(paths, str | os.PathLike) else paths
    inputs = read_inputs([os.fspath(path) for path in named])
    if probe:
        from herkos.scanning.probing import probe_servers

        probe_servers(inputs)

    changes: list[Finding] = []
    if baseline and approved and update_baseline:
        examined = _without_faults(inputs.servers, inputs.faults)
        changes = [change for server in examined for change in drift.audit(server, approved)]
        approved = update(os.fspath(baseline), examined)
    report = Report(inputs.files, inputs.servers, inputs.unreadable, changes)
    report.add([*inputs.faults, *audit(inputs.servers, approved)], ignores)
    return report


def _without_faults(
    servers: Sequence[ScannedServer], faults: Sequence[Finding]
) -> list[ScannedServer]:
    faulty = {(fault.file, fault.line, fault.server) for fault in faults}
    return [server for server in servers if (server.file, server.line, server.name) not in faulty]
