import json
import os

import click

from herkos.commands.options import json_option, key_option
from herkos.text import advise, say


@click.command()
@key_option
@json_option
def command(key: str, as_json: bool) -> None:
    """Create the signing key if need be, and print its public half.

    `serve` creates the key on first use too. The output holds no secret, and a file with it
    serves as --pubkey.

    \b
    Example:
      herkos keygen > me.pub
    """
    from receipts.format.keys import load_or_create

    public = load_or_create(key).public_hex
    if as_json:
        print(json.dumps({"key": key, "public": public}))
    else:
        say(f"key ready at {key}")
        say(f"public: {public}")
    if os.stat(key).st_mode & 0o077:
        advise(f"herkos: other users have access to {key}; give it mode 600")
