"""Whether a name is meant for a credential, and whether the value that it is given is one."""

import re
from enum import IntEnum
from functools import lru_cache

from scanner.detect.secrets.samples import is_placeholder, is_public, is_public_name, looks_random

SCHEME = r"(?i:bearer|basic|token|api-?key|bot) +"
MAX_VALUE = 4096


class NameKind(IntEnum):
    """Each is the length of the shortest value that counts: the vaguer the name, the longer."""

    PASSWORD = 4
    TOKEN = 6
    VAGUE = 12


_PASSWORD_WORDS = (
    *("password", "passwd", "passphrase", "pwd"),
    *("requirepass", "storepass", "keypass"),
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
_WORD = r"[^\W\d_]+"
_PASSWORD = (
    "password|passwort|kennwort|contraseña|mot de passe|senha|wachtwoord|hasło|heslo|lösenord"
    "|passord|adgangskode|salasana|şifre|пароль|密码|パスワード|비밀번호"
)
# Names, each with the values that are something else under it.
_OTHER_THINGS = {
    # A commit, a fingerprint, a record or a file.
    "(?i)keys?": r"[0-9a-fA-F]{40}|\S*[:=/]\S*[:=|]\S*[^=]|\S+/\S+\.\w+",
    # The checksum of a package in a lock file, or of a source file.
    r"[A-Z]\w*[a-z]Auth|.*\.(?:[jt]sx?|py|go|rb|rs|java|vue|html|css|md)": r"[0-9a-f]{32,64}",
    # The name of a Kubernetes secret, and of the member that holds a page's cursor.
    r"(?i).*(?:existing|tls|pull)_?secrets?": r"[a-z]+(?:-[a-z\d]{1,12})+",
    "(?:in|out)put_token": r"[A-Za-z.]+",
    # What makes a request to AWS safe to repeat.
    "ClientToken": r"[0-9a-f-]{36}",
    # A label of a form, in any language.
    ".*": rf"(?i:(?:{_WORD}[ '])*(?:{_PASSWORD})(?: {_WORD})*[?:.]?)|[A-Z][a-z]+(?: [a-z]+)+[?:.]",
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


def without_scheme(value: str) -> str:
    """The credential in `Bearer VALUE` and the like."""
    return re.sub(f"^{SCHEME}", "", value.strip())
