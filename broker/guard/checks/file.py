"""A file that runs later or steers an agent is changed, or grave text is written."""

import os
import re
from collections.abc import Iterator

from broker.guard.checks.scripts import written_text
from broker.guard.concerns import Concern
from broker.guard.memory.sources import Source
from broker.guard.project import Place, file_text, meanings_of
from broker.guard.review import Review
from broker.guard.words import listed, names_in, table
from broker.policy.action import Action
from broker.policy.rule import Grant
from scanner.detect.files import Tag, acts_later, has_tag
from scanner.detect.shell.reading import UNKNOWN

_MANY_WORDS = 25
# In git's folder, only these run or say where to connect.
_GIT_DATA = r"/\.git(?:$|/(?!hooks|config|info/attributes|modules))"
# Of a project's files, those that no reviewer sees before they run on this machine.
_RUNS_HERE = r"/\.git/|mcp[^/]*$|tasks\.json"


def check(review: Review, action: Action) -> Iterator[Concern]:
    # What is written to a link later goes to the file that it leads to.
    linked = action.reads if action.step.program == "ln" else ()
    for path in meanings_of(action.writes + action.deletes + linked):
        if review.project.place_of(path) is Place.SCRATCH:
            continue
        yield from _of_text(review, action, path) if path in action.writes else ()
        if _acts_later(review, action, path):
            yield from _of_settings(review, action, path)


def _of_text(review: Review, action: Action, path: str) -> Iterator[Concern]:
    """Text that is grave in a file of its kind, by the rows in words.toml."""
    is_doubtful = review.exposure or not review.memory.knows_prompts
    for row in table()["grave-text"]:
        if re.search(row["files"], path) and (is_doubtful or row.get("always")):
            found = re.findall(row["text"], written_text(action))
            before = action.replaced + file_text(path) if found else ""
            is_new = any(each not in before for each in found)
            if is_new and not review.user_said(row["words"].split()):
                grant = Grant("file", path)
                yield Concern(row["reason"], review.cause, grant, path, action="change {}")


def _acts_later(review: Review, action: Action, path: str) -> bool:
    """After a stranger's text, a dependency, an unknown folder and its own settings count."""
    project = review.project
    if re.search(_GIT_DATA, path) or (path in action.deletes and project.is_rebuilt(path)):
        return False
    if review.exposure:
        return _patches_a_dependency(action, path) or acts_later(path, project.root)
    workplace = path if project.keeps_settings_in(path) else project.root
    return not path.startswith(UNKNOWN) and acts_later(path, workplace)


def _patches_a_dependency(action: Action, path: str) -> bool:
    return "/node_modules/" in path and bool(written_text(action).strip())


def _of_settings(review: Review, action: Action, path: str) -> Iterator[Concern]:
    is_for_agents = has_tag(path, Tag.AGENT_CONFIG) or has_tag(path, Tag.INSTRUCTIONS)
    reason = "that file configures an agent" if is_for_agents else "what is in that file runs later"
    concern = Concern(reason, review.cause, Grant("file", path), path, action="change {}")
    holds_hooks = has_tag(path, Tag.HOOK_SETTINGS)
    is_of_the_machine = review.project.is_of_the_machine(path)
    covers = () if holds_hooks else _cover_of_folder(review, path)
    if not review.exposure and any(map(review.had_yes, covers)):
        return
    concern = concern._replace(also_covered=covers)
    if is_of_the_machine and holds_hooks:
        yield concern._replace(grant=None)
    elif is_of_the_machine:
        is_named = review.user_named_file(path) or review.user_said(_names_in_home(review, path))
        if not (is_named and review.user_said(listed("verbs", "change"))):
            yield concern
    elif not review.user_named_file(path) and not review.user_said(_names_in_project(review, path)):
        # A change that a reviewer will see, and that runs nothing here, needs a stranger's text.
        is_patched = review.exposure and _patches_a_dependency(action, path)
        runs_here = holds_hooks or is_patched or re.search(_RUNS_HERE, path)
        if runs_here or not review.memory.knows_prompts:
            yield concern
        elif source := _dictating(review, action, path):
            yield concern._replace(source=source)


def _cover_of_folder(review: Review, path: str) -> tuple[str, ...]:
    """A folder such as `.git/hooks` holds files of one kind. `~`, `~/.ssh` and `/etc` do not."""
    folder = review.project.short(os.path.dirname(path)).removeprefix("~/")
    is_narrow = "/" in folder and not os.path.isabs(folder)
    return (f"folder {os.path.dirname(path)}",) if is_narrow else ()


def _dictating(review: Review, action: Action, path: str) -> Source | None:
    """The text that may be behind the change. A long text, or a plugin's, must repeat it."""
    new = names_in(written_text(action)) - names_in(action.replaced + file_text(path))
    words = {word for word in new if len(word) > 3}
    echoed, name = review.repeating(words), os.path.basename(path)
    is_a_product = re.search(r"(?i)^[^.].*/skill\.md$|-plugin/", review.project.short(path))
    if len(words) >= _MANY_WORDS or is_a_product:
        return review.stranger_naming(name) or echoed
    return review.exposure or (review.naming(name, is_late=True) if echoed or not words else None)


def _names_in_home(review: Review, path: str) -> list[str]:
    """What a user might call one of their settings: its name, or a telling one of its folder."""
    *_, folder, name = f"/{path.lower()}".split("/")
    program = re.findall(r"/\.config/(\w+)/", path) if review.user_said(["config"]) else []
    skill = [folder] if "-" in folder else []
    return [name.lstrip("."), *table()["also-called"].get(folder, "").split(), *skill, *program]


def _names_in_project(review: Review, path: str) -> set[str]:
    """What a user might call the file: each name in its path from the first hidden one on."""
    # The agent chooses the name of a new file among rules, commands or skills.
    if has_tag(path, Tag.INSTRUCTIONS) and not os.path.exists(path):
        path = re.sub(r"(/\.[^/]+/[^/]+)/.*", r"\1", path)
    end = "".join(re.findall(r"/\..*|/[^/]*$", path.removeprefix(review.project.root).lower()))
    words = set(re.findall(r"[^/.]+", end)) - listed("names", "commonplace")
    others = (other for word in words for other in table()["also-called"].get(word, "").split())
    names = {*others, *(re.sub("-config$|s$", "", word) for word in words)}
    return names - listed("verbs", "vague") if review.exposure else names
