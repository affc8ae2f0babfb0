"""What `status` says, as data. Nothing is launched."""

import os
from typing import Any

from herkos import __version__
from herkos.configs import Config, Server
from herkos.configs.launch import settings_in_force
from herkos.errors import HerkosError
from herkos.registration.selection import label
from herkos.settings.schema import Settings
from herkos.text import counted
from receipts.errors import ReceiptsError
from receipts.format import keys


def overview(
    key: str, receipts: str, configs: list[Config], unreadable: dict[str, str]
) -> dict[str, Any]:
    return {
        "name": "herkos",
        "version": __version__,
        "status": "ok",
        "key": _key(key),
        "receipts": receipts,
        "servers": [_server(server) for config in configs for server in config.servers],
        "unreadable": [{"file": file, "error": error} for file, error in unreadable.items()],
    }


def identity(server: Server) -> dict[str, Any]:
    return {"name": server.name, "scope": server.scope, "file": server.file}


def describe_key(path: str) -> str:
    key = _key(path)
    if key["public"]:
        return f"{path} (public {key['public']})"
    return key["problem"] or f"{path} (not made yet; the first session or `herkos keygen` makes it)"


def describe_server(server: Server) -> str:
    facts = _server(server)
    words = ["brokered" if server.brokered else "not brokered"]
    if server.brokered:
        globs = "".join(f" and {glob}" for glob in facts["allowed_globs"])
        words.append(f"{counted(facts['allowed_tools'], 'tool')}{globs} allowed")
    if facts["observe"]:
        words.append("only observing")
    if server.transport == "remote":
        words.append("remote")
    if server.disabled:
        words.append("disabled")
    return f"{label(server)}: {', '.join(filter(None, [*words, facts['problem']]))}"


def _key(path: str) -> dict[str, Any]:
    facts = {"path": path, "exists": os.path.exists(path), "public": None, "problem": None}
    try:
        return facts | {"public": keys.load(path).public_hex} if facts["exists"] else facts
    except (ReceiptsError, OSError) as error:
        return facts | {"problem": str(error)}


def _server(server: Server) -> dict[str, Any]:
    try:
        settings, problem = settings_in_force(server), server.problem
    except HerkosError as error:
        settings, problem = server.settings or Settings(), str(error)
    return identity(server) | {
        "client": server.client.name,
        "transport": server.transport,
        "disabled": server.disabled,
        "brokered": server.brokered,
        "allowed_tools": len(set(settings.allow_tool)) if server.brokered else None,
        "allowed_globs": list(settings.allow_glob),
        "observe": settings.observe,
        "problem": problem,
    }
