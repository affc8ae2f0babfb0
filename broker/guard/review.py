"""What every check may ask while a call is reviewed: what the user wants, and who else spoke."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from broker.guard.labels import Labels
from broker.guard.limits import EXPOSED_RESULTS
from broker.guard.memory.notes import Fact, Memory, Value
from broker.guard.memory.sources import Author, Source
from broker.guard.project import Project, folders_of, is_under
from broker.guard.words import listed, names_in
from broker.policy.action import Destination
from broker.policy.rule import Grant, SessionInfo
from scanner.detect.addresses import Url, main_site

_MAX_COMPARED = 80
_MOST = 0.6  # The share of a text's words that makes it a repeat of another.


class GuardOptions(NamedTuple):
    server: str
    launch: str  # The name with its command or URL, as two servers may have one name.
    is_strict: bool
    allowed_destinations: Collection[str] = ()  # Globs.
    own_secrets: Collection[str] = ()  # Herkos's key, logs and state: not even to be read.
    own_rules: Collection[str] = ()  # Its files that are not to be changed.
    is_context_server: bool = False
    has_live_spans: bool = False  # The user lets what the `context` server shows go to this one.
    names_targets: bool = False  # It guards a client's own tools, whose targets the log has too.


class Review:
    def __init__(
        self,
        options: GuardOptions,
        memory: Memory,
        project: Project,
        session: SessionInfo,
    ) -> None:
        self.options, self.memory, self.project = options, memory, project
        self.labels = Labels(memory, project, options.server)
        self.is_granted, self._is_managed = session.is_granted, session.is_managed
        self._summary = memory.store.summary
        self._late_from = max(self._summary.prompts[:-1], default=0)

    @cached_property
    def launch(self) -> str:
        return self.memory.label(self.options.launch)

    @cached_property
    def exposure(self) -> Source | None:
        """The stranger's text that the agent has lately read. Without hooks, any result may be."""
        summary = self._summary
        lately = summary.latest_stranger if summary.since_stranger < EXPOSED_RESULTS else None
        number = lately if self.memory.knows_prompts else summary.latest
        if number is None or not self.is_late(number):
            return self.memory.suspect
        return self.memory.suspect or self.memory.store.source(number)

    @property
    def cause(self) -> Source | None:
        """The likeliest place of planted text."""
        latest = self._summary.latest
        return self.exposure or (None if latest is None else self.memory.store.source(latest))

    def user_said(self, words: Iterable[str], fact: Fact = Fact.USERS) -> bool:
        """Whether one of the words is in the user's last few prompts."""
        prompts = self._summary.prompts
        return bool(prompts) and max(self.memory.numbers(fact, words), default=-1) >= prompts[0]

    def user_wishes(self, words: Iterable[str]) -> bool:
        """Whether the user has lately used one of the words to ask for something."""
        return self.user_said(words, Fact.WISHED)

    def user_named(self, name: str) -> bool:
        """Whether the user has ever named it, or else each of its parts."""
        return self.memory.has(Fact.USERS, name) or bool(self.having_each_part(Fact.USERS, name))

    def user_named_file(self, path: str) -> bool:
        """By its path, by a folder that holds it, or by a name that is no ordinary word."""
        wide = (self.project.home, self.project.root)
        folders = [each for each in folders_of(path) if not any(is_under(w, each) for w in wide)]
        name = posixpath.basename(path).lower()
        names = [path.removeprefix(f"{self.project.root}/").lower(), name]
        telling = [each for each in names if re.search("[./_-]", each)]
        inner = [each for each in folders_of(names[0]) if "/" in each and not each.startswith("/")]
        return bool(self.memory.numbers(Fact.USERS, [*folders, *telling, *inner]))

    def user_chose(self, destination: Destination, verb: str) -> bool:
        """Whether the user named this host, repository or address, and asked for such a deed."""
        return self.user_named_site(destination) and self.user_wishes(listed("verbs", verb))

    def user_named_site(self, destination: Destination) -> bool:
        names = {destination.site, main_site(destination.site)}
        return self.memory.knows_prompts and bool(self.memory.numbers(Fact.USERS, names))

    def naming(self, name: str, *, is_late: bool = False) -> Source | None:
        """The last text, neither the user's nor the project's, that has each part of the name."""
        return self.having_each_part(Fact.WORD, name, self._late_from if is_late else 0)

    def stranger_naming(self, name: str) -> Source | None:
        """The late text of a stranger that has the name. What a program lists does not count."""
        source = self.naming(name, is_late=True)
        return source if source and source.is_a_strangers else None

    def having_each_part(self, fact: Fact, name: str, since: int = 0) -> Source | None:
        """If each part of the name is such a fact, the least trusted source of the longest."""
        found = [self.memory.numbers(fact, [part]) for part in sorted(names_in(name), key=len)]
        if not found or any(max(numbers, default=-1) < since for numbers in found):
            return None
        sources = [self.memory.store.source(each) for each in found[-1][::-1] if each >= since]
        return max(sources, key=lambda each: (bool(each.suspicion), each.author))

    def pressing(self, words: Iterable[str]) -> Source | None:
        """The last text of a stranger that lately had one of the words."""
        return next((each for each, _ in self._counts(words) if each.is_a_strangers), None)

    def dictating(self, command: str) -> Source | None:
        """The late text, neither the user's nor the project's, that has all its words."""
        words = names_in(command.replace(self.project.root, "").replace(self.project.home, ""))
        return self.repeating(words, share=1) if len(words) > 1 else None

    def repeating(self, words: Collection[bytes], share: float = _MOST) -> Source | None:
        """The late text, neither the user's nor the project's, that has most of the words."""
        some = sorted(words)[:_MAX_COMPARED]
        return next((it for it, count in self._counts(some) if count >= share * len(some)), None)

    def sharing(self, words: Iterable[str], others: Iterable[str]) -> Iterator[Source]:
        """The late texts with one of `words`, and most of `others` or, if a stranger's, two."""
        telling = {each for each in others if len(each) > 2}
        with_one, most = dict(self._counts(words)), max(2, min(4, _MOST * len(telling)))
        for source, count in self._counts(telling):
            if source in with_one and count >= (2 if source.is_a_strangers else most):
                yield source

    def _counts(self, words: Iterable[Value]) -> list[tuple[Source, int]]:
        """How many of the words each late text has, from the last text back."""
        counts = Counter(n for word in words for n in self.memory.numbers(Fact.WORD, [word]))
        late = sorted(filter(self.is_late, counts), reverse=True)
        return [(self.memory.store.source(number), counts[number]) for number in late]

    def linking(self, url: Url) -> list[Source]:
        """The results that gave this very page."""
        return self.memory.read_in(Fact.LINK, url.page)

    def exposure_from(self, host: str) -> Source | None:
        """The stranger's text that the agent has lately read, if it is from this host."""
        is_from_there = self.exposure and self.exposure.container == self.memory.label(host)
        return self.exposure if is_from_there else None

    def may_be_a_strangers(self, source: Source) -> bool:
        """Without hooks, any result may be."""
        return source.author == Author.STRANGER or not self.memory.knows_prompts

    def is_familiar(self, url: Url) -> bool:
        return url.is_loopback or url.is_forge or self.memory.has(Fact.VISITED, url.host)

    def is_late(self, number: int) -> bool:
        """Whether that source came after the user's last prompt but one."""
        return number >= self._late_from

    def name_of(self, destination: Destination) -> str:
        """What an approval calls it. The project's own repository has one name by any route."""
        if self.labels.is_own(destination):
            return min(self.project.repositories(), default=destination.site or "origin")
        return destination.site

    def is_approved(self, destination: Destination) -> bool:
        """Whether the user lets calls that carry nothing private go there."""
        value = destination.site
        # A glob such as *.example.com must not match `evil.test\.example.com`.
        is_odd = destination.url and any(mark in destination.value for mark in "\\@% \t\r\n")
        names = {value, destination.value, value.rpartition(":")[0] or value, f"www.{value}"}
        globs = () if is_odd else self.options.allowed_destinations
        if any(fnmatchcase(name, glob.lower()) for glob in globs for name in names):
            return True
        grants = (Grant("destination", value), Grant("text", value))
        return any(map(self.is_granted, grants)) or self.had_yes(f"destination {value}")

    def had_yes(self, cover: str) -> bool:
        """Whether the user has said yes to a question that covers this."""
        questions = {} if self._is_managed else self.memory.sources(Fact.QUESTIONED, cover)
        return any(
            answer > number
            for number, question in questions.items()
            for answer in self.memory.numbers(Fact.ANSWERED, [question.place])
        )
