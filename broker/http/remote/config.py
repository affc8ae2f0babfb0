"""What the bridge is told about a remote server."""

import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from yarl import URL

from broker.http.oauth.challenge import Challenge
from broker.http.remote.failures import Unauthorized
from broker.policy.policy import Policy


class TokenSource(Protocol):
    """The user's OAuth login to this server, which may come, change or go at any time."""

    async def current(self) -> str | None: ...

    async def refresh(self) -> str | None:
        """Replace the current token if that can be done. Returns the one that is current then."""

    def login_needed(self, challenge: Challenge, lacks_scope: bool) -> Unauthorized: ...

    def login_command(self) -> str: ...


def no_rules() -> Policy:
    return Policy([])


@dataclass(frozen=True)
class RemoteConfig:
    url: URL = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    proxy: URL | None = field(repr=False)
    tls: ssl.SSLContext | None
    max_message: int
    # "http" or "sse", if the user said which.
    transport: str | None = None
    # None if `headers` has an Authorization of its own.
    tokens: TokenSource | None = None
    # The rules in force, which may change while the bridge runs.
    policy: Callable[[], Policy] = no_rules
