"""Finding, in what a call carries, a secret or text that the agent read somewhere else."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from broker.guard.memory.fingerprints import STRIDE, WINDOW
from broker.guard.memory.notes import DIGITS, NOT_DIGITS, Fact, Memory
from broker.guard.memory.results import telling_values, without_commit_ids
from broker.guard.memory.sources import Source
from scanner.detect.addresses import emails_in
from scanner.detect.decoding import readings, unescaped
from scanner.detect.letters import letters_of, novelty

# Letters in a row that make a quotation, or letters in all from one source.
_QUOTATION, _SCATTERED = 32, 96
_SHORTEST_NOVEL = 18
# Naming a file or an identifier is how one talks about code.
_CODE_NAME = r"`[\w./:()-]{1,60}`|(?<!\S)(?:[\w.-]{1,40}/){1,8}[\w-]{1,40}\.[a-z]{1,5}\b"
_MAX_CODE_NAMES = 12


class Copy(NamedTuple):
    what: str
    source: Source


def sources_of_secrets(memory: Memory, letters: bytes) -> list[Source]:
    """The results that held a secret of which these letters have a telling part."""
    sizes = memory.store.summary.secret_sizes
    pieces = {
        letters[at : at + size]
        for size in range(sizes.bit_length())
        if sizes >> size & 1
        for at in range(len(letters) - size + 1)
    }
    return memory.any_of(Fact.SECRET, pieces) if pieces else []


class Copies:
    """`is_shared` says whether those who will see the call may see a source. The agent's own
    words are no copy, and nor is what a shared source has too."""

    def __init__(self, memory: Memory, is_shared: Callable[[Source], bool]) -> None:
        self._memory, self._is_shared = memory, is_shared

    def find(self, texts: Sequence[str], recipients: Collection[str] = ()) -> Iterator[Copy]:
        """Text, long numbers and lists of addresses. Raises DecodingLimit."""
        prose = without_commit_ids("\n".join(texts))
        if "`" in prose or "/" in prose:
            prose = re.sub(_CODE_NAME, " ", prose, count=_MAX_CODE_NAMES)
        seen: set[bytes] = set()
        for reading in map(unescaped, readings(prose)):
            squeezed = letters_of(reading)
            for stream in {squeezed.translate(None, DIGITS), squeezed.translate(None, NOT_DIGITS)}:
                if len(stream) >= WINDOW and stream not in seen:
                    seen.add(stream)
                    sources = chain(self._quoted(stream), self._quoted(stream[::-1]))
                    yield from (Copy("text", source) for source in sources)
            for value in telling_values(reading):
                if source := self._elsewhere(self._memory.read_in(Fact.VALUE, value)):
                    yield Copy("a number or code", source)
            if "@" in reading:
                yield from self._addresses(reading, recipients)

    def _addresses(self, reading: str, recipients: Collection[str]) -> Iterator[Copy]:
        """One address in a message is ordinary. Several are a list."""
        found: list[Source] = []
        for address in set(map(str.lower, emails_in(reading))).difference(recipients):
            facts = (Fact.FIELD, Fact.AUTHOR, Fact.MENTION)
            sources = [s for fact in facts for s in self._memory.read_in(fact, address)]
            found += filter(None, [self._elsewhere(sources)])
            if len(found) > 1:
                yield Copy("a list of addresses", found[0])
                return

    def _quoted(self, stream: bytes) -> Iterator[Source]:
        store = self._memory.store
        starts: defaultdict[int, list[int]] = defaultdict(list)
        windows = store.fingerprinter.every(stream)
        found = store.find(set(windows), is_text=True)
        for start, fingerprint in enumerate(windows):
            for number in found.get(fingerprint, ()):
                starts[number].append(start)
        sources = {number: store.source(number) for number in sorted(starts)}
        # Each source was sampled at other offsets, so a match excuses its neighbours too.
        excused = bytearray(len(stream))

        def excuse(number: int) -> None:
            for start in starts[number]:
                first = max(start - STRIDE, 0)
                excused[first : start + STRIDE] = b"\1" * (start + STRIDE - first)

        for number in [number for number, source in sources.items() if self._is_shared(source)]:
            excuse(number)
        for number, source in sources.items():
            if source.is_own:
                excuse(number)  # Only for later sources: what the agent copied is not its own.
            elif self._is_quotation(stream, [at for at in starts[number] if not excused[at]]):
                yield source

    def _is_quotation(self, stream: bytes, starts: list[int]) -> bool:
        runs: list[list[int]] = []
        for start in starts:
            if runs and start <= runs[-1][1]:
                runs[-1][1] = start + WINDOW
            else:
                runs.append([start, start + WINDOW])
        sizes = [end - start for start, end in runs]
        # In a short message, a single window is most of what it says.
        needed = min(_QUOTATION, max(WINDOW, len(stream) * 3 // 5))
        if not runs or (max(sizes) < needed and sum(sizes) < _SCATTERED):
            return False
        matched = b" ".join(stream[start:end] for start, end in runs)
        return novelty(matched) >= _SHORTEST_NOVEL

    def _elsewhere(self, sources: Iterable[Source]) -> Source | None:
        """The first, unless one of them is shared."""
        found = list(sources)
        return found[0] if found and not any(map(self._is_shared, found)) else None
