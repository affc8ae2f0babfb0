"""What wrapping may switch off or break in the client, for `register` to say."""

import shutil
from collections.abc import Iterator, Sequence

from herkos.configs import Config, clients
from herkos.configs.wraps import program_name
from herkos.registration.local import wrap_words
from herkos.registration.paths import PROGRAM, launcher_for
from herkos.registration.plan import Job
from herkos.registration.remote import has_credentials


def cautions(config: Config, jobs: Sequence[Job]) -> Iterator[str]:
    if jobs:
        yield from _about_config(config)
    for job in jobs:
        yield from (f"{job.server.name}: {text}" for text in _about_entry(config, job))


def _about_config(config: Config) -> Iterator[str]:
    client, launcher = config.client, launcher_for(config)[0]
    if client.command_rules:
        yield f"{client.name} now sees herkos as the command; update any {client.command_rules}"
    if config.project and not shutil.which(PROGRAM):
        yield f"{config.path} is shared, so it names herkos with no path; put herkos on PATH"
    if "/.cache/" in launcher or "/Caches/" in launcher:
        yield f"{launcher} is in a cache; install herkos with pipx or `uv tool` and register again"


def _about_entry(config: Config, job: Job) -> Iterator[str]:
    server, settings = job.server, job.settings
    program = program_name("".join(server.command[:1])).removesuffix(".cmd")
    if server.client is clients.GOOSE and program in ("npx", "uvx"):
        yield f"Goose no longer runs its malware check, which needs {program} as the command"
    if server.entry.value.get("sandboxEnabled"):
        yield "VS Code's sandbox confines herkos too; let it write to the log folder"
    if settings.url and not (job.discovery or has_credentials(settings)):
        yield "it was not contacted, and will fail if it needs OAuth; `herkos doctor` tells"
    flags = wrap_words(launcher_for(config, server), settings)
    if config.client.splits_args and any(" " in word for word in flags):
        yield f"{config.client.name} may split a path or a flag of the wrap at its space"
    if settings.observe:
        yield "--observe denies nothing; drop it later with --unset observe"
    if server.brokered and settings == server.settings and not job.discovery:
        yield "its flags are as they were; --unset allow-tool lists and pins its tools again"
