"""The command group: lazy loading, help by task, and failures turned into exit codes."""

import importlib.util
import io
import sys

import click

from herkos import __version__

# Each command is the function `command` in herkos/commands/<name>.py.
TASKS = {
    "Protect your clients": ["init", "register", "unregister", "status", "doctor"],
    "Decide what passes": ["allow", "deny", "review", "approve"],
    "Sign in to remote servers": ["login", "logout"],
    "Run the broker": ["serve", "keygen"],
    "See what happened": ["log", "report", "verify", "receipt", "prune"],
    "Collect a team's logs": ["ship", "export"],
    "Audit configs": ["scan"],
    "Choose the code that may leave": ["index", "select", "context"],
}
TASKS = {
    task: [name for name in names if importlib.util.find_spec(f"herkos.commands.{name}")]
    for task, names in TASKS.items()
}


class TaskGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in TASKS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in self.list_commands(ctx) else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for task, names in TASKS.items():
            with formatter.section(task):
                rows = [(f"{name:10}", _load(name).get_short_help_str(66)) for name in names]
                formatter.write_dl(rows)


def _load(name: str) -> click.Command:
    command: click.Command = importlib.import_module(f"herkos.commands.{name}").command
    return command


@click.group(cls=TaskGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="herkos %(version)s")
def cli() -> None:
    """Stand between a coding agent and MCP servers that you did not write.

    \b
    Example:
      herkos init
    """


def run(arguments: list[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    cli.main(_from_go_spelling(arguments), prog_name="herkos")


def _from_go_spelling(arguments: list[str]) -> list[str]:
    """Accept the Go original's `herkos help` and its one-dash flags, such as `-config`."""
    if arguments[:1] == ["help"]:
        return [*arguments[1:2], "--help"]
    command = cli.get_command(click.Context(cli), arguments[0]) if arguments else None
    if command is None:
        return arguments
    long_flags = {"--help", *(flag for param in command.params for flag in param.opts)}
    end = arguments.index("--") if "--" in arguments else len(arguments)
    respelled = [
        "-" + word if "-" + word.partition("=")[0] in long_flags else word
        for word in arguments[:end]
    ]
    return respelled + arguments[end:]
