import json

import click

from herkos import __version__
from herkos.commands.config_options import configs_option
from herkos.commands.options import json_option, key_option, receipts_option
from herkos.text import advise, say


@click.command()
@configs_option
@key_option
@receipts_option
@json_option
def command(configs: tuple[str, ...], key: str, receipts: str, as_json: bool) -> None:
    """Show the key, the log folder, and which servers are brokered.

    Starts nothing; `herkos doctor` does.

    \b
    Example:
      herkos status --json
    """
    from herkos.health.status import describe_key, describe_server, overview
    from herkos.registration.selection import open_configs

    found, unreadable = open_configs(configs)
    if as_json:
        print(json.dumps(overview(key, receipts, found, unreadable), indent=2))
        return
    say(f"herkos {__version__} (ok)")
    say(f"key: {describe_key(key)}")
    say(f"logs: {receipts}")
    for config in found:
        say(f"{config.path} ({config.client.name})")
        for server in config.servers:
            say(f"  {describe_server(server)}")
    for error in unreadable.values():
        say(f"unreadable: {error}")
    if not found:
        say("found no config with MCP servers; name one with --config FILE")
    elif not any(server.brokered for config in found for server in config.servers):
        advise("`herkos init` wraps them.")
