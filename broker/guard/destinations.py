"""Whether the work so far accounts for a destination."""

from collections.abc import Collection

from broker.guard.addresses import Url
from broker.guard.calls import Destination
from broker.guard.memory import Fact, Memory
from broker.guard.store import Source


_FORGES = ("github.com", "raw.githubusercontent.com", "gitlab.com", "bitbucket.org", "codeberg.org")


class Destinations:
    def __init__(self, memory: Memory, server: str, public_hosts: Collection[str]) -> None:
        self._memory, self._server, self._public_hosts = memory, server, public_hosts

    def is_link(self, url: Url) -> bool:
        """A result gave this very address, so the agent has put nothing into it."""
        sources = self._memory.read_in(Fact.LINK, url.page).values()
        return any(not source.suspicion for source in sources)

    def is_known_host(self, url: Url) -> bool:
        is_ordinary = url.is_loopback or url.host in self._public_hosts or url.host in _FORGES
        return is_ordinary or bool(self._memory.sources(Fact.VISITED, url.host))

    def is_accounted_for(self, destination: Destination) -> bool:
        memory, (kind, value, url) = self._memory, destination
        if url:
            return self._may_compose(url) or self.is_link(url)
        mentions = memory.sources(Fact.MENTION, value)
        # Planted text names the address that it wants. A result that does so cannot vouch for it.
        fact = Fact.PAYEE if kind == "account" else Fact.FIELD
        fields = [
            source
            for number, source in memory.read_in(fact, value).items()
            if not source.suspicion and (kind == "name" or number not in mentions)
        ]
        if kind == "account":
            return any(source.server == self._server for source in fields)
        if fields or memory.sources(Fact.VISITED, value):
            return True
        authors = memory.read_in(Fact.AUTHOR, value).values()
        if kind == "name":  # One that no result names came from the user.
            return not mentions or any(not source.suspicion for source in authors)
        return not mentions and any(not source.suspicion for source in authors)

    def _may_compose(self, url: Url) -> bool:
        """Whether the agent may make up such an address, which can say whatever it likes."""
        if self._memory.suspect or not url.is_plain:
            return False
        if self._memory.store.has_secret_file and url.host not in self._public_hosts:
            return url.is_loopback and not url.query
        return self.is_known_host(url)

    def origin(self, destination: Destination) -> Source | None:
        """The result that named it: a suspicious one if there is one, or else the first."""
        facts = [(Fact.LINK, destination.url.page)] if destination.url else []
        facts += [(fact, destination.value) for fact in (Fact.MENTION, Fact.AUTHOR, Fact.FIELD)]
        sources = [each for fact in facts for each in self._memory.read_in(*fact).values()]
        return min(sources, key=lambda source: not source.suspicion, default=None)
