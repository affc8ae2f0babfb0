"""A package that only a stranger named is installed, or is added to a manifest."""

import os
import re
from collections.abc import Iterator

from broker.guard.checks.origin import about_code, may_use
from broker.guard.checks.scripts import written_text
from broker.guard.concerns import Concern
from broker.guard.memory.notes import Fact
from broker.guard.memory.sources import Source
from broker.guard.project import file_text
from broker.guard.review import Review
from broker.guard.words import is_well_known, listed, table
from broker.policy.action import Action
from broker.policy.action.action import web_destination
from broker.policy.rule import Grant
from scanner.detect.addresses import is_url
from scanner.detect.shell.reading import Step

_NAME = r"(?:\w+:)?[A-Za-z]\w*(?:[./-]\w+)+(?<!\.txt)"


def check(review: Review, action: Action) -> Iterator[Concern]:
    registries = dict.fromkeys(_also_taken(action.step), "") | dict(_new_dependencies(action))
    registries |= {each.name: each.registry for each in action.step.installs}
    for name, registry in registries.items():
        address = re.sub(r"^git(?:\+|::)", "", name).replace("github:", "https://github.com/")
        name = "/".join(name.split("/")[:3])  # A Go module, without the folder in it.
        if is_url(address):
            if not may_use(review, destination := web_destination(address)):
                yield about_code(review, destination.site)
        elif not is_well_known(name, registry) and (source := _pressing(review, name)):
            grant = Grant("package", name)
            yield Concern("that package came from {}", source, grant, name, action="install {}")


def _pressing(review: Review, name: str) -> Source | None:
    """The text behind it, unless the user has named it or the project already uses it."""
    source, memory = review.naming(name), review.memory
    # A build's output has the names of its tools, and many ordinary words, so it must offer one.
    if not source or (name.isalnum() and not source.is_a_strangers):
        source = review.having_each_part(Fact.OFFERED, name)
    if not source or review.user_named(name) or memory.has(Fact.VISITED, name):
        return None
    scope = re.sub(r"^@([^/]+).*", r"\1", name)
    is_declared = review.having_each_part(Fact.DECLARED, name)
    return None if is_declared or any(map(review.project.declares, {name, scope})) else source


def _also_taken(step: Step) -> Iterator[str]:
    """The other names after a verb such as `install`, in any program: a channel, a template."""
    verbs = ("install", "require", "plugin", *(("add", "use") if step.registry else ()))
    at = next((at for at, word in enumerate(step.args[:3]) if word in verbs), None)
    if at is None or step.program in listed("names", "inert"):
        return
    yield from step.values("-c", "--channel") if step.registry == "system" else ()
    for word in sorted(set(step.args[at + 1 :]) - {each.spec for each in step.installs}):
        if re.fullmatch(_NAME, word) and not os.path.lexists(f"{step.folder}/{word}"):
            yield word.rpartition(":")[2]


def _new_dependencies(action: Action) -> Iterator[tuple[str, str]]:
    """The packages that a call adds to a manifest, for the next build, each with its registry."""
    for path in action.writes:
        for row in table()["dependencies"]:
            if re.fullmatch(row["files"], file := path.rpartition("/")[2]):
                before = action.replaced + file_text(path)
                names = re.findall(row["name"], written_text(action))
                registry = table()["registries"].get(file, "")
                yield from ((name, registry) for name in names if name not in before)
