"""What stands where a credential would, and is none: samples, references and public keys."""

import base64
import re
from contextlib import suppress

_REFERENCE = (
    r"\$[{(]|\$env:|^\$\w+$|\$[A-Z_]{3}|(?:^|[/\\])%\w{3,}%|%[A-Z_]{3,}%|\{(?:env|file):|\{\{|`\w.{0,200}`|^`"
    r"|^[<\[{][\w .:/'()-]*[>\]}]?$|<[\w -]{3,80}>|^(?:env|file|keyring|keychain|vault|arn):"
    r"""|^#\{[\w.]+\}["']?$"""  # Ruby's.
    r"|^@Microsoft\.KeyVault\(|^projects/[\w-]+/secrets/|^urn:"
)
_LOCATION = (
    r"^(?:~|\.{1,2}|[A-Za-z]:)[/\\]|^/[a-z.][a-z0-9_.-]*(?:/|$)|^/(?:Users|Library|Volumes)/"
    r"|^[a-z][a-z0-9+]{1,20}://|^@[a-z0-9-]+/|\.(?:json|pem|key|p12|txt|env|ya?ml|toml)$"
)
# A switch, the next flag, a version, the secret's variable, a tokenizer's mark or a term.
_SETTING = (
    r"(?i:true|false|none|null|n/a|empty|unset|required|optional|(?:dis|en)abled|default|prompt"
    r"|never|always|anonymous|interactive|hashed)"
    r"|--?[a-z-]+(?:=.*)?|(?:[\^~]|[<>=]=? ?)?v?\d+\.\d+[\w.-]*|[A-Z]+(?:_[A-Z]+\d?)+"
    r"|<\|\w+\|>|</?s>|CVE-[\d-]+|UTF-\d+|TEXT|STRING|ngModel"
)
_SAMPLE = r"x{6}|X{6}|0{16}|your|YOUR|[Ee]xample|EXAMPLE|(?i:placeholder|redacted|changeme)"
_BLANKED = r"\*{3}|\.{3}|…|•{3}|(?i:(?<![a-z0-9])x{3,}(?![a-z0-9]))"
_ASKS_TO_BE_FILLED = (
    r"\b(?:your|here|replace|replaceme|change|insert|enter|paste|fill|todo|tbd|dummy|fake|sample"
    r"|needed|required|unused)\b"
)
_STOCK_WORDS = (
    r"(?:my|the|a|some|api|access|auth|app|bot|client|personal|private|db|user|test|demo|dev|local"
    r"|key|token|secret|password|passwd|pass|pwd|pw|value|string|bearer|sk|ghp|xoxb|github|openai"
    r"|postgres|mysql|root|admin|guest|foo|bar|abc123| ){1,12}"
)
# Keys that are published by design:
# Stripe and Clerk, Supabase, PostHog, Mapbox, Langfuse, Datadog's client token, age and SSH.
_PUBLIC = (
    r"pk_(?:live|test)_|sb_publishable_|phc_|pk\.eyJ|pk-lf-|pub[0-9a-f]{32}$|age1[0-9a-z]{58}$"
    r"|ssh-(?:rsa|ed25519) AAAA|-----BEGIN (?:PUBLIC KEY|CERTIFICATE)-----"
)
_MAX_NAME = 120
_NUMBER_IN_A_NAME = r"(?<![^A-Za-z(/])(?:(?:16|32|64|128|256)(?![a-z\d])|\d\b)|64(?=url)"
# A number, a sign, or a capital that starts no word.
_IN_NO_WORDS = r"[\d+%^~]|[A-Z]{2}[a-z]|[a-z][A-Z](?![a-z]{2})|[A-Z][a-z][A-Z]"
_CURSOR_CLAIM = rb'"(?:offset|cursor|page|after|skip)":'
_IDENTITY_CLAIM = rb'"(?:sub|aud|scope|role|user|uid|email)'
# Build tools copy variables with these prefixes into the page.
_PUBLIC_NAME = (
    r"^(?:(?:next|expo|nuxt) public|public|vite|react app) (?!.*\b(?:secret|private|password)\b)"
    r"|\b(?:anon|publishable|search only)(?: api)? key$|\bfirebase (?:web )?api key$"
)


def is_sample(token: str) -> bool:
    """Whether a token of a real format is plainly made up, as those in documentation are."""
    return re.search(_SAMPLE, token) is not None


def is_placeholder(value: str) -> bool:
    if re.search(f"{_REFERENCE}|{_LOCATION}|{_SAMPLE}|{_BLANKED}", value):
        return True
    words = re.sub(r"[\W_]+", " ", value).strip().lower()
    return bool(
        not re.search("[a-z0-9]", words)
        or re.fullmatch(_SETTING, value)
        or re.fullmatch(_STOCK_WORDS, words)
        or re.search(_ASKS_TO_BE_FILLED, words)
    )


def is_public(value: str) -> bool:
    """Whether it is published by design, as a page cursor and Supabase's `anon` token are."""
    claims = claims_of(value)
    is_cursor = re.search(_CURSOR_CLAIM, claims) and not re.search(_IDENTITY_CLAIM, claims)
    return bool(re.match(_PUBLIC, value) or re.search(rb'"role": ?"anon"', claims) or is_cursor)


def is_public_name(words: str) -> bool:
    """`words` are those of a variable's name, in lower case. A known format counts in any case."""
    return re.search(_PUBLIC_NAME, words) is not None


def is_public_under(name: str, value: str) -> bool:
    """A Firebase app's key has the form of a secret Google key: only its name tells them apart."""
    return "firebase" in name.lower() and re.fullmatch(r"AIza[\w-]{35}", value) is not None


def claims_of(token: str) -> bytes:
    """The JSON inside a JSON web token, or nothing for any other text."""
    if parts := re.fullmatch(r"eyJ[\w-]+\.([\w-]{1,4000})\.[\w-]+", token):
        with suppress(ValueError):
            return base64.urlsafe_b64decode(parts[1] + "==")
    return b""


def looks_random(text: str) -> bool:
    """Whether digits, capitals and small letters take turns more often than they do in names."""
    if not re.search("[A-Za-z0-9]{10}", text):
        return False
    runs = re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+", text)
    numbers = sum(run.isdigit() for run in runs)
    return len(runs) >= 4 and sum(map(len, runs)) < (4.6 if numbers >= 3 else 3.2) * len(runs)


def looks_made_up(value: str) -> bool:
    """Whether a value is no word, number, date, path or name from code."""
    if len(value) < 6 or re.search(r"[\s(\[]", value):
        return False
    is_name = re.fullmatch(
        r"[\d\W_TZ]++\w{0,3}|(?:[Uu]?int|float|sha|base|utf|oauth|proto)-?\d+(?:Array)?", value
    )
    is_joined = re.fullmatch(r"(?:(?:[A-Z]?[a-z]+|[A-Z]+|v?\d{1,3})\d?(?:[_./:-]++|$)){2,}+", value)
    has_a_year = re.fullmatch(r"[A-Z][a-z]+[_.-](?:19|20)\d\d", value)
    has_a_number = re.search(r"\d", value) and not is_name and not is_joined
    return looks_random(value) or bool(has_a_year or has_a_number)


def reads_as_words(value: str) -> bool:
    """Whether it is several words that can be spoken, with no number but one such as `base64`'s."""
    if len(value) > _MAX_NAME:
        return False
    plain = re.sub(_NUMBER_IN_A_NAME, " ", value, count=2)
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", plain)
    letters, vowels = sum(map(len, words)), len(re.findall("(?i)[aeiouy]", plain))
    can_be_spoken = len(words) > 1 and letters >= 3.4 * len(words) and vowels >= letters / 5
    is_noise = any(re.search("(?i)[^aeiouy]{5}", word) for word in words)
    return can_be_spoken and not is_noise and not re.search(_IN_NO_WORDS, plain)
