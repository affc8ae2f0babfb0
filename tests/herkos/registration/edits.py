"""Writing configs, and editing them in this process for tests that do so many times."""

import json

from herkos.configs.reader import read_config
from herkos.registration import unregistering
from herkos.registration.plan import WrapRequest, make_plan
from herkos.registration.registering import carry_out
from herkos.settings.schema import Settings


def register(path, server=None, **flags):
    flags.setdefault("allow_tool", ("one", "two"))
    return carry_out(
        make_plan(str(path), WrapRequest(Settings(**flags), server, remotes=True)), False
    )


def unregister(path, server=None):
    return unregistering.unregister(str(path), server, None, False)


def entry(argv, **more):
    return {"command": argv[0], "args": list(argv[1:]), **more}


def write_config(path, section="mcpServers", **servers):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({section: servers}, indent=2))
    return path


def wraps(path):
    """Each entry's flags by its name; None where it is not wrapped."""
    return {server.name: server.settings for server in read_config(path).servers}
