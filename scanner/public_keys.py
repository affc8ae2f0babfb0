"""Keys that are published by design, in web pages and apps, and so are no secrets."""

import base64
import re
from contextlib import suppress

# Stripe and Clerk, Supabase, PostHog, Mapbox, Langfuse, Datadog's client token, age and SSH.
_PUBLIC = (
    r"pk_(?:live|test)_|sb_publishable_|phc_|pk\.eyJ|pk-lf-|pub[0-9a-f]{32}$|age1[0-9a-z]{58}$"
    r"|ssh-(?:rsa|ed25519) AAAA|-----BEGIN (?:PUBLIC KEY|CERTIFICATE)-----"
)
# Build tools copy variables with these prefixes into the page.
_PUBLIC_NAME = (
    r"^(?:(?:next|expo|nuxt) public|public|vite|react app) (?!.*\b(?:secret|private|password)\b)"
    r"|\b(?:anon|publishable|search only)(?: api)? key$|\bfirebase (?:web )?api key$"
)


def is_public(value: str) -> bool:
    return re.match(_PUBLIC, value) is not None or _is_anonymous_token(value)


def is_public_name(words: str) -> bool:
    """`words` are those of a variable's name, in lower case. A known format counts in any case."""
    return re.search(_PUBLIC_NAME, words) is not None


def is_public_under(name: str, value: str) -> bool:
    """A Firebase app's key has the form of a secret Google key: only its name tells them apart."""
    return "firebase" in name.lower() and re.fullmatch(r"AIza[\w-]{35}", value) is not None


def _is_anonymous_token(value: str) -> bool:
    """Supabase's `anon` key, which looks like its secret one until it is decoded."""
    if token := re.fullmatch(r"eyJ[\w-]+\.([\w-]{1,1000})\.[\w-]+", value):
        with suppress(ValueError):
            return bool(re.search(rb'"role": ?"anon"', base64.urlsafe_b64decode(token[1] + "==")))
    return False
