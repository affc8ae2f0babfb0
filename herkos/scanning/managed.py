"""Checking a scan's entries against the managed policies."""

from collections.abc import Sequence

from herkos.audit_input import wrap_settings
from herkos.managed.audit import audit
from herkos.managed.policy import ManagedPolicy
from herkos.scanning.reading import Inputs
from herkos.settings.schema import Settings
from scanner.findings import Finding


def check_managed(paths: Sequence[str], inputs: Inputs) -> list[Finding]:
    """A server that a policy does not approve is also kept from being probed."""
    policy = ManagedPolicy(list(dict.fromkeys(paths)))
    findings: list[Finding] = []
    for server, entry in inputs.entries.items():
        findings += audit(policy, server, wrap_settings(entry))
        url = None if server.command else server.url
        if policy.refusing_file(Settings(command=tuple(server.command), url=url)):
            inputs.startable.pop(server, None)
    return findings
