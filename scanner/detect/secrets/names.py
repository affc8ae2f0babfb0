"""Whether a name is meant for a credential, and whether the value that it is given is one."""

import re
from enum import IntEnum
from functools import lru_cache

from scanner.detect.secrets.samples import (
    is_placeholder,
    is_public,
    is_public_name,
    looks_random,
    reads_as_words,
)

SCHEME = r"(?i:bearer|basic|token|api-?key|bot) +"
MAX_VALUE = 4096


class NameKind(IntEnum):
    """Each is the length of the shortest value that counts: the vaguer the name, the longer."""

    PASSWORD = 4
    TOKEN = 6
    VAGUE = 12


_PASSWORD_WORDS = (
    *("password", "passwd", "passphrase", "pwd"),
    *("requirepass", "storepass", "keypass", "masterauth", "bindpw", "rootpw"),
)
_TOKEN_WORDS = ("token", "secret", "apikey", "accesskey", "secretkey", "authorization", "bearer")
_VAGUE_WORDS = ("key", "keys", "auth", "pat", "credential", "credentials", "cookie", "sig", "psk")
# TOKEN_URL and PUBLIC_KEY speak of a credential without being one.
_ABOUT_A_SECRET = (
    r"\b(?:file|path|dir|url|uri|endpoint|host|domain|issuer|audience|type|mode|method|provider"
    r"|scopes?|name|id|arn|env|var|header|prefix|command|cmd|limit|ttl|expiry|address|user"
    r"|username|email|region|version|algorithm|model|store|stdin|source|tenant|project"
    r"|sha|commit|fingerprint|checksum|ref)$"
    r"|\b(?:public|publishable|project|space|issue|cache|sort|partition|primary|idempotency"
    r"|routing|object|progress|client request|parameter|site|page|next|max|no|use|ask|require)"
    r" (?:key|token|pass|password|auth)\b"
    r"|^(?:file|row|item|node|component|last) key$|^next ?(?:page ?)?token$"
)
# Where a listing goes on. In capitals, such as SYNC_TOKEN, it is rather some service's credential.
_PAGE_CURSOR = (
    r"\b(?:continuation|continue|pagination|paging|page|next|prev|previous|forward|backward|sync"
    r"|skip|delta|resume|resumption|cursor|marker|scroll|start|starting|after|before|offset"
    r"|evaluated|next batch|change|sequence|(?:next ?)?page) ?(?:token|key)$"
)
_SPEAKS_OF_A_PASSWORD = (
    r"(?i)passw|kennwort|contrase|mot de passe|senha|wachtwoord|heslo|passord|adgangskode|salasana"
)
# Names, each with the values that are something else under it.
_OTHER_THINGS = {
    # A commit, a record or a file, and then the key of a cache or a signer's fingerprint.
    "(?i)keys?": r"[0-9a-f]{40}|\S*[:=/]\S*[:=|]\S*[^=]|\S+/\S+\.\w+",
    "key|(?i:gpg_?key)s?": r"(?:\w{1,12}-){2,}[0-9a-f]{32,64}|[0-9A-F]{40}",
    # The checksum of a package in a lock file, or of a source file.
    r"[A-Z]\w*[a-z]Auth": "[0-9a-f]{40}",
    r".*\.(?:[jt]sx?|py|go|rb|rs|java|vue|html|css|md)": "[0-9a-f]{32,64}",
    # The name of a Kubernetes secret.
    r"(?i).*(?:existing|tls|pull|auth-)_?secrets?": r"[a-z]+(?:-[a-z]+)+(?:-[a-z\d]{1,10})?",
    # A colour or a step of a design, and then the address of a coin.
    r"[Tt]oken|\w*[Cc]olorToken": r"#[0-9a-fA-F]{6}|(?:--)?(?:[a-z]+[.-])+\d{2,3}",
    "token": "0x[0-9a-fA-F]{40}",
    # What makes a request to AWS safe to repeat.
    "ClientToken": r"[0-9a-f-]{36}",
}


def is_secret_name(name: str) -> bool:
    """Whether a variable, flag, header or member of this name is meant for a credential."""
    return kind_of_name(name) is not None


def kind_of_name(name: str) -> NameKind | None:
    return _kind_of_name(name[-200:])


@lru_cache(maxsize=4096)
def _kind_of_name(name: str) -> NameKind | None:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    if not words:
        return None
    if words[-1].endswith(_PASSWORD_WORDS) or words[-1] in ("pass", "pw"):
        kind = NameKind.PASSWORD
    elif "".join(words[-2:]).endswith(_TOKEN_WORDS):
        kind = NameKind.TOKEN
    elif any(word in _VAGUE_WORDS + _PASSWORD_WORDS + _TOKEN_WORDS for word in words):
        kind = NameKind.VAGUE
    else:
        return None
    phrase = " ".join(words)
    is_cursor = not name.isupper() and re.search(_PAGE_CURSOR, phrase)
    if is_cursor or re.search(_ABOUT_A_SECRET, phrase) or is_public_name(phrase):
        return None
    return kind


def is_literal_secret(name: str, value: str) -> bool:
    """Whether `name` is given a credential, as opposed to a placeholder, reference or setting."""
    kind = kind_of_name(name)
    if kind is None:
        return False
    value = without_scheme(value)
    if len(value) < kind or is_placeholder(value) or is_public(value):
        return False
    if kind is NameKind.PASSWORD:
        return True
    if " " in value and "=" not in value:
        return False
    if kind is NameKind.VAGUE:
        return looks_random(value)
    is_plain_word = len(value) < 10 and not re.search(r"\d", value)
    return not is_plain_word


def is_named_secret(name: str, value: str) -> bool:
    """The same in a result or in code, where a name also labels sentences, files and records."""
    is_text = value.count(" ") > 3 or len(value) > MAX_VALUE or value.lower() == name.lower()
    if is_text or not is_literal_secret(name, value):
        return False
    return not any(
        re.fullmatch(names, name) and re.fullmatch(values, value)
        for names, values in _OTHER_THINGS.items()
    )


def is_a_name(name: str, value: str) -> bool:
    """Whether a value in code is rather a label, a route, a selector or the name of a constant.

    People choose words for a password or a secret, but a token or a key is issued, and is random.
    """
    is_translated = re.search(r"[^\W\x00-\x7f]|\\u[0-9a-f]{4}", value)
    if is_translated and not re.search(r"\d\d|[a-z]\d", re.sub(r"\\u\w{4}", "", value)):
        return True
    is_issued = re.search(r"(?i)(?:token|api_?key)$", name) and kind_of_name(name) is NameKind.TOKEN
    is_about_one = re.search(_SPEAKS_OF_A_PASSWORD, value) or value.endswith("?")
    is_a_label = re.fullmatch(r"[A-Z][a-z]{1,12}(?: [a-z]+)*\??", value)
    return bool(is_issued or is_about_one) and bool(is_a_label or reads_as_words(value))


def without_scheme(value: str) -> str:
    """The credential in `Bearer VALUE` and the like."""
    return re.sub(f"^{SCHEME}", "", value.strip())
