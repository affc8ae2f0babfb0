"""Addresses of the web, of mail and of accounts, each in one spelling."""

import posixpath
import re
from itertools import islice
from typing import NamedTuple

from scanner.detect.hosts import is_beyond_loopback

MAX_LINKS = 2000  # Of one text.
MAX_PLAIN_PATH, MAX_PLAIN_QUERY = 160, 80
# Keys of a URL's query that choose what to read.
_READING_KEYS = {"q", "query", "search", "page", "p", "v", "version", "lang", "hl", "tab", "ref"}
_READING_KEYS |= {"sort", "plain"}
FORGES: tuple[str, ...] = (
    "github.com",
    "gitlab.com",
    "bitbucket.org",
    "codeberg.org",
    "api.github.com",
)
FORGES += ("raw.githubusercontent.com", "codeload.github.com", "uploads.github.com")
EMAIL = r"[\w.+%'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"
IBAN = r"[A-Z]{2}\d\d(?: ?[A-Z0-9]){11,30}"
_URL = r"(?s)(?:[a-zA-Z0-9]{1,12}+://)?([^/?#]*)([^?#]*)(\?[^#]*)?(.*)"
_URL_START = re.compile(r"(?i)\s*(?:(?:https?|wss?|s?ftp|ssh|git|s3)://|www\.|git@[\w.-]+:)\S")
_DOMAIN = r"@(?<=\w@)[\w-]{1,63}(?:\.[\w-]{1,63}){0,7}\.[^\W\d_]{2,24}"
_LOCAL_PART = r"[\w.+%-]+"
_NUMBER = r"[a-z+]{0,2}\d[\w ()-]{6,40}"
_REST = r"""[^\s"'<>`)\]}|#]{1,2000}"""
_HOST_AND_REST = rf"""([^\s"'<>`)\]}}|#/?]{{1,300}}+)((?:{_REST})?)"""
# Each starts with fixed text, which makes its search fast.
_LINK = rf"://(?:www\.)?{_HOST_AND_REST}"
_BARE_LINK = rf"www\.(?<![/\w]www\.){_HOST_AND_REST}"
_PUNCTUATION = ".,;:!?*_/\\"
_PUBLIC_NAME = r"(?:[\w-]+\.)+(?!(?:local|localhost|internal|lan|corp|home|arpa)$)[a-z]{2,24}"
_REPOSITORY = (
    r"(?:\w+://)?[^/]*?[^/:](?::\d+)?[:/]+(?:repos/)?([\w.-]+/[\w.-]+?)(?:\.git)?(?:[/@#?]|$)"
)
_OPAQUE = r"%|(?![0-9a-f]{40}\b)\b(?=[a-zA-Z]*\d)[a-zA-Z0-9]{16}|[a-zA-Z]{40}"


class Url(NamedTuple):
    """`host` has the port, and any user name: what clients may read differently stays unknown."""

    host: str
    path: str
    query: str
    fragment: str

    @property
    def page(self) -> str:
        return self.host + (self.path + self.query).rstrip(_PUNCTUATION)

    @property
    def is_loopback(self) -> bool:
        name = re.fullmatch(r"([\w.-]+|\[[\d:]+\])(?::\d+)?", self.host)
        return name is not None and not is_beyond_loopback(name[1].strip("[]"))

    @property
    def is_public(self) -> bool:
        """It names a site of the internet, and not an address or a name inside some network."""
        return re.fullmatch(_PUBLIC_NAME, self.host) is not None

    @property
    def is_forge(self) -> bool:
        """Nobody who keeps a repository there sees who asks for what."""
        return self.host in FORGES

    @property
    def is_plain(self) -> bool:
        """It looks like the name of a page, with little room for a message."""
        keys = {pair.partition("=")[0] for pair in self.query[1:].split("&") if pair}
        is_short = len(self.path) <= MAX_PLAIN_PATH and len(self.query) <= MAX_PLAIN_QUERY
        rest = re.sub("%(?:20|40|2[Ff])", " ", self.host + self.path + self.query)
        return is_short and keys <= _READING_KEYS and not re.search(_OPAQUE, rest)


def parse_url(text: str) -> Url:
    found = re.match(_URL, text.strip())
    assert found  # Every part is optional.
    host, path, query, fragment = found.groups("")
    host = host.lower().removeprefix("www.").removesuffix(":443").removesuffix(":80")
    return Url(host or text[:100], path, query, fragment)


def main_site(host: str) -> str:
    """`docs.a.test` and `api.a.test` belong to whoever has `a.test`."""
    return re.sub(r"^(?:docs?|api|developers?|help)\.(?=[\w-]+\.)", "", host)


def is_url(text: str) -> bool:
    return _URL_START.match(text) is not None


def links_in(text: str) -> dict[str, str]:
    """Each link as `Url.page` gives it, with its host."""
    if "." not in text and "/" not in text:
        return {}
    found = dict.fromkeys(re.findall(_LINK, text) + re.findall(_BARE_LINK, text))
    links = ((host.lower().rstrip(_PUNCTUATION), rest) for host, rest in islice(found, MAX_LINKS))
    return {host + rest.rstrip(_PUNCTUATION).replace("&amp;", "&"): host for host, rest in links}


def relative_links_in(text: str, base: Url) -> set[str]:
    """In Markdown, HTML and a browser's snapshot, as `Url.page` gives them."""
    folder, links = base.host + base.path.rpartition("/")[0] + "/", set()
    for opening in (r"\]\(", 'href="', "/url: "):
        for link in islice(set(re.findall(f"{opening}(?![a-z]+:)({_REST}+)", text)), MAX_LINKS):
            if link[0] == "/":
                whole = link[2:] if link[1:2] == "/" else base.host + link
            elif link[0] == ".":
                whole = posixpath.normpath(folder + link)
            else:
                whole = (base.host + base.path if link[0] == "?" else folder) + link
            links.add(whole.rstrip(_PUNCTUATION).replace("&amp;", "&"))
    return links


def repositories_in(text: str) -> set[str]:
    """As OWNER/NAME."""
    patterns = (rf"{re.escape(host)}[:/]([\w.-]+/[\w.-]*\w)" for host in FORGES if host in text)
    found = (name for pattern in patterns for name in re.findall(pattern, text))
    return {name.lower().removesuffix(".git") for name in found}


def repository_of(address: str) -> str:
    """The OWNER/NAME after the host in a URL or in `user@host:path`, in lower case, or nothing."""
    found = re.match(_REPOSITORY, address.lower())
    return found[1] if found else ""


def bare_hosts_in(text: str) -> list[str]:
    """Hosts with no scheme, also when spelled out, as in "example dot com"."""
    spelled = re.sub(r"(?i) ?(?:[(\[](?:dot|\.)[)\]]| dot ) ?", ".", text.replace(" dash ", "-"))
    spelled = re.sub(r"(?i) ?(?:[(\[]at[)\]]| at (?=[\w-]+\.[a-z])) ?", "@", spelled)
    hosts = re.findall(r"(?i)(?<![\w-])(?:[\w-]{1,63}\.){1,8}[a-z]{2,24}\b", spelled)
    return [*(host.removeprefix("www.") for host in hosts), *emails_in(spelled)]


def emails_in(text: str) -> list[str]:
    return [text[start:end] for start, end in email_spans(text)]


def email_spans(text: str) -> list[tuple[int, int]]:
    spans = []
    # Found by the "@", and then backwards: a search from each word's start takes far longer.
    for domain in re.finditer(_DOMAIN, text) if "@" in text else ():
        at = domain.start()
        if local := re.match(_LOCAL_PART, text[max(at - 64, 0) : at][::-1]):
            spans.append((at - local.end(), domain.end()))
    return spans


def plain_name(text: str) -> str:
    """An address, account number or handle, whichever way it was written."""
    text = text.strip().lower()
    if re.fullmatch(_NUMBER, text):
        return re.sub(r"[ ()-]", "", text)
    return text.lstrip("#@")
