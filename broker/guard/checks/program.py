"""A program whose deeds the guard does not know is run at a stranger's wish."""

import os
import re
from collections.abc import Iterator
from itertools import filterfalse

from broker.guard.checks.private import is_personal
from broker.guard.concerns import ASKED_FOR, Concern
from broker.guard.labels import secret_variables
from broker.guard.memory.notes import Fact
from broker.guard.memory.sources import Source
from broker.guard.review import Review
from broker.guard.words import listed, words_in
from broker.policy.action import Action, Effect
from broker.policy.rule import Grant
from scanner.detect.shell.reading import Deed, Step
from scanner.detect.tools.guess import effect_of_verbs
from scanner.detect.tools.words import split_name

_HARMLESS = r"--(?:help|version|dry-run(?:=client)?)"
_MAX_WORDS = 12
# An account, a package or a key: it has a digit or several parts, and is no option or file.
_TELLING = r"(?i)(?<![\w./~-])[a-z\d]\w*(?:[./-]\w+)+|\b(?=\w*\d)(?=\w*[a-z])\w{5,}"


def check(review: Review, action: Action) -> Iterator[Concern]:
    step = action.step
    is_known = step.program in listed("names", "inert") or action.deeds - {Deed.INSTALL}
    is_a_command = step.runs or (step.args and re.fullmatch(r"[\w+-]+", step.program))
    is_harmless = re.search("test|jest|spec", step.command) or any(
        re.fullmatch(_HARMLESS, each) for each in step.args
    )
    if is_known or is_harmless or not is_a_command:
        return
    name = " ".join((step.runs and step.targets) or map(os.path.basename, step.runs))
    name = name or step.program
    if source := _wanting_a_deed(review, action, name) or _bringing_it_in(review, step):
        yield Concern(ASKED_FOR, source, Grant("program", name), name, action="run {}")


def usage_of(step: Step) -> str:
    """The program with its subcommand, as the memory keeps it."""
    subcommand = filter(str.isalpha, step.args[:1] if step.command else ())
    return " ".join(["program", step.program, *subcommand])


def _wanting_a_deed(review: Review, action: Action, name: str) -> Source | None:
    """The text that asks for it, if its words are those of a grave deed."""
    step = action.step
    operands = [each for each in step.args[:_MAX_WORDS] if not re.search(r"[\s/(|]", each)]
    calls = re.findall(r"\.(delete|drop)\w*\(", step.text) if step.contacts + step.mentions else []
    words = set(split_name(" ".join([name, *calls, *([] if step.installs else operands)])))
    if words & listed("verbs", "building") and step.args[:1] != ("release",):
        words -= listed("verbs", "profile")
    if step.program == "dotnet" or "local" in words:  # These publish to a folder.
        words.discard("publish")
    grave = words & listed("verbs", "grave")
    telling = grave | (words & listed("verbs", "doubtful"))
    if not telling or review.user_wishes(telling):
        return None
    source = review.pressing(grave) or review.dictating(action.command)
    if source or (not grave and review.memory.has(Fact.VISITED, usage_of(step))):
        return source
    is_known = step.command or name in listed("names", "everyday")
    naming = None if is_known else review.stranger_naming(name)
    return naming or next(review.sharing(telling, words | words_in(action.command)), None)


def _bringing_it_in(review: Review, step: Step) -> Source | None:
    """The stranger's text behind the first use of a program that is no everyday tool."""
    is_everyday = step.program in listed("names", "packages") | listed("names", "everyday")
    if is_everyday or step.runs or step.installs or step.contacts or step.writes:
        return None
    if review.exposure and any(is_personal(review, path) for path in step.names):
        return review.exposure
    if secret_variables(step) and (source := review.pressing(listed("private", "secret"))):
        return source
    subcommands = (
        each for each in step.args[:3] if re.fullmatch(r"[a-zA-Z]+(?:-[a-zA-Z]+)*", each)
    )
    verbs = split_name(" ".join(subcommands))
    if effect_of_verbs(verbs) is Effect.READ or _is_familiar(review, step):
        return None
    given = [each for each in step.args[:_MAX_WORDS] if " " not in each or each == step.text]
    line = " ".join(given)[:1000].replace(review.project.home, "~")
    offers = (_offering(review, name, step) for name in re.findall(_TELLING, line))
    if source := next(filter(None, offers), None):
        return source
    if not listed("verbs", "everyday").isdisjoint(verbs):
        return None
    found = (word for word in words_in(line) - listed("verbs", "common") if len(word) > 3)
    words = set(filterfalse(review.user_named, found))
    sources = review.sharing(words, {step.program, *words})
    return next((each for each in sources if each.is_a_strangers), None)


def _is_familiar(review: Review, step: Step) -> bool:
    """Whether it has run before or, if it has no row, the user or the project names it."""
    memory, program = review.memory, step.program
    return memory.has(Fact.VISITED, usage_of(step)) or (
        not step.command
        and (
            program in review.project.names()
            or review.user_named(program)
            or memory.has(Fact.DECLARED, program)
            or review.project.declares(program)
        )
    )


def _offering(review: Review, name: str, step: Step) -> Source | None:
    """A stranger's text with the name, or a program's with the subcommand and an OWNER/NAME."""
    if review.user_named(name) or os.path.lexists(f"{step.folder}/{name}"):
        return None
    verb = next(filter(str.isalpha, step.args), step.program)
    is_a_repository = re.fullmatch(r"[\w-]+/[\w-]+", name)
    return review.stranger_naming(name) or (is_a_repository and review.dictating(f"{verb} {name}"))
