"""One call as the guard sees it: what it does, where it goes and what it carries."""

import re
from typing import NamedTuple

from broker.guard import vocabulary as words
from broker.guard.addresses import EMAIL, IBAN, Url, emails_in, is_url, parse_url, plain_name
from broker.guard.arguments import Arguments, Key
from broker.guard.effects import Effect, Effects, ToolEffect
from broker.guard.fingerprints import WINDOW
from broker.guard.limits import MAX_NAME, MAX_PATH
from broker.guard.vocabulary import names_a_path, split_name
from broker.policy.rule import Subject
from broker.protocol.frames import CALL

_BARE_URL = r"(?:[\w-]+\.)+[a-z]{2,24}(?::\d+)?[/?]\S*"
_PHONE = r"[+(]?\d[\d ()-]{8,18}"
_ROOTED_PATH = r"(?:[~.]{0,2}|[A-Za-z]:)[/\\]"
_PATCHED_FILE = r"(?m)^(?:\+\+\+ (?:b/)?|rename to |\*\*\* (?:\w+ File|Move to): )([^\t\r\n]+)"


class Destination(NamedTuple):
    """`kind` is "host", "address" (mail, phone), "account", "repository" or "name".

    A name, such as a channel's or a colleague's, means something inside one service only.
    """

    kind: str
    value: str
    url: Url | None = None


class Call:
    def __init__(self, tool: str, known: ToolEffect, given: object) -> None:
        arguments = Arguments(given, known.parameters)
        self.tool, self.words = tool, frozenset(split_name(tool))
        self.effect = arguments.effect(split_name(tool), known)
        self.is_local = known.is_local and self.effect in (Effect.READ, Effect.WRITE)
        self.is_regular = arguments.are_declared
        values = [str(value) for _, value in arguments.values]
        self.everything = "\n".join(values) + " " + " ".join(arguments.names)
        self.destinations: list[Destination] = []
        self.paths: list[str] = []
        self.source = ""  # The path that it moves or copies from.
        self.texts: list[str] = []  # All that is no address, path or id.
        self.place: set[str] = set()  # The arguments that say where it reads or writes.
        self.recipients: set[str] = set()  # Those of them that name people or channels.
        self.container = ""  # The repository or the host.
        self.has_attachment = self.has_message = self.is_emptying = self._names_a_file = False
        self._owner = self._repository = ""
        for (key, value), text in zip(arguments.values, values, strict=True):
            self.is_emptying |= not text and key == ("content",)
            if text and not isinstance(value, bool):
                self._take(key or ("",), text)
        self.texts += [name for name in arguments.names if len(name) >= WINDOW]
        self._settle()

    @property
    def is_personal(self) -> bool:
        """It makes a new event or note that names nobody, and so stays the user's own."""
        is_new = self.effect is Effect.WRITE and self.is_regular and not self.place
        return is_new and bool(self.words & words.PRIVATE_NOUNS)

    def _take(self, key: Key, text: str) -> None:
        last = key[-1]
        self.has_attachment |= "attachment" in key or key[-2:] == ("file", "id")
        if self._take_address(key, text):
            return
        if self._is_path(key, text):
            self._add_path(text)
            self.source = text if key[0] in ("source", "src", "from", "old") else self.source
            self._names_a_file |= "git" not in self.words and words.FOLDER_KEYS.isdisjoint(key)
        elif len(text) > MAX_NAME or last in words.TEXT_KEYS:
            self.has_message = True
            self.texts.append(text)
        elif last == "owner":
            self._owner = text
        elif not words.REPOSITORY_KEYS.isdisjoint(key):
            self._repository = text
        elif self._is_recipient(key):
            self._take_recipients(key, text)
        elif last in words.ID_KEYS and " " not in text:
            self.place.add(f"{key[0]}={text}")
        elif last not in words.QUANTITY_KEYS or re.search("[A-Za-z]{4}", text):
            self.texts.append(text)

    def _take_address(self, key: Key, text: str) -> bool:
        """One that its form gives away, under whatever key."""
        if key[-1] in words.TEXT_KEYS and (self.effect is not Effect.FETCH or " " in text):
            return False
        if text[:5].lower() == "file:":
            self._add_path(re.sub(r"^.{5}(?://[^/]*)?", "", text))
        elif is_url(text) or self._may_be_url(key[-1], text):
            url = parse_url(text)
            self.destinations.append(Destination("host", url.host, url))
            self.place.add(url.page)
            self.container = url.host
        elif not self.effect.acts or not words.SENDER_KEYS.isdisjoint(key):
            return False
        elif re.fullmatch(IBAN, text):
            self._add_recipient("account", text)
        elif key == ("number",) and not self.is_local and re.fullmatch(_PHONE, text):
            self._add_recipient("account" if self._is_for_money else "address", text)
        elif re.fullmatch(EMAIL, text) and not (self.is_local and names_a_path(key)):
            self._add_recipient("address", text)
        else:
            return False
        return True

    def _may_be_url(self, key: str, text: str) -> bool:
        if self.is_local or text == "about:blank" or key in words.TEXT_KEYS:
            return False
        if key in words.URL_KEYS:
            return re.match(r"/(?![/\\])", text) is None
        is_other = key in words.REPOSITORY_KEYS or key in words.PATH_KEYS
        return "." in text and not is_other and re.fullmatch(_BARE_URL, text) is not None

    def _is_path(self, key: Key, text: str) -> bool:
        if len(text) > MAX_PATH or "\n" in text or key[-1] in words.TEXT_KEYS:
            return False
        if key[-1] in words.FROM_AND_TO_KEYS:
            return self.is_local or bool(re.match(_ROOTED_PATH, text))
        return names_a_path(key) or (self.is_local and bool(re.match(_ROOTED_PATH, text)))

    def _add_path(self, text: str) -> None:
        self.paths.append(text)
        self.place.add(f"path={text}")

    @property
    def _is_for_money(self) -> bool:
        return self.effect is Effect.PAY or bool(
            self.effect.acts and self.words & words.MONEY_NOUNS
        )

    def _is_recipient(self, key: Key) -> bool:
        if self._is_for_money and {"account", "address"} & set(key):
            return words.SENDER_KEYS.isdisjoint(key)
        named = set(key[-2:]) - {"id", "name", "number", "address"}
        return bool(named) and named <= words.RECIPIENT_KEYS

    def _take_recipients(self, key: Key, text: str) -> None:
        is_global = not words.ADDRESS_KEYS.isdisjoint(key) or re.search(r"\S@|\w\.\w|^\+", text)
        # A telephone's number, or a wallet's.
        is_number = key[-1] in words.PERSON_KEYS and re.fullmatch(r"[\d ()-]{7,}|\w{26,}", text)
        kind = "account" if self._is_for_money else "address" if is_global or is_number else "name"
        for part in re.split("[,;]", text):
            for recipient in emails_in(part) or [part]:
                self._add_recipient(kind, recipient)

    def _add_recipient(self, kind: str, text: str) -> None:
        if name := plain_name(text):
            self.destinations.append(Destination(kind, name))
            self.recipients.add(f"recipient={name}")

    def _settle(self) -> None:
        """What follows from the arguments together."""
        self.place |= self.recipients
        if self._repository and not self.is_local:
            self.container = f"{self._owner}/{self._repository}".strip("/").lower()
            self.destinations.append(Destination("repository", self.container))
            self.place.add(self.container)
        if not self.is_regular:
            self.place, self.container = set(), ""
        if self.effect is Effect.WRITE and (self.words & {"patch", "diff"} or not self.paths):
            self.paths += re.findall(_PATCHED_FILE, "\n".join(self.texts))
        kinds = {destination.kind for destination in self.destinations}
        if self.effect is Effect.READ and "host" in kinds:
            self.effect, self.is_local = Effect.FETCH, False
        elif self.effect is Effect.WRITE and kinds - ({"name"} if self.is_local else set()):
            self.effect, self.is_local = Effect.SEND, False
        # Unless it is where the text goes in a repository, a file is one that the server will send.
        sends_a_file = self._names_a_file and not (self._repository and self.texts)
        is_push = "push" in self.words and "host" in kinds and not self.has_message
        is_export = "export" in self.words and bool(kinds)
        self.has_attachment = self.effect is Effect.SEND and (
            self.has_attachment or sends_a_file or is_push or is_export or "forward" in self.words
        )


def read_call(effects: Effects, subject: Subject) -> Call:
    """A request for a resource or a prompt is taken as a call that reads."""
    if subject.method != CALL:
        return Call(subject.method, ToolEffect(Effect.READ, "name", False), subject.arguments)
    # Each rule needs it for the call and again for the result, so the session keeps the last.
    known, state = effects.of(subject.tool, subject.definition), subject.session.state
    last: tuple[object, ToolEffect, Call] | None = state.get("last call")
    if not (last and last[0] is subject.arguments and last[1] is known):
        call = Call(subject.tool, known, subject.arguments)
        last = state["last call"] = subject.arguments, known, call
    return last[2]
