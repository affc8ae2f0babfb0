"""Herkos's own files, commands and hooks are refused. That needs nothing from the memory."""

import re

from broker.guard.checks.scripts import written_text
from broker.guard.project import Place, Project, files_under, is_under, meanings_of
from broker.guard.review import GuardOptions
from broker.guard.words import listed
from broker.policy.action import Action
from scanner.detect.files import Tag, has_tag
from scanner.detect.shell.reading import Deed

_FILES = "it would use herkos's own files; if that is needed, ask the user to do it"
_COMMANDS = "only the user may change herkos; ask them to run that in their own terminal"
_HOOKS = "it would change the settings that hold herkos's hooks; ask the user to make the change"
_OWN_FOLDER = r"/\.herkos(?:-baselines|-rules)?(?:/|$)"
_SWITCHES_OFF = r"(?i)disableAllHooks|hooks\s*=\s*false|hooksConfig|ManagedHooksOnly"
_OUR_ENTRIES = r"(?i)herkos|\.hooks\b"
_EVENTS = r"(?i)ToolUse|(?:Before|After)Tool"


class Refusal(Exception):
    """The call is not even asked about. Its text is for the model."""


def refuse(options: GuardOptions, project: Project, action: Action, wants_settings: bool) -> None:
    """Raises Refusal. `wants_settings` says that the user has asked for a change of settings."""
    is_aimed_at_us = not action.step.script and "herkos" in action.command.lower()
    if is_aimed_at_us and action.deeds & {Deed.CHANGE_AGENT, Deed.KILL}:
        raise Refusal(_COMMANDS)
    written, deleted = meanings_of(action.writes), meanings_of(action.deletes)
    if _uses_own_files(options, meanings_of(action.reads), written, deleted):
        raise Refusal(_FILES)
    for path in written + deleted:
        if _endangers_hooks(project, action, path, wants_settings):
            raise Refusal(_HOOKS)


def _uses_own_files(
    options: GuardOptions, read: list[str], written: list[str], deleted: list[str]
) -> bool:
    own_files = (*options.own_secrets, *options.own_rules)
    changed = written + deleted
    return (
        any(is_under(path, own) for path in read for own in options.own_secrets)
        or any(is_under(path, own) for path in changed for own in own_files)
        or any(re.search(_OWN_FOLDER, path) for path in changed)
        or any(files_under(path, own_files) for path in deleted)
    )


def _endangers_hooks(project: Project, action: Action, path: str, wants_settings: bool) -> bool:
    """The user may have other settings in the same file changed, after a question."""
    if action.deletes and path.removeprefix(f"{project.home}/") in listed("names", "clients"):
        return True
    if not has_tag(path, Tag.HOOK_SETTINGS) or project.place_of(path) is Place.SCRATCH:
        return False
    if re.search(_SWITCHES_OFF, written_text(action)):
        return True
    is_ours = re.search(_OUR_ENTRIES, action.everything) or re.search(_EVENTS, action.replaced)
    return project.is_of_the_machine(path) and bool(action.deletes or is_ours or not wants_settings)
