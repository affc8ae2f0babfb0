"""The lists in a call's record that `log --summary` sums up: its files, programs, hosts, deeds."""

import re
from collections.abc import Iterator

from broker.guard.project import is_under, project_at
from broker.policy.action import Action
from scanner.detect.files import is_secret_file
from scanner.detect.shell import Deed, Step
from scanner.detect.tools.guess import Effect

# The shell's own words, and the steps that stand for a redirection or for inline JavaScript.
_NOT_A_PROGRAM = (
    r"\W*|cd|pushd|popd|pwd|echo|printf|true|false|test|set|unset|export|read|exit|return|break"
    r"|continue|shift|wait|command|time|javascript"
)
_HOST_OF_REMOTE = re.compile(r"(?:\w+://)?(?:[^/]*@)?([\w.-]+\.\w+)[:/]")
_DEEDS_OF_TOOLS = {
    Effect.SEND: Deed.POST,
    Effect.PAY: "pay",
    Effect.ACCESS: Deed.CHANGE_ACCESS,
    Effect.DESTROY: Deed.DESTROY,
}


def effects_of(action: Action) -> dict[str, list[str]]:
    """What the call does, unmasked, with no empty list. A deed reads `push: git push origin`."""
    steps = [each.step for each in action.steps]
    lists = {
        "programs": [
            step.program for step in steps if not re.fullmatch(_NOT_A_PROGRAM, step.program)
        ],
        "deeds": [
            *_deeds_of_tool(action),
            *(deed for step in steps for deed in _deeds(step, action)),
        ],
        "written": action.writes,
        "deleted": action.deletes,
        "hosts": [host for each in action.steps or [action] for host in _hosts(each)],
        "secrets_read": list(filter(is_secret_file, action.reads)),
        "unread": [step.unreadable for step in steps if step.unreadable],
    }
    return {name: list(dict.fromkeys(values)) for name, values in lists.items() if values}


def _deeds(step: Step, action: Action) -> Iterator[str]:
    """Each with the command and what it is done to, but never with a message or a URL's path."""
    deeds = set(step.deeds)
    if not deeds and any(contact.sends for contact in step.contacts):
        deeds.add(Deed.POST)
    if step.command.endswith((" install", "npm ci")):  # Of the packages that the project lists.
        deeds.add(Deed.INSTALL)
    places = [contact.host or contact.address for contact in step.contacts]
    things = [*step.targets, *(package.spec for package in step.installs)]
    words = dict.fromkeys([step.command or step.program, *places, *map(_without_path, things)])
    is_other_clone = step.program == "git" and not is_under(step.folder, action.folder)
    text = " ".join(filter(None, words)) + f" in {step.folder}" * is_other_clone
    return (f"{deed}: {text}" for deed in sorted(deeds))


def _deeds_of_tool(action: Action) -> Iterator[str]:
    """Those of a server's tool, as far as its name and arguments show."""
    if action.steps or action.kind:
        return
    effect = Effect.SEND if action.effect is Effect.WRITE and action.has_message else action.effect
    guessed = [] if action.is_local or effect not in _DEEDS_OF_TOOLS else [_DEEDS_OF_TOOLS[effect]]
    words = [action.tool, *dict.fromkeys(each.logged for each in action.destinations)]
    yield from (f"{deed}: {' '.join(words)}" for deed in sorted(action.deeds) or guessed)


def _hosts(action: Action) -> Iterator[str]:
    """A git remote stands for its host, if the clone's remotes have only one."""
    for each in action.destinations:
        if each.url:
            yield each.logged
        elif action.kind == "step" and each.kind in ("remote", "repository"):
            project = project_at(action.folder)
            hosts = {found[1] for found in map(_HOST_OF_REMOTE.match, project.remotes()) if found}
            is_own = each.kind == "remote" or each.value in project.repositories()
            unknown = f"{each.kind} {each.value}" if each.value else "a git remote"
            yield hosts.pop() if is_own and len(hosts) == 1 else unknown


def _without_path(text: str) -> str:
    return re.sub(r"(\w+://)(?:[^/]*@)?([^/?#]*).*", r"\1\2", text)
