"""The kinds of finding. docs/findings.md has an entry for each."""

from typing import Literal, NamedTuple

# Severity is how much harm it could do; confidence is how sure we are that it is there.
Severity = Literal["low", "medium", "high"]
Confidence = Severity
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")


class Kind(NamedTuple):
    severity: Severity
    title: str
    advice: str
    confidence: Confidence = "high"


# What could not be examined travels as a finding, so that it is sorted and ignored like one.
UNCHECKED = "unchecked"

# Among findings of one severity, this is the order of a report.
KINDS = {
    "poisoned": Kind(
        "high",
        "A definition gives the model orders, or its description changed",
        "Remove the server, or keep the tool off its allowlist.",
    ),
    "drift": Kind(
        "high",
        "A server differs from the baseline",
        "Review the change, then approve it with --probe --update-baseline.",
    ),
    "secret": Kind(
        "high",
        "A credential is written into a config",
        "Rotate it, and refer to an environment variable in its place.",
    ),
    "dangerous-launch": Kind(
        "high",
        "A launch line gives up a basic protection",
        "Install a pinned release, drop the option, or trust your own CA certificate.",
    ),
    "unrestricted-egress": Kind(
        "high", "A server may reach any host", "Name the hosts that the server needs."
    ),
    "over-scoped": Kind(
        "medium",
        "A server is granted more than it can need",
        "Allow only the tools and the folder that you use.",
    ),
    "unbrokered": Kind(
        "medium",
        "No allowlist stands between the agent and a server",
        "Wrap the server with `herkos register`.",
    ),
    "unpinned-install": Kind(
        "medium",
        "A package or image is fetched without an exact version",
        "Name an exact version, a digest or a commit.",
    ),
    "shadowed": Kind(
        "medium",
        "A tool imitates one of another server",
        "Remove the server that you trust less, or deny its tool.",
        "medium",
    ),
    "remote": Kind(
        "low",
        "A remote server is reached without the broker, or without TLS",
        "Use an https URL, and wrap the server with `herkos register`.",
    ),
    "suspicious": Kind(
        "low",
        "A definition shows weak signs of poisoning",
        "Read the whole definition before you allow the tool.",
        "low",
    ),
    UNCHECKED: Kind("low", "An entry could not be examined", "Correct the entry."),
}
