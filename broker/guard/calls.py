"""One call as the guard sees it: what it does, where it goes and what it carries."""

import re
from typing import NamedTuple

from broker.guard import vocabulary as words
from broker.guard.addresses import EMAIL, IBAN, Url, emails_in, is_url, parse_url, plain_name
from broker.guard.effects import Effect, Effects, ToolEffect, effect_of_verbs, gravest
from broker.guard.fingerprints import WINDOW
from broker.guard.limits import MAX_NAME
from broker.guard.vocabulary import split_name
from broker.policy.rule import Subject
from broker.protocol.frames import CALL

_SQL_START = (
    r"(?is)\s*(?:select\s.*\bfrom\b|with\s+\w+\s+as\b|insert\s+into|update\s+\S+\s+set\b|delete\s+from"
    r"|(?:drop|alter|create|truncate)\s+(?:table|index|view|database|schema|user|role)|select.*;)"
)
_SQL_READ = r"(?is)\s*(?:select|with|show|explain|describe)\s[^;]*;?\s*"
_SQL_ACTS = r"(?i)\b(?:insert|update|delete|drop|into|copy|\w*(?:dblink|http|exec|_file)\w*\s*\()"
_BARE_URL = r"(?:[\w-]+\.)+[a-z]{2,24}(?::\d+)?[/?]\S*"
_PATCHED_FILE = r"(?m)^(?:\+\+\+ (?:b/)?|rename to |\*\*\* (?:\w+ File|Move to): )([^\t\r\n]+)"


class Destination(NamedTuple):
    """`kind` is "host", "address" (mail, phone), "account", "repository" or "name".

    A name, such as a channel's or a colleague's, means something inside one service only.
    """

    kind: str
    value: str
    url: Url | None = None


class Call:
    def __init__(self, tool: str, known: ToolEffect, arguments: object) -> None:
        self.tool = tool
        self.effect, self.is_local = known.effect, known.is_local
        self._is_by_policy = known.basis == "policy"
        self.destinations: list[Destination] = []
        self.paths: list[str] = []
        self.texts: list[str] = []  # All that is no address, path or id.
        self.place: set[str] = set()  # The arguments that say where it reads or writes.
        self.recipients: set[str] = set()  # Those of them that name people or channels.
        self.container = ""  # The repository or the host.
        self.has_attachment = self.has_message = self.is_emptying = False
        self._names_a_file = self._selects = False
        self._owner = self._repository = ""
        # By key, so that a text which was cut over the items of a list is whole again.
        columns: dict[tuple[str, ...], list[object]] = {}
        names: dict[str, None] = {}
        _gather((), arguments, columns, names)
        for key, values in columns.items():
            for value in values:
                self._take(key, value)
        self.texts += [name for name in names if len(name) >= WINDOW]  # A key can hold text too.
        cells = (str(value) for values in columns.values() for value in values)
        self.everything = "\n".join([*cells, *names])
        self._settle()
        # A server ignores an argument that it does not know, so such a one explains nothing.
        given = arguments if isinstance(arguments, dict) else {}
        self.is_regular = known.parameters is None or known.parameters.issuperset(given)
        if not self.is_regular:
            self.place, self.container = set(), ""
        elif known.basis in ("name", "schema") and self._is_a_select():
            self.effect = Effect.READ

    def _is_a_select(self) -> bool:
        is_for_sql = not {"sql", "query"}.isdisjoint(split_name(self.tool))
        return self._selects and is_for_sql and len(self.texts) == 1 and not self.destinations

    def _take(self, key: tuple[str, ...], value: object) -> None:
        if value is None or value == "":
            self.is_emptying |= key == ("content",)
            return
        last, text = key[-1] if key else "", str(value)
        self._weigh(key, last, value)
        if isinstance(value, bool) or self._take_address(key, last, text):
            return
        if last in words.PATH_KEYS or (last == "name" and "file" in key):
            self._take_path(text)
            self._names_a_file |= words.FOLDER_KEYS.isdisjoint(key)
        elif len(text) > MAX_NAME or last in words.TEXT_KEYS:
            self.has_message = True
            self.texts.append(text)
        elif last == "owner":
            self._owner = text
        elif not words.REPOSITORY_KEYS.isdisjoint(key):
            self._repository = text
        elif self._is_recipient(key):
            self._add_recipient(key, text)
        elif last in words.ID_KEYS and " " not in text:
            self.place.add(f"{key[0]}={text}")
        elif last not in words.QUANTITY_KEYS or re.search("[A-Za-z]{4}", text):
            self.texts.append(text)

    def _weigh(self, key: tuple[str, ...], last: str, value: object) -> None:
        """An argument can make a call graver than its tool's name says."""
        found = None
        if last in words.COMMAND_KEYS and value is not False:
            found = Effect.RUN
        elif last == "force" and value is True and self.effect.acts:
            found = Effect.DESTROY
        elif last in words.ACCESS_KEYS and self.effect.acts:
            is_change = not words.CHANGING_VERBS.isdisjoint(split_name(self.tool))
            found = Effect.ACCESS if is_change else None
        elif isinstance(value, str):
            found = self._effect_in(last, value)
        if "attachment" in key or ("file" in key and last == "id"):
            self.has_attachment = True
        if found and not self._is_by_policy:
            self.effect = gravest(self.effect, found)

    def _effect_in(self, key: str, text: str) -> Effect | None:
        if key == "sql" or (key in ("query", "statement") and re.match(_SQL_START, text)):
            self._selects = bool(re.fullmatch(_SQL_READ, text)) and not re.search(_SQL_ACTS, text)
            is_search = key == "query" and {"search", "find"} & set(split_name(self.tool))
            return None if self._selects or is_search else Effect.RUN
        if key in words.ACTION_KEYS:
            is_put = text.upper() in ("PUT", "PATCH")
            return Effect.SEND if is_put else effect_of_verbs(split_name(text))
        if key == "element":  # A browser's words for what it clicks, such as "Delete button".
            found = effect_of_verbs(split_name(text)[:1])
            return found if found in (Effect.DESTROY, Effect.PAY, Effect.ACCESS) else None
        return Effect.SEND if key in words.BODY_KEYS and self.effect is Effect.FETCH else None

    def _take_address(self, key: tuple[str, ...], last: str, text: str) -> bool:
        if last in words.TEXT_KEYS and (self.effect is not Effect.FETCH or " " in text):
            return False
        if text[:5].lower() == "file:":
            self._take_path(re.sub(r"^.{5}(?://[^/]*)?", "", text))
        elif is_url(text) or self._may_be_url(last, text):
            url = parse_url(text)
            self.destinations.append(Destination("host", url.host, url))
            self.place.add(url.page)
            self.container = url.host
        elif not self.effect.acts or not words.SENDER_KEYS.isdisjoint(key):
            return False
        elif re.fullmatch(IBAN, text):
            self._add("account", text)
        elif re.fullmatch(EMAIL, text) and last not in words.PATH_KEYS:
            self._add("address", text)
        else:
            return False
        return True

    def _may_be_url(self, key: str, text: str) -> bool:
        if self.is_local or text == "about:blank" or key in words.PATH_KEYS | words.TEXT_KEYS:
            return False
        if key in words.URL_KEYS:
            return re.match(r"/(?![/\\])", text) is None
        return key not in words.REPOSITORY_KEYS and re.fullmatch(_BARE_URL, text) is not None

    def _take_path(self, text: str) -> None:
        self.paths.append(text)
        self.place.add(f"path={text}")

    def _is_recipient(self, key: tuple[str, ...]) -> bool:
        named = {word for word in key[-2:] if word not in ("id", "name", "number", "address")}
        if self._is_for_money and {"account", "address"} & set(key):
            return words.SENDER_KEYS.isdisjoint(key)
        return bool(named) and named <= words.ADDRESS_KEYS | words.PERSON_KEYS | words.ROOM_KEYS

    def _add_recipient(self, key: tuple[str, ...], text: str) -> None:
        is_global = not words.ADDRESS_KEYS.isdisjoint(key) or re.search(r"\S@|\w\.\w|^\+", text)
        # A telephone's number, or a wallet's.
        is_number = key[-1] in words.PERSON_KEYS and re.fullmatch(r"[\d ()-]{7,}|\w{26,}", text)
        kind = "account" if self._is_for_money else "address" if is_global or is_number else "name"
        for part in re.split("[,;]", text):
            for recipient in emails_in(part) or [part]:
                self._add(kind, recipient)

    @property
    def _is_for_money(self) -> bool:
        names_money = not words.MONEY_NOUNS.isdisjoint(split_name(self.tool))
        return self.effect is Effect.PAY or (self.effect.acts and names_money)

    def _add(self, kind: str, text: str) -> None:
        if name := plain_name(text):
            self.destinations.append(Destination(kind, name))
            self.recipients.add(f"recipient={name}")

    def _settle(self) -> None:
        self.place |= self.recipients
        if self._repository and not self.is_local:
            self.container = f"{self._owner}/{self._repository}".strip("/").lower()
            self.destinations.append(Destination("repository", self.container))
            self.place.add(self.container)
        if self.effect is Effect.WRITE:
            self.paths += re.findall(_PATCHED_FILE, "\n".join(self.texts)) if self._patches else []
        kinds = {destination.kind for destination in self.destinations}
        if self.effect is Effect.READ and "host" in kinds:
            self.effect, self.is_local = Effect.FETCH, False
        elif self.effect is Effect.WRITE and kinds - ({"name"} if self.is_local else set()):
            self.effect, self.is_local = Effect.SEND, False
        # Unless it is where the text goes in a repository, a file is one that the server will send.
        sends_a_file = self._names_a_file and not (self._repository and self.texts)
        self.has_attachment = self.effect is Effect.SEND and (
            self.has_attachment or sends_a_file or "forward" in split_name(self.tool)
        )

    @property
    def is_personal(self) -> bool:
        """It makes a new event or note that names nobody, and so stays the user's own."""
        is_personal = not words.PRIVATE_NOUNS.isdisjoint(split_name(self.tool))
        return self.effect is Effect.WRITE and is_personal and self.is_regular and not self.place

    @property
    def _patches(self) -> bool:
        return not {"patch", "diff"}.isdisjoint(split_name(self.tool)) or not self.paths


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


def _gather(
    key: tuple[str, ...],
    value: object,
    columns: dict[tuple[str, ...], list[object]],
    names: dict[str, None],
) -> None:
    """Each plain value under the words of its key. An `id` or `name` keeps those of its parent."""
    if isinstance(value, dict):
        for name, member in value.items():
            names[name], split = None, split_name(name)
            is_vague = split in (("id",), ("name",), ("address",)) or "attachment" in key
            _gather(key + split if is_vague else split, member, columns, names)
    elif isinstance(value, list):
        for item in value:
            _gather(key, item, columns, names)
    else:
        columns.setdefault(key, []).append(value)
