"""A package or image that is fetched anew, without an exact version."""

from collections.abc import Iterator

from scanner.findings import Finding, finding
from scanner.launch.packages import unpinned_installs
from scanner.redaction import without_opaque
from scanner.secrets import mask_secrets
from scanner.server import ScannedServer


def audit(server: ScannedServer) -> Iterator[Finding]:
    installs = list(dict.fromkeys(unpinned_installs(server.commands)))
    if installs:
        first = installs[0]
        specs = ", ".join(without_opaque(mask_secrets(install.spec)) for install in installs)
        yield finding(
            "unpinned-install",
            server,
            f"{first.runner} fetches {specs} without an exact version; "
            "a malicious release would run at the next start",
            f"pin it with {first.pin}",
            line=server.line_of(first.spec),
        )
