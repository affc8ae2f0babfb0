"""`scan --probe`: asking each real server, never its wrap, for its definitions."""

from dataclasses import replace

from herkos import configs
from herkos.audited import audited, given_secrets, settings_in_force
from herkos.configs.launch import target_of
from herkos.probe import ProbeFailure, probe_all
from herkos.scanning.reading import Inputs
from scanner.findings import Finding, unchecked
from scanner.redaction import Redactor, without_opaque
from scanner.server import Server

_STDERR_LINES = 5
_STDERR_WIDTH = 300


def probe_servers(inputs: Inputs) -> None:
    """Put each server's definitions, or its failure, into `inputs`."""
    entries = inputs.startable
    targets = [(each.name, target_of(each, settings_in_force(each))) for each in entries.values()]
    probed = {}
    for (server, entry), outcome in zip(entries.items(), probe_all(targets), strict=True):
        if isinstance(outcome, ProbeFailure):
            inputs.faults.append(_failure(server, entry, outcome))
        else:
            probed[server] = audited(entry, outcome)
    inputs.servers = [probed.get(server, server) for server in inputs.servers]


def _failure(server: Server, entry: configs.Server, failure: ProbeFailure) -> Finding:
    redactor = Redactor(replace(server, given_secrets=given_secrets(entry)))
    reason, stderr = (without_opaque(redactor.text(t)) for t in (failure.reason, failure.stderr))
    printed = [f"stderr: {line[:_STDERR_WIDTH]}" for line in stderr.splitlines()[-_STDERR_LINES:]]
    fix = "make it start, then scan again"
    if failure.needs_oauth:
        fix = "herkos cannot sign in with OAuth; give it a token in a header, or ignore this"
    return unchecked(server, f"the probe failed: {reason}", fix, printed)
