import sys

import click

from herkos.commands import config_options


@click.command()
@config_options.config_option
@click.option("--server", metavar="NAME", help="Only this entry.")
@config_options.project_option
@config_options.dry_run_option
def command(config: str, server: str | None, project: str | None, dry_run: bool) -> None:
    """Restore wrapped entries, and remove those that herkos added.

    Works on the file as it is now, so edits made since `register` stay.

    \b
    Example:
      herkos unregister --config ~/.cursor/mcp.json
    """
    from herkos.registration.unregistering import unregister

    sys.exit(0 if unregister(config, server, project, dry_run) else 1)
