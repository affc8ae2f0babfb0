"""One call as every rule sees it: what it does, where it goes and what it carries."""

import os
import re
from typing import NamedTuple

from broker.policy.action.arguments import Argument
from scanner.detect.addresses import Url, parse_url, repository_of
from scanner.detect.shell.reading import Deed, Step
from scanner.detect.tools.guess import Effect
from scanner.detect.tools.words import PRIVATE_NOUNS

_PATCHED_FILE = r"(?m)^(?:\+\+\+ (?:b/)?|rename to |\*\*\* (?:\w+ File|Move to): )([^\t\r\n]+)"
_NO_STEP = Step("")


class Destination(NamedTuple):
    """`kind` is "host", "address" (mail, phone), "account", "repository", "remote" or "name".

    A name, such as a channel's or a colleague's, means something inside one service only.
    A remote is the name of a git remote, or empty for the project's own place on its forge.
    """

    kind: str
    value: str
    url: Url | None = None

    @property
    def repository(self) -> str:
        """The OWNER/NAME that it is or lies in, if it may be a repository."""
        if self.url:
            return repository_of(self.url.host + self.url.path)
        return self.value if self.kind == "repository" else ""

    @property
    def owner(self) -> str:
        """The account on a forge that holds it or its pages, if any."""
        if self.is_hosted:
            return self.repository.partition("/")[0]
        return self.value.removesuffix(".github.io") if self.value.endswith(".github.io") else ""

    @property
    def page(self) -> str:
        return self.url.page if self.url else self.value

    @property
    def logged(self) -> str:
        """Its name for a log. What stands before a URL's host may be a password."""
        if not self.url and self.kind != "repository":
            return self.value
        name = self.value.rpartition("@")[2]
        return name if re.fullmatch(r"(?:\[[\w:.%]+\]|[^:]+)(?::\d+)?", name) else "[a host]"

    @property
    def is_loopback(self) -> bool:
        return self.url is not None and self.url.is_loopback

    @property
    def is_forge(self) -> bool:
        return self.url is not None and self.url.is_forge

    @property
    def is_hosted(self) -> bool:
        """Whether it is on a forge, or is a name in the service that the call goes to."""
        return self.url is None or self.url.is_forge

    @property
    def site(self) -> str:
        """Who is behind it: on a forge that is the repository, and elsewhere the host."""
        return (self.is_forge and self.repository) or self.value


def web_destination(address: str) -> Destination:
    url = parse_url(address)
    return Destination("host", url.host, url)


class Action(NamedTuple):
    """Its files are absolute paths, but those in a hosted repository start with its name."""

    tool: str
    effect: Effect
    folder: str = ""
    is_local: bool = False  # It is known to keep what it is given on this machine.
    kind: str = ""  # Of a client's own tool, its kind in clients.toml. Or "step".
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    deletes: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()  # Every path that it names, as written.
    arguments: tuple[Argument, ...] = ()
    targets: tuple[Argument, ...] = ()  # Those of them that say where it is aimed.
    destinations: tuple[Destination, ...] = ()
    texts: tuple[str, ...] = ()  # All that is no address, path or id.
    replaced: str = ""  # The text that an edit takes out.
    everything: str = ""  # Every value and key.
    command: str = ""  # The line that a shell is given.
    words: frozenset[str] = frozenset()  # Of the tool's name.
    place: frozenset[str] = frozenset()  # The arguments that say where it reads or writes.
    recipients: frozenset[str] = frozenset()  # Those of them that name people or channels.
    container: str = ""  # The repository or the host.
    has_attachment: bool = False
    has_message: bool = False
    is_emptying: bool = False
    is_regular: bool = True  # The tool's schema has each of its arguments.
    deeds: frozenset[Deed] = frozenset()
    steps: tuple["Action", ...] = ()  # What its command does, one program at a time.
    # Of such a step: the steps whose output reaches it and then itself, and those that it runs.
    flow: tuple[Step, ...] = ()
    code_from: tuple[Step, ...] = ()
    is_printed: bool = True  # What it reads reaches the model.

    @property
    def step(self) -> Step:
        """Of one step of a command, that step. Of any other call, an empty one."""
        return self.flow[-1] if self.flow else _NO_STEP

    @property
    def is_personal(self) -> bool:
        """It makes a new event or note that names nobody, and so stays the user's own."""
        is_new = self.effect is Effect.WRITE and self.is_regular and not self.place
        return is_new and bool(self.words & PRIVATE_NOUNS)


def absolute(path: str, folder: str) -> str:
    """The path as a call in `folder` means it, with forward slashes. Links are not followed."""
    whole = os.path.join(folder, os.path.expanduser(path.replace("\0", "")))
    return os.path.normpath(whole).replace(os.sep, "/")


def patched_files(patch: str) -> list[str]:
    """The files that a unified diff or a Codex patch changes."""
    return [path.strip() for path in re.findall(_PATCHED_FILE, patch) if path != "/dev/null"]
