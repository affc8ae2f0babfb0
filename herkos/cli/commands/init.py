import sys
from typing import Any

import click

from herkos.cli import config_options


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Go ahead without asking.")
@click.option(
    "--protect/--no-protect",
    default=True,
    help="Add the guard and the other recommended protections [yes].",
)
@click.option(
    "--hooks/--no-hooks",
    default=True,
    help="Hook each client's own tools [yes, unless --config is given].",
)
@click.option(
    "--live-spans",
    is_flag=True,
    help="In this project, add `herkos context`, and let only the code that it shows leave.",
)
@config_options.configs_option
@config_options.remote_option
@config_options.login_option
@config_options.probe_timeout_option
def command(**flags: Any) -> None:
    """Hook your clients' own tools, and wrap their servers.

    Makes the signing key, shows what it would hook, start and wrap, and asks. With no terminal
    and no --yes, it only shows. With --yes, remote servers are wrapped only under --remote
    or --login. `herkos unregister --all` undoes it.

    \b
    Example:
      herkos init
    """
    from herkos.setup.init import InitOptions, initialise

    sys.exit(0 if initialise(InitOptions(**flags, can_ask=config_options.can_ask())) else 1)
