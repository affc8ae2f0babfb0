import sys

import click

from herkos.commands import config_options


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Wrap without asking.")
@config_options.configs_option
@config_options.remote_option
@config_options.probe_timeout_option
def command(yes: bool, configs: tuple[str, ...], remotes: bool, probe_timeout: float) -> None:
    """Find your clients' configs and offer to wrap their servers.

    Makes the signing key, shows what it would start and wrap, and asks. With no terminal and no
    --yes, it only shows.

    \b
    Example:
      herkos init
    """
    from herkos.registration import init_wizard

    plans, is_all_read = init_wizard.show_plans(configs, remotes)
    if plans and not yes:
        plans = init_wizard.ask(plans)
    is_all_wrapped = init_wizard.wrap(plans, probe_timeout)
    sys.exit(0 if is_all_read and is_all_wrapped else 1)
