"""Giving a client the context server, and its other servers the gate: for `register` and `init`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from herkos.clients.audit_input import wrap_settings
from herkos.clients.configs.launch import launch_line
from herkos.clients.configs.reader import Config
from herkos.clients.configs.server import Server
from herkos.settings.check import starts_context
from herkos.settings.context_names import PROJECT_INDEX, SERVER_NAME, TOOLS, project_here
from herkos.settings.presets import preset_name
from herkos.settings.schema import Settings
from herkos.text import advise, say, shell_command
from herkos.wraps.entries import open_configs
from herkos.wraps.paths import usual_launcher
from herkos.wraps.register.apply import carry_out
from herkos.wraps.register.flags import with_own_folders
from herkos.wraps.register.plan import Job, WrapPlan, WrapRequest, make_plan, open_for, plan_wraps
from herkos.wraps.register.report import Advise

# The presets of servers that work on this machine's files, and so must be sent code freely.
_LOCAL = ("filesystem", "git", "desktop-commander", "serena")


def plan_context(path: str, request: WrapRequest) -> WrapPlan:
    """The entry is a wrap like any other. It hands on the flags that `context` also has."""
    given = request.given._replace(name=request.given.name or SERVER_NAME, command=("herkos",))
    config = open_for(path, request._replace(given=given))
    given = with_own_folders(config, given, given)
    paths = {"--index": given.index or PROJECT_INDEX, "--root": given.root}
    if given.index or not (config.project or given.repository):
        paths = {flag: value and _in_full(value) for flag, value in paths.items()}
    shared = {
        **paths,
        "--agent": given.agent,
        "--receipts": given.receipts and _in_full(given.receipts),
        "--key": given.key and _in_full(given.key),
    }
    pairs = [*shared.items(), *(("--repository", _in_full(one)) for one in given.repository)]
    words = (word for flag, value in pairs if value for word in (flag, value))
    command = (*usual_launcher(config), "context", *words)
    tools = given.allow_tool or TOOLS
    given = given._replace(index=None, root=None, repository=(), command=command, allow_tool=tools)
    plan = make_plan(path, request._replace(given=given))
    for job in plan.live:
        job.notes += _what_is_left(plan.config, job)
    return plan


def _what_is_left(config: Config, job: Job) -> Iterator[str]:
    """The context server limits nothing by itself, which a user could take it to do."""
    wraps = (wrap_settings(one) for one in config.servers if not starts_context(one.command))
    others = list(filter(None, wraps))
    register = ["herkos", "register", "--config", config.path]
    if not any(one.live_spans for one in others):
        where = [] if config.project else ["--repository", os.getcwd()]
        gate = shell_command([*register, "--server", "NAME", "--live-spans", *where])
        yield f"no server here is limited to the code that it shows; `{gate}` limits one"
    if any(one.is_guarded for one in others) and not job.in_force.is_guarded:
        guard = shell_command([*register, "--server", job.server.name, "--protect"])
        yield f"the guard of the other servers does not see what it shows; run `{guard}`"


def set_up_projects(paths: Sequence[str], conclude: Advise) -> bool:
    """Gate the servers that this project has, in its configs or the user's. Returns success."""
    here = os.path.realpath(project_here() or os.getcwd())
    is_a_project = here not in (os.path.realpath(os.path.expanduser("~")), os.path.dirname(here))
    outcomes = []
    for config in open_configs(paths, remembered=False).configs:
        if config.project:
            outcomes.append(_set_up_own_config(config, conclude))
        elif is_a_project and any(_serves(server, here) for server in config.servers):
            outcomes.append(_set_up_users_config(config, here, conclude))
    if not outcomes:
        cause = "this project has no servers to gate" if is_a_project else f"{here} is no project"
        advise(f"live spans were not set up: {cause}; run this in a project that has MCP servers")
    return bool(outcomes) and all(outcomes)


def _set_up_own_config(config: Config, conclude: Advise) -> bool:
    # A relative path is respelled for each entry, so that it holds in any clone.
    index = _index_in(str(config.project))
    with suppress(ValueError):  # On Windows, no relative path leads to another drive.
        index = os.path.relpath(index)
    is_gated = _gate(config, config.servers, Settings(index=index, live_spans=True), conclude)
    if any(starts_context(server.command) for server in config.servers):
        return is_gated
    return _add_context(config, config.servers, WrapRequest(), conclude) and is_gated


def _set_up_users_config(config: Config, project: str, conclude: Advise) -> bool:
    """Its servers start in every project, so each keeps a list of those that were set up."""
    from index.storage.build import build

    servers = [server for server in config.servers if _serves(server, project)]
    given = Settings(repository=(project,))
    is_gated = _gate(config, servers, given._replace(live_spans=True), conclude)
    build(project, _index_in(project))  # By which `context` knows the project.
    if any(starts_context(server.command) for server in servers):
        conclude("Servers that start outside any project guard the one that was set up first.")
        return is_gated
    is_for_all = any(server.scope == "user" for server in servers)
    request = WrapRequest(given, project=None if is_for_all else servers[0].scope)
    return _add_context(config, servers, request, conclude) and is_gated


def _serves(server: Server, project: str) -> bool:
    return server.scope == "user" or os.path.realpath(server.scope) == project


def _gate(config: Config, servers: Sequence[Server], given: Settings, conclude: Advise) -> bool:
    plan = plan_wraps(config, WrapRequest(given))
    due = (job for job in plan.jobs if job.server in servers and not job.skipped)
    plan.jobs = [job for job in due if _takes_the_gate(job.server)]
    for job in plan.jobs if given.repository else ():
        if job.settings.index and _in_full(job.settings.index) != _index_in(given.repository[0]):
            job.failure = (
                f"it guards {job.settings.index} alone; `register --unset index` ends that"
            )
        job.notes.append(f"only the code of {given.repository[0]} that `context` shows may leave")
    return not plan.jobs or carry_out(plan, dry_run=False, conclude=conclude)


def _index_in(project: str) -> str:
    return os.path.normpath(os.path.join(project, PROJECT_INDEX))


def _add_context(
    config: Config, others: Sequence[Server], request: WrapRequest, conclude: Advise
) -> bool:
    # The guard of the other servers must know that the agent has read what `context` shows.
    protect = any(wrap and wrap.is_guarded for wrap in map(wrap_settings, others))
    plan = plan_context(config.path, request._replace(protect=protect))
    return carry_out(plan, dry_run=False, conclude=conclude)


def _takes_the_gate(server: Server) -> bool:
    if not server.brokered:
        say(f"{server.name} has no content gate, since it is not wrapped")
    elif server.command and preset_name(launch_line(server)) in _LOCAL:
        say(f"{server.name} has no content gate, since it works on local files")
    else:
        return not starts_context(server.command)
    return False


def _in_full(path: str) -> str:
    return path if "$" in path else os.path.abspath(os.path.expanduser(path))
