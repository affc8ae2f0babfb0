"""Checking a scan's entries against the managed policies."""

from collections.abc import Iterator, Sequence

from herkos.clients.audit_input import wrap_settings
from herkos.errors import HerkosError
from herkos.scanning.reading import Inputs
from herkos.settings.managed.policy import ManagedPolicy
from herkos.settings.managed.reading import WIDENING_SWITCHES
from herkos.settings.schema import Settings, spelling
from herkos.settings.tool_access import layer_hides
from scanner.findings import Finding, Issue
from scanner.inputs import ScannedServer
from scanner.kinds import MANAGED


def check_managed(paths: Sequence[str], inputs: Inputs) -> list[Finding]:
    """A server that a policy does not approve is also kept from being probed."""
    policy = ManagedPolicy(list(dict.fromkeys(paths)))
    findings: list[Finding] = []
    for server, entry in inputs.entries.items():
        url = None if server.command else server.url
        line = (wrap_settings(entry) or Settings())._replace(command=tuple(server.command), url=url)
        if server.command or server.url:
            findings += (issue.of(server) for issue in _audit(policy, server, line))
        if policy.refusing_file(line):
            inputs.startable.pop(server, None)
    return findings


def _audit(policy: ManagedPolicy, server: ScannedServer, line: Settings) -> Iterator[Issue]:
    """`line` is the entry's command or URL, with the settings of its wrap if it has one."""
    try:
        enforced = policy.enforce(line)
    except HerkosError as error:
        detail, _, fix = str(error).partition("; ")
        yield Issue(MANAGED, detail, fix or "correct the entry")
        return
    if not server.brokered:
        detail = "not launched through herkos, so the managed policy cannot apply to it"
        yield Issue(MANAGED, detail, server.wrap_advice)
        return
    for field in WIDENING_SWITCHES:
        if getattr(line, field) and not getattr(enforced, field):
            detail = f"its wrap has {spelling(field)}, which the managed policy overrides"
            yield Issue(MANAGED, detail, "remove the flag", severity="medium")
    layers = policy.layers(line)
    for tool in dict.fromkeys(line.allow_tool):
        for layer in [each for each in layers if layer_hides(each, tool)][:1]:
            detail = f"its wrap allows this tool, which the managed policy {layer.path} denies"
            fix = "take it off the allowlist"
            yield Issue(MANAGED, detail, fix, subject=tool, severity="medium")
