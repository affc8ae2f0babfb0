"""Finding a server's entry in a baseline, and approving the server as it is now."""

import os
from collections.abc import Iterable
from pathlib import PurePath

from scanner.baseline import Approval, Baseline, closest
from scanner.digest import digest
from scanner.redaction import Redactor, redacted_launch
from scanner.server import Server


def approval_for(baseline: Baseline, server: Server) -> Approval | None:
    """Its own entry, else the nearest of its name: a config can be moved or copied."""
    place = _place(baseline, server)
    named = [each for each in baseline.approvals if each.name == server.name]
    own = [each for each in named if each.place == place]
    return next(iter(own or closest(named, redacted_launch(server))), None)


def approve(baseline: Baseline, servers: Iterable[Server]) -> Baseline:
    """Other entries stay, and so do the approved definitions of a server that was not probed."""
    approvals = {approval.place: approval for approval in baseline.approvals}
    descriptions = dict(baseline.descriptions)
    for server in servers:
        place = _place(baseline, server)
        approval = _with_launch(approvals.get(place) or Approval(*place), server)
        if server.tools is not None:
            approval = _with_definitions(approval, server)
            for tool in baseline.descriptions_of(server.name):
                # With a slash left over, it may belong to a server with a longer name.
                if tool in server.tool_names or "/" not in tool:
                    descriptions.pop(f"{server.name}/{tool}", None)
        approvals[place] = approval
    return Baseline(baseline.folder, list(approvals.values()), descriptions)


def _place(baseline: Baseline, server: Server) -> tuple[str, str, str]:
    file = PurePath(os.path.relpath(os.path.realpath(server.file), baseline.folder)).as_posix()
    # Only a file with several projects needs the scope to tell its servers apart.
    return server.name, file, server.scope if server.scope not in ("user", "project") else ""


def _with_launch(approval: Approval, server: Server) -> Approval:
    launch = redacted_launch(server)
    return approval._replace(
        served_as=server.served_as if server.served_as != server.name else "",
        command=launch if server.command else (),
        url=launch[0] if server.transport == "remote" else "",
    )


def _with_definitions(approval: Approval, server: Server) -> Approval:
    redactor = Redactor(server)
    tools = {tool["name"]: tool for tool in server.tools or ()}
    shown = {name: redactor.value(tool) for name, tool in tools.items()}
    instructions = redactor.text(server.instructions)
    is_masked = instructions != server.instructions
    return approval._replace(
        instructions=instructions,
        instructions_digest=digest(server.instructions) if is_masked else "",
        tools=shown,
        tool_digests={name: digest(tool) for name, tool in tools.items() if shown[name] != tool},
    )
