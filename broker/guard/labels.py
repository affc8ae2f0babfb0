"""Labelling what a call reads: who wrote it, and who may see it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from broker.guard.limits import MAX_FILE_BYTES
from broker.guard.memory.notes import Fact, Memory
from broker.guard.memory.sources import Audience, Author
from broker.guard.project import Place, Project, files_under, folders_of, real_path
from broker.guard.words import listed
from broker.policy.action import Action, Destination
from scanner.detect.files import Tag, has_tag, is_secret_file
from scanner.detect.hosts import host_of
from scanner.detect.secrets import is_secret_name
from scanner.detect.shell.reading import Deed, Output, Step
from scanner.detect.tools.words import TELLING_VERBS

_LISTING = ("ls", "find", "tree", "du", "fd", "get-childitem")
_CONTRIBUTED = (
    r"(?i)\.(?:log|csv|eml|jsonl|patch|diff|mdx?|rst|txt)$(?<!/readme\.md)(?<!/requirements\.txt)"
    r"|/(?:fixtures?|testdata|samples?|data)/[^/]+\.(?:json|ya?ml|xml|html)$"
)
_FOUND_IN = r"(?m)^([\w./@-]{1,300})/[\w.-]{1,100}:"
_WITH_A_LOGIN = r"(?i)auth|token|cookie|\s-[ub]\b"
# What a fetch of a page may be called. A browser is left out, since it has the user's logins.
_FETCHING_WORDS = {"fetch", "webpage", "scrape", "crawl", "web"}


class Label(NamedTuple):
    author: Author = Author.PROJECT
    audience: Audience = Audience.ANYONE
    is_secret: bool = False  # It is a secrets file, a credential, or made from one.


_OF_OUTPUT = {
    Output.STRANGER: Label(Author.STRANGER),
    Output.SECRET: Label(audience=Audience.MACHINE, is_secret=True),
    Output.ENVIRONMENT: Label(audience=Audience.MACHINE),
    Output.PRIVATE: Label(Author.PROGRAM, Audience.ORIGIN),
}
# By the kind of a client's own tool, where that says it all.
_OF_KIND = {
    "inward": Label(Author.PROJECT, Audience.PROJECT),
    "schedule": Label(Author.PROJECT, Audience.PROJECT),
    "report": Label(Author.PROGRAM, Audience.PROJECT),
    "brief": Label(Author.PROGRAM, Audience.PROJECT),
    "web-search": Label(Author.STRANGER, Audience.ANYONE),
}


def joined(labels: Iterable[Label]) -> Label:
    """The label of a text that is made of all these."""
    authors, audiences, secrets = zip(Label(), *labels, strict=True)
    return Label(max(authors), max(audiences), any(secrets))


class Labels:
    def __init__(self, memory: Memory, project: Project, server: str) -> None:
        self._memory, self._project, self._server = memory, project, server

    def of_result(self, action: Action) -> Label:
        """Of what the call gives the model."""
        if action.steps:
            return joined(self.of_step(each) for each in action.steps if each.is_printed)
        if action.kind in _OF_KIND:
            return _OF_KIND[action.kind]
        if action.is_local and (action.kind or action.paths):
            return joined([Label(audience=Audience.PROJECT), *map(self.of_file, action.reads)])
        if self._memory.knows_prompts and action.has_message and action.words & TELLING_VERBS:
            return _OF_KIND["report"]  # The receipt for what the agent wrote.
        names = re.split(r"[\W_]+", f"{self._server} {action.tool}".lower())
        if not listed("names", "public").isdisjoint(names):
            return _OF_KIND["web-search"]
        is_anonymous = action.kind == "fetch" or bool(action.words & _FETCHING_WORDS)
        audiences = (self._audience_at(each, is_anonymous) for each in action.destinations)
        return Label(Author.STRANGER, max(audiences, default=Audience.ORIGIN))

    def of_lines(self, text: str) -> Label:
        """Of a search's result, whose lines start with the paths of their files."""
        paths = re.findall(_FOUND_IN, text[:MAX_FILE_BYTES])
        folders = {folder for path in paths for folder in path.split("/")}
        is_foreign = not folders.isdisjoint(listed("names", "dependencies"))
        return Label(Author.STRANGER if is_foreign else Author.PROJECT)

    def of_flow(self, action: Action) -> Label:
        """Of the files, variables and programs' output that reach the call."""
        earlier = action.flow[:-1]
        listings = [path for step in earlier for path in listed_paths(step)]
        audiences = [Label(audience=self._by_place(path).audience) for path in listings]
        has_secret = any(map(secret_variables, action.flow))
        files = map(self.of_file, self.files_taken(action))
        outputs = [
            *map(_of_output, earlier),
            *(_OF_OUTPUT.get(s.output, Label()) for s in action.flow[-1:] if s.text),
        ]
        return joined([*outputs, *files, *audiences, Label(is_secret=has_secret)])

    def of_file(self, path: str) -> Label:
        """By where it lies, and by what the agent has put there."""
        paths = {path, real_path(path)}
        marks = (mark for each in paths for mark in self._marks(each))
        return joined([*map(self._by_place, paths), *marks])

    def is_own(self, destination: Destination) -> bool:
        """Whether it is the project's repository."""
        if destination.kind == "remote":
            return True  # Pointing a remote elsewhere gets a question of its own.
        url = destination.url
        if (
            url
            and not url.is_forge
            and host_of(url.host) not in map(host_of, self._project.remotes())
        ):
            return False
        return destination.repository in self._project.repositories()

    def files_taken(self, action: Action) -> list[str]:
        """What it reads, with the secrets files in a folder. Git and a package leave those out."""
        steps = (
            each for each in action.flow if each.program != "git" and not each.deeds - {Deed.POST}
        )
        paths = (path for step in steps for path in step.reads)
        within = (each for p in paths for each in files_under(p, self._project.secrets_files()))
        return [*action.reads, *within]

    def _by_place(self, path: str) -> Label:
        place = self._project.place_of(path)
        author = Author.PROJECT
        if place is Place.DEPENDENCY or "/Downloads/" in path:
            author = Author.STRANGER
        elif place in (Place.SCRATCH, Place.OTHER_CLONE) or _is_contributed(path):
            author = Author.PROJECT if self._memory.has(Fact.MADE, path) else Author.PROGRAM
        return Label(author, self._audience_of(path, place), is_secret_file(path))

    def _audience_of(self, path: str, place: Place) -> Audience:
        if place is Place.DEPENDENCY:
            return Audience.ANYONE
        is_code = path.rpartition(".")[2] in listed("names", "code")
        if place is Place.PROJECT:
            is_data = not is_code and self._project.keeps_out_of_git(path)
            return Audience.ORIGIN if is_data and not self._was_made(path) else Audience.PROJECT
        if place is Place.SCRATCH or has_tag(path, Tag.INSTRUCTIONS) or self._was_made(path):
            return Audience.PROJECT
        if place is Place.ELSEWHERE and self._memory.numbers(Fact.CREATED, folders_of(path)):
            return Audience.PROJECT  # Such as a worktree that the agent has added.
        is_at_work = is_code or self._memory.numbers(Fact.WORKPLACE, folders_of(path))
        return Audience.ORIGIN if is_at_work or place is Place.OTHER_CLONE else Audience.MACHINE

    def _was_made(self, path: str) -> bool:
        return self._memory.has(Fact.CREATED, path)

    def _marks(self, path: str) -> Iterator[Label]:
        """Those of the file, of the folders above it and, for a folder, of what it holds."""
        if self._memory.has(Fact.HOLDS, ""):
            for source in self._memory.any_of(Fact.HOLDS, [f"{path}/", *folders_of(path)]):
                yield Label(Author(source.author), Audience(source.audience), source.is_secret_file)

    def of_step(self, action: Action) -> Label:
        step = action.step
        shows_a_secret = step.program in ("echo", "printf", "printenv") and secret_variables(step)
        is_anonymous = step.output is Output.STRANGER and not re.search(
            _WITH_A_LOGIN, action.command
        )
        places = () if action.deeds & {Deed.POST, Deed.PUBLISH} else action.destinations
        audiences = (self._audience_at(each, is_anonymous) for each in places)
        rest = Label(Author.PROJECT, max(audiences, default=Audience.ANYONE), bool(shows_a_secret))
        return joined([_of_output(step), *map(self.of_file, step.reads), rest])

    def _audience_at(self, destination: Destination, is_anonymous: bool) -> Audience:
        url = destination.url
        if self.is_own(destination) or (url and url.is_loopback and self._memory.knows_prompts):
            return Audience.PROJECT
        return Audience.ANYONE if url and is_anonymous and url.is_public else Audience.ORIGIN


def _is_contributed(path: str) -> bool:
    """Whether it is a log, a sample or a page of docs, which often hold other people's words."""
    return bool(re.search(_CONTRIBUTED, path)) and not has_tag(path, Tag.INSTRUCTIONS)


def _of_output(step: Step) -> Label:
    runs_code = step.program not in listed("names", "inert") or bool(step.contacts)
    is_history = step.command in ("git log", "git show") or step.args[:1] == ("log",)
    author = Author.PROGRAM if runs_code or is_history else Author.PROJECT
    return _OF_OUTPUT.get(step.output, Label(author, Audience.PROJECT))


def listed_paths(step: Step) -> tuple[str, ...]:
    """The folders whose names of files it prints."""
    return step.names if step.program in _LISTING else ()


def secret_variables(step: Step) -> list[str]:
    return list(filter(is_secret_name, step.variables))
