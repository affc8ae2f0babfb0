"""HTTP with one origin: credentials, redirects, size limits, and failures put into words.

The library's own messages quote the whole URL, which may hold a secret, so none is passed on.
"""

import os
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from broker.http import messages
from broker.http.events import Event, EventReader, EventTooLarge

CONNECT_SECONDS = 30
MAX_REDIRECTS = 5
# Node and uvicorn drop an idle connection at 5 s, and a call caught by that cannot be resent.
_REUSE_SECONDS = 4
_OAUTH_LOOKUP = aiohttp.ClientTimeout(total=3)


@dataclass(frozen=True)
class Remote:
    url: URL = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    proxy: URL | None = field(repr=False)
    tls: ssl.SSLContext | None
    max_message: int


class Failure(Exception):
    """Why a message got no answer, in words that are safe to show."""

    def __init__(self, reason: str, data: object = None) -> None:
        super().__init__(reason)
        self.data = data


class BrokenConnection(Failure):
    """The network failed, so a stream may be worth resuming."""


class Endpoint:
    def __init__(self, remote: Remote) -> None:
        self.url = remote.url
        self.origin = str(remote.url.origin())
        self.max_message = remote.max_message
        self._remote = remote
        # The headers are not given here, since aiohttp would show them to a proxy too.
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, ssl=remote.tls or True, keepalive_timeout=_REUSE_SECONDS
            ),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
            proxy=remote.proxy,
        )

    async def close(self) -> None:
        await self._http.close()

    @asynccontextmanager
    async def request(
        self,
        method: str,
        headers: Mapping[str, str],
        body: bytes | None = None,
        url: URL | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        sent = CIMultiDict(self._remote.headers)
        sent.update(headers)
        url = url or self.url
        try:
            for _ in range(MAX_REDIRECTS + 1):
                async with self._http.request(
                    method, url, headers=sent, data=body, allow_redirects=False
                ) as response:
                    if response.status == 401:
                        raise await self._unauthorized(response)
                    if not 300 <= response.status < 400:
                        yield response
                        return
                    url = self._redirected(response)
        except (aiohttp.ClientError, OSError) as error:
            raise self._in_words(error) from None
        raise Failure(f"{self.origin} redirected more than {MAX_REDIRECTS} times")

    def resolve(self, base: URL, reference: str) -> URL:
        """Where the server points to, provided that it is on the origin that the user named."""
        try:
            url = base.join(URL(reference)).with_user(None)
            if (url.scheme, url.host, url.port) == (base.scheme, base.host, base.port):
                return url
            origin = url.origin()
        except ValueError:
            raise Failure(f"{self.origin} pointed to a malformed address") from None
        raise Failure(
            f"{self.origin} pointed to another origin, {origin}, and nothing was sent there;"
            " if you trust it, give its address to --url"
        )

    async def body(self, response: aiohttp.ClientResponse) -> bytes:
        body = bytearray()
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > self.max_message:
                raise self._too_large()
        return bytes(body)

    async def bodies(self, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        """The body, after any notifications that stand before it on lines of their own.

        No specification allows those, but it is how the protocol's reference server streams.
        """
        body, in_preamble = bytearray(), True
        async for chunk in response.content.iter_any():
            while in_preamble and b"\n" in chunk:
                line, newline, chunk = chunk.partition(b"\n")
                body += line + newline
                if in_preamble := messages.is_notification(body):
                    yield bytes(body)
                    body.clear()
            body += chunk
            if len(body) > self.max_message:
                raise self._too_large()
        yield bytes(body)

    async def events(
        self, response: aiohttp.ClientResponse, reader: EventReader
    ) -> AsyncIterator[Event]:
        reader.restart()
        try:
            async for chunk in response.content.iter_any():
                for event in reader.feed(chunk):
                    yield event
        except EventTooLarge:
            raise self._too_large() from None

    def without_credentials(self, text: str) -> str:
        """For quoting an error page, which may repeat the request."""
        values = [*self._remote.headers.values(), *self.url.parts, *self.url.query.values()]
        for word in " ".join(values).split():
            if len(word) >= 8:
                text = text.replace(word, "***")
        return text

    def _redirected(self, response: aiohttp.ClientResponse) -> URL:
        url = self.resolve(response.url, response.headers.get("Location", ""))
        # Only these two say that a POST was not acted on.
        if response.method == "POST" and response.status not in (307, 308):
            raise Failure(
                f"{self.origin} answered with an HTTP {response.status} redirect; check --url"
            )
        return url

    def _too_large(self) -> Failure:
        return Failure(
            f"{self.origin} sent a message larger than {self.max_message} bytes; see --max-message"
        )

    def _in_words(self, error: Exception) -> Failure:
        place = self.origin + (" through the proxy" if self._remote.proxy else "")
        match error:
            case aiohttp.ClientConnectorCertificateError():
                why = getattr(error.certificate_error, "verify_message", "verification failed")
                return Failure(
                    f"the TLS certificate of {place} is not trusted ({why});"
                    " for a private authority, set SSL_CERT_FILE"
                )
            case aiohttp.ClientSSLError():
                why = "the TLS handshake failed"
            case aiohttp.ClientConnectorDNSError():
                why = "the name was not found"
            case aiohttp.ClientConnectorError():
                why = os.strerror(error.errno).lower() if error.errno else "connection refused"
            case aiohttp.ConnectionTimeoutError():
                why = f"timed out after {CONNECT_SECONDS} s"
            case aiohttp.ClientHttpProxyError():
                why = f"it answered HTTP {error.status}"
            case aiohttp.ClientResponseError():
                return Failure(f"{place} did not answer in valid HTTP; check --url")
            case _:
                return BrokenConnection(
                    f"the connection to {place} broke before the answer; the request may have run"
                )
        return BrokenConnection(f"cannot connect to {place}: {why}")

    async def _unauthorized(self, response: aiohttp.ClientResponse) -> Failure:
        refusal = f"{self.origin} answered HTTP 401 Unauthorized"
        if any(name.lower() == "authorization" for name in self._remote.headers):
            return Failure(f"{refusal}; check the credential in --bearer-file or --header-env")
        if await self._offers_oauth(response):
            return Failure(
                f"{refusal} and wants an OAuth login, which herkos cannot do; connect the client"
                " to it directly, or give a token with --bearer-file or --header-env",
                {"herkos": "oauth"},
            )
        return Failure(f"{refusal}; give a valid credential with --bearer-file or --header-env")

    async def _offers_oauth(self, response: aiohttp.ClientResponse) -> bool:
        if "resource_metadata" in " ".join(response.headers.getall("WWW-Authenticate", [])).lower():
            return True
        resource = "/.well-known/oauth-protected-resource"
        for path in (resource + self.url.path, resource, "/.well-known/oauth-authorization-server"):
            with suppress(aiohttp.ClientError, OSError, Failure):
                async with self._http.get(
                    self.url.with_path(path), allow_redirects=False, timeout=_OAUTH_LOOKUP
                ) as found:
                    if found.status == 200 and b'"authorization_' in await self.body(found):
                        return True
        return False
