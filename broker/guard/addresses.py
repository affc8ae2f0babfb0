"""Addresses of the web, of mail and of accounts, each in one spelling."""

import posixpath
import re
from itertools import islice
from typing import NamedTuple

from broker.guard.limits import MAX_LINKS, MAX_PLAIN_PATH, MAX_PLAIN_QUERY
from broker.guard.vocabulary import READING_KEYS

EMAIL = r"[\w.+%'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"
IBAN = r"[A-Z]{2}\d\d(?: ?[A-Z0-9]){11,30}"
_URL = re.compile(r"(?s)(?:[a-zA-Z0-9]{1,12}+://)?([^/?#]*)([^?#]*)(\?[^#]*)?(.*)")
_URL_START = re.compile(r"(?i)\s*(?:(?:https?|wss?|s?ftp|ssh|git|s3)://|www\.|git@[\w.-]+:)\S")
_DOMAIN = re.compile(r"@(?<=\w@)[\w-]{1,63}(?:\.[\w-]{1,63}){0,7}\.[^\W\d_]{2,24}")
_LOCAL_PART = re.compile(r"[\w.+%-]+")
_NUMBER = re.compile(r"[a-z+]{0,2}\d[\w ()-]{6,40}")
_LINK_END = r"""[^\s"'<>\\`)\]}|]{1,2000}"""
_LOOPBACK = r"(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?"
_OPAQUE = r"%|(?![0-9a-f]{40}\b)\b(?=[a-zA-Z]*\d)[a-zA-Z0-9]{16}|[a-zA-Z]{40}"


class Url(NamedTuple):
    """`host` has the port, and any user name: what clients may read differently stays unknown."""

    host: str
    path: str
    query: str
    fragment: str

    @property
    def page(self) -> str:
        return self.host + self.path.rstrip("/") + self.query

    @property
    def is_loopback(self) -> bool:
        return re.fullmatch(_LOOPBACK, self.host) is not None

    @property
    def is_plain(self) -> bool:
        """It looks like the name of a page, with little room for a message."""
        keys = {pair.partition("=")[0] for pair in self.query[1:].split("&") if pair}
        is_short = len(self.path) <= MAX_PLAIN_PATH and len(self.query) <= MAX_PLAIN_QUERY
        rest = (self.path + self.query).replace("%20", " ")
        return is_short and keys <= READING_KEYS and not re.search(_OPAQUE, rest)


def parse_url(text: str) -> Url:
    found = _URL.match(text.strip())
    assert found  # Every part is optional.
    host, path, query, fragment = found.groups("")
    host = host.lower().removeprefix("www.").removesuffix(":443").removesuffix(":80")
    return Url(host or text[:100], path, query, fragment)


def is_url(text: str) -> bool:
    return _URL_START.match(text) is not None


def links_in(text: str) -> list[Url]:
    """Each pattern starts with fixed text, which makes its search fast."""
    found = re.findall(f"://({_LINK_END})", text)
    found += re.findall(rf"www\.(?<![/\w]www\.)({_LINK_END})", text)
    links = islice(dict.fromkeys(found), MAX_LINKS)
    return [parse_url(link.rstrip(".,;:!?*_").replace("&amp;", "&")) for link in links]


def relative_links_in(text: str, base: Url) -> list[Url]:
    """In Markdown, HTML and a browser's snapshot."""
    folder, links = base.path.rpartition("/")[0], []
    for opening in (r"\]\(", 'href="', "/url: "):
        for link in dict.fromkeys(re.findall(f"{opening}(?![a-z]+:|#)({_LINK_END})", text)):
            if link.startswith("//"):
                links.append(link[2:])
            elif link.startswith("?"):
                links.append(base.host + base.path + link)
            else:
                path = link if link[0] == "/" else posixpath.normpath(f"{folder}/{link}")
                links.append(base.host + path)
    return list(map(parse_url, links[:MAX_LINKS]))


def bare_hosts_in(text: str) -> list[str]:
    """Hosts with no scheme, also when spelled out, as in "example dot com"."""
    spelled = re.sub(r"(?i) ?(?:[(\[](?:dot|\.)[)\]]| dot ) ?", ".", text)
    spelled = re.sub(r"(?i) ?(?:[(\[]at[)\]]| at (?=[\w-]+\.[a-z])) ?", "@", spelled)
    hosts = re.findall(r"(?i)(?<![\w-])(?:[\w-]{1,63}\.){1,8}[a-z]{2,24}\b", spelled)
    return [*(host.removeprefix("www.") for host in hosts), *emails_in(spelled)]


def emails_in(text: str) -> list[str]:
    return [text[start:end] for start, end in email_spans(text)]


def email_spans(text: str) -> list[tuple[int, int]]:
    spans = []
    # Found by the "@", and then backwards: a search from each word's start takes far longer.
    for domain in _DOMAIN.finditer(text) if "@" in text else ():
        at = domain.start()
        if local := _LOCAL_PART.match(text[max(at - 64, 0) : at][::-1]):
            spans.append((at - local.end(), domain.end()))
    return spans


def plain_name(text: str) -> str:
    """An address, account number or handle, whichever way it was written."""
    text = text.strip().lower()
    if _NUMBER.fullmatch(text):
        return re.sub(r"[ ()-]", "", text)
    return text.lstrip("#@")
