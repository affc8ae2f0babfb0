"""Where a text came from: who wrote it, and who may see it."""

from enum import IntEnum
from typing import NamedTuple

_RECENT_PROMPTS = 3


class Author(IntEnum):
    """Who wrote a text, from the most trusted to the least."""

    USER = 0
    PROJECT = 1
    PROGRAM = 2  # What a build or a test prints, which may repeat a stranger's words.
    STRANGER = 3


class Audience(IntEnum):
    """Who may see a text, from the widest to the narrowest."""

    ANYONE = 0
    PROJECT = 1
    ORIGIN = 2  # Those who can see the place where it was read: a mailbox, another repository.
    MACHINE = 3  # The user's own documents and data.


class Source(NamedTuple):
    """A result or a prompt or, if `is_own`, what the agent wrote or was asked about.

    It is stored as a list, so a new field goes last and has a default.
    """

    server: str
    tool: str
    session: str
    seq: int | None
    time: int
    is_own: bool = False
    suspicion: str = ""
    is_secret_file: bool = False
    place: str = ""  # Fingerprints in hex, with spaces between.
    container: str = ""
    secret_sizes: int = 0  # A bit for each length that a piece of a secret has.
    is_shown_code: bool = False  # From the `context` server.
    launch: str = ""  # A fingerprint of the server's launch line.
    # Its fingerprints start with this many bytes of windows, and facts follow. None if they mix.
    windows_size: int | None = None
    author: int = Author.STRANGER
    audience: int = Audience.ORIGIN
    command: str = ""  # The known command that printed it, such as "gh issue view".
    target: str = ""  # What a client read, by name: a host, repository, file or unwrapped server.

    @property
    def is_foreign(self) -> bool:
        """Whether a stranger may have written it."""
        return self.author > Author.PROJECT or bool(self.suspicion)

    @property
    def is_a_strangers(self) -> bool:
        """Whether a stranger surely had a hand in it."""
        return self.author == Author.STRANGER or bool(self.suspicion)

    @property
    def is_a_list_of_pages(self) -> bool:
        """Whether a search engine gave it."""
        return "search" in self.tool.lower() and not self.container


class Summary:
    """What all the sources add up to. Sources are given by their numbers."""

    def __init__(self) -> None:
        self.latest: int | None = None  # The last result.
        self.latest_suspect: int | None = None
        self.latest_stranger: int | None = None
        self.since_stranger = 0  # How many results have come since.
        self.prompts: list[int] = []  # The user's last few.
        self.secret_sizes = 0
        self.has_secret_file = False
        self.narrowest = int(Audience.ANYONE)
        self.has_forgotten = False  # The oldest text was given up.

    def take(self, number: int, source: Source) -> None:
        self.secret_sizes |= source.secret_sizes
        if source.is_own:
            return
        if source.author == Author.USER:
            self.prompts = [*self.prompts, number][-_RECENT_PROMPTS:]
        else:
            self.latest = number
            self.latest_suspect = number if source.suspicion else self.latest_suspect
            self.since_stranger += 1
            if source.author == Author.STRANGER:
                self.latest_stranger, self.since_stranger = number, 0
            self.has_secret_file |= source.is_secret_file
            self.narrowest = max(self.narrowest, source.audience)
