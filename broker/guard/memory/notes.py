"""What an agent has read: noting a result, and tracing a name or a text back to one."""

import re
import time
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from enum import Enum

from broker.guard.limits import CAUTION_SECONDS, MAX_CACHED, MAX_NAME_TEXT
from broker.guard.memory.fields import named_in
from broker.guard.memory.results import secret_pieces, telling_values
from broker.guard.memory.sources import Author, Source
from broker.guard.memory.store import Store
from broker.guard.words import names_in
from broker.policy.action import Action
from scanner.detect.addresses import (
    bare_hosts_in,
    emails_in,
    links_in,
    relative_links_in,
    repositories_in,
)
from scanner.detect.decoding import unescaped
from scanner.detect.injection.results import suspicion as find_suspicion
from scanner.detect.letters import letters_of
from scanner.detect.tools.words import WEB_NOUNS

DIGITS = b"0123456789"
NOT_DIGITS = bytes(byte for byte in range(256) if byte not in DIGITS)
_MAX_PLACE = _MAX_RECENT_FILES = 16
_INSTALLING = re.compile(r"(?:x(?<=npx|uvx|unx|dlx)| (?:install|add|get|i)) ([^\n`]{3,120})")

Value = str | bytes


class Fact(Enum):
    """What a fingerprint says of its value."""

    # Of a result.
    LINK = b"l"
    FIELD = b"f"
    AUTHOR = b"a"
    PAYEE = b"p"
    MENTION = b"m"  # An address in prose.
    WORD = b"t"  # Any name in a text that a stranger may have written.
    OFFERED = b"i"  # A name on a line that says to install or run a package.
    DECLARED = b"e"  # Any name in one of the project's manifests.
    VALUE = b"n"
    SECRET = b"s"
    PRIVATE = b"o"  # It has no value: the result is private, and the user did not ask for it.
    # Of what the agent did.
    VISITED = b"v"  # A call went there with no question.
    WRITTEN = b"w"  # An address that the agent wrote. No later field accounts for it.
    MADE = b"c"  # A file whose text it wrote, or the number of a pull request that it opened.
    CREATED = b"r"  # A file or folder that was not there before.
    OPENED = b"b"  # A server went to a page. The values are "" and whose page that is.
    WORKPLACE = b"k"  # Another folder in which it has used git.
    HOLDS = b"h"  # A path at which it put something with its source's labels.
    DOWNLOADED = b"d"  # A path at which it put code that the user did not choose.
    # Of the user.
    USERS = b"u"  # A name in a prompt.
    WISHED = b"g"  # A word with which a prompt may ask for a deed.
    QUESTIONED = b"q"  # A call that was asked about, or what a yes to its source would cover.
    ANSWERED = b"y"  # Such a call has run.


Facts = Mapping[Fact, Collection[Value]]


class Memory:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._recent: set[int] = set()
        # The paths and texts of the agent's last code that may reach outside. It is never stored.
        self.recent_code: deque[tuple[str, str]] = deque(maxlen=_MAX_RECENT_FILES)
        self.absent: deque[str] = deque(maxlen=64)  # Paths that calls in flight may create.

    @property
    def knows_prompts(self) -> bool:
        """Whether hooks tell it what the user says, and so also of the client's own tools."""
        return bool(self.store.summary.prompts)

    @property
    def suspect(self) -> Source | None:
        """The result that has raised the caution, which lasts an hour or until the user speaks."""
        number, prompts = self.store.summary.latest_suspect, self.store.summary.prompts
        if number is None or (prompts and prompts[-1] > number):
            return None
        source = self.store.source(number)
        return source if time.time() - source.time < CAUTION_SECONDS else None

    def note(self, source: Source, action: Action, text: str, facts: Facts) -> str:
        """Commit a result with more facts, and the agent's own words. Returns any suspicion."""
        # Agents read the same thing again and again, which need not fill the state.
        turn = self.store.summary.prompts[-1:] if source.author > Author.PROJECT else ()
        seen = hash((action.tool, action.everything, text, *turn))
        if seen in self._recent:
            self.store.append([])
            return ""
        plain = unescaped(text)
        squeezed = letters_of(plain)
        letters = squeezed.translate(None, DIGITS)
        suspicion = find_suspicion(plain, letters)
        pieces = secret_pieces(plain, is_stored=source.is_secret_file)
        windows, values = self._of_text(plain, squeezed, letters)
        found = {**facts, Fact.SECRET: pieces}
        if source.author > Author.PROJECT or suspicion:
            found[Fact.WORD] = names_in(plain)
        if source.author < Author.STRANGER:
            found[Fact.OFFERED] = names_in("\n".join(_INSTALLING.findall(plain)))
        found |= self._addresses(action, text, plain, bool(suspicion))
        if suspicion:
            found[Fact.VISITED] = ()
        place = action.place if len(action.place) <= _MAX_PLACE else ()
        source = source._replace(
            suspicion=suspicion,
            is_secret_file=bool(pieces) and source.is_secret_file,
            place=" ".join(sorted(map(self.label, place))),
            container=self.label(action.container),
            secret_sizes=sum({1 << len(piece) for piece in pieces}),
            windows_size=len(windows),
        )
        records = [(source, windows + values + self._of(found))]
        own_windows, own_facts = self._of_arguments(action)
        if own_windows or own_facts:
            own = source._replace(is_own=True, suspicion="", windows_size=len(own_windows))
            records.insert(0, (own, own_windows + own_facts))
        # A short answer whose fingerprints are those of an earlier one is left out too.
        new = {hash((source.tool, source.place, r[0].is_own, r[1], *turn)): r for r in records}
        self.store.append([r for key, r in new.items() if suspicion or key not in self._recent])
        if len(self._recent) >= MAX_CACHED:
            self._recent.clear()
        if not suspicion:
            self._recent.update(new, [seen])
        return suspicion

    def note_facts(self, source: Source, facts: Facts) -> None:
        self.store.append([(source._replace(windows_size=0), self._of(facts))])

    def has(self, fact: Fact, value: Value) -> bool:
        return bool(self.numbers(fact, [value]))

    def numbers(self, fact: Fact, values: Iterable[Value]) -> list[int]:
        """Those of the sources that have any of the values, in order of reading."""
        of = self.store.fingerprinter.of
        found = self.store.find([of(fact.value + _encoded(each)) for each in values], is_text=False)
        return sorted({number for numbers in found.values() for number in numbers})

    def any_of(self, fact: Fact, values: Iterable[Value]) -> list[Source]:
        return list(map(self.store.source, self.numbers(fact, values)))

    def sources(self, fact: Fact, value: Value) -> dict[int, Source]:
        """By their numbers, in order of reading."""
        return {number: self.store.source(number) for number in self.numbers(fact, [value])}

    def read_in(self, fact: Fact, value: Value) -> list[Source]:
        """None if the agent wrote it first: reading its own words back proves nothing."""
        found = self.any_of(fact, [value])
        return [source for source in found if not source.is_own and not found[0].is_own]

    def label_of_call(self, action: Action) -> str:
        return self.label(f"{action.tool}\n{action.everything}")

    def label(self, text: str) -> str:
        """How a source keeps the name of its place."""
        return text and self.store.fingerprinter.of(_encoded(text)).hex()

    def _of(self, facts: Facts) -> bytes:
        of_each = self.store.fingerprinter.of_each
        found = (of_each(fact.value, map(_encoded, each)) for fact, each in facts.items() if each)
        return b"".join(found)

    def _of_text(self, text: str, squeezed: bytes, letters: bytes) -> tuple[bytes, bytes]:
        """Its windows and its facts."""
        fingerprinter = self.store.fingerprinter
        windows = fingerprinter.sampled(letters)
        if len(squeezed) - len(letters) <= 3:
            return windows, b""
        windows += fingerprinter.sampled(squeezed.translate(None, NOT_DIGITS))
        return windows, fingerprinter.of_each(Fact.VALUE.value, telling_values(text))

    def _addresses(self, action: Action, text: str, plain: str, is_suspect: bool) -> Facts:
        page = next((each.url for each in action.destinations if each.url), None)
        links = links_in(plain)
        # A page or a file is all prose: whoever wrote it chose what looks like a field.
        is_prose = page or action.paths or action.kind or action.words & {*WEB_NOUNS, "snapshot"}
        named = named_in(text, has_fields=not is_prose)
        if action.is_local:  # The project's own files say where it is hosted.
            named.in_fields.update(repositories_in(plain[:MAX_NAME_TEXT]))
        named.in_prose.update(links.values())
        if is_suspect or re.search(r" dot |\[\.\]|[(\[]dot", plain[:MAX_NAME_TEXT]):
            named.in_prose.update(map(str.lower, bare_hosts_in(plain[:MAX_NAME_TEXT])))
        return {
            Fact.LINK: [*links, *(relative_links_in(plain, page) if page else ())],
            Fact.FIELD: named.in_fields,
            Fact.AUTHOR: named.as_authors,
            Fact.PAYEE: named.as_payees,
            Fact.MENTION: named.in_prose,
        }

    def _of_arguments(self, action: Action) -> tuple[bytes, bytes]:
        """Of what the agent wrote, which a later result may only be repeating."""
        pages = {each.url.page for each in action.destinations if each.url}
        links = self._of({Fact.LINK: pages.union(links_in(action.everything))})
        if not action.effect.acts or (action.steps and not (action.writes or action.deeds)):
            return b"", links
        text = "\n".join(action.texts)
        squeezed = letters_of(text)
        windows, values = self._of_text(text, squeezed, squeezed.translate(None, DIGITS))
        named = {each.value for each in action.destinations if not each.url}
        named.update(map(str.lower, emails_in(text)))
        return windows, links + values + self._of({Fact.WRITTEN: named})


def _encoded(value: Value) -> bytes:
    return value if isinstance(value, bytes) else value.encode("utf-8", "replace")
