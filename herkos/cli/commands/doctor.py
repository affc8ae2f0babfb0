import json
import sys

import click

from herkos.cli.config_options import configs_option, probe_timeout_option
from herkos.cli.options import json_option
from herkos.text import say_all


@click.command()
@click.option("--fix", is_flag=True, help="First mend moved launchers, hooks and loose keys.")
@configs_option
@probe_timeout_option
@json_option
def command(fix: bool, configs: tuple[str, ...], probe_timeout: float, as_json: bool) -> None:
    """Try each hook and wrapped server, and report what is wrong.

    Looks in every config that herkos has wrapped. Also checks the key's permissions and whether
    this machine can run --isolate. Exits with 1 if it finds a problem.

    \b
    Example:
      herkos doctor --config .mcp.json
      herkos doctor --fix
    """
    from herkos.setup.doctor import diagnose
    from herkos.setup.doctor_output import doctor_lines

    facts = diagnose(configs, probe_timeout, fix)
    if as_json:
        print(json.dumps(facts, indent=2))
    else:
        say_all(doctor_lines(facts))
    sys.exit(0 if facts["ok"] else 1)
