"""Requests to addresses that a server chose, and that may therefore be hostile."""

import asyncio
import json
import re
import socket
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import parse_qsl

import aiohttp
from aiohttp.abc import ResolveResult
from multidict import CIMultiDictProxy
from yarl import URL

from broker.http import limits, messages, network
from broker.http.addresses import parse_url, same_origin
from broker.http.oauth.model import OAuthError, OutcomeUnknown
from broker.protocol.frames import Json, as_object
from scanner.detect.hosts import Zone, as_address, is_loopback, zone_of

# RFC 3986's characters, so no space, double quote or backslash that a browser might read otherwise.
_PLAIN_URL = re.compile(r"[A-Za-z0-9._~:/?\[\]@!$&'()*+,;=%|-]{1,4000}")
_LOCAL_NAME = re.compile(r"[^.]*|.*\.(localhost|local|internal|lan|home\.arpa)|[\d.]+|0x.*")


class Fetched(NamedTuple):
    status: int
    headers: CIMultiDictProxy[str]
    body: bytes
    json: Json  # empty for whatever is neither a JSON object nor a form


class _PinnedResolver(aiohttp.ThreadedResolver):
    """Looks each name up once, so that the address that was checked is the one connected to."""

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[tuple[str, int], list[ResolveResult]] = {}

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        key = host.rstrip("."), port
        if key not in self._known:
            self._known[key] = await super().resolve(host, port, socket.AF_UNSPEC)
        return self._known[key]


class Fetcher:
    """Reaches no further into the user's network than `zone`, which is the server's own."""

    def __init__(
        self,
        server: URL,
        env: Mapping[str, str],
        http: aiohttp.ClientSession,
        resolver: _PinnedResolver,
    ) -> None:
        self.server, self.zone = server, Zone.PUBLIC
        self._env, self._http, self._resolver = env, http, resolver

    async def server_zone(self) -> Zone:
        """Behind a proxy, what the name means here says nothing of who answers."""
        if network.proxy_for(self.server, self._env) and not as_address(self.server.host or ""):
            return Zone.PUBLIC
        return min(await self._zones(self.server), default=Zone.PUBLIC)

    async def checked(self, text: str, *, for_browser: bool = False) -> URL:
        """The address, if it is one that this server may send the user or a request to."""
        url = parse_url(text) if _PLAIN_URL.fullmatch(text) else None
        server = self.server.origin()
        if url is None or url.user is not None or url.password is not None:
            raise OAuthError(f"{server} names an address that is no plain https URL: {text:.100}")
        is_local = is_loopback(url.host or "") and is_loopback(self.server.host or "")
        if url.scheme != "https" and not is_local:
            raise OAuthError(f"{server} names {url.origin()}, which is not https; it was not used")
        if same_origin(url, self.server):
            return url
        zones = await self._zones(url)
        if not zones and not (for_browser or network.proxy_for(url, self._env)):
            raise OAuthError(f"cannot connect to {url.origin()}: the name was not found")
        if not zones and _LOCAL_NAME.fullmatch((url.raw_host or "").rstrip(".")):
            zones = [Zone.PRIVATE]
        if max(zones, default=Zone.PUBLIC) > self.zone:
            raise OAuthError(
                f"{server} names {url.origin()}, which is a private address, and nothing was sent"
                " there; if that is your own sign-in service, use `herkos login"
                " --allow-private-network`"
            )
        return url

    async def get(self, address: str) -> Fetched:
        """Follows redirects, and checks each address on the way."""
        for _ in range(limits.MAX_REDIRECTS + 1):
            url = await self.checked(address)
            page = await self.send("GET", url, {"Accept": "application/json"})
            if not (address := _location(url, page)):
                return page
        raise OAuthError(f"{url.origin()} redirected more than {limits.MAX_REDIRECTS} times")

    async def send(
        self, method: str, url: URL, headers: Mapping[str, str], body: str | None = None
    ) -> Fetched:
        """Follows only a redirect that keeps the method and origin, since this may be secret."""
        for _ in range(limits.MAX_REDIRECTS):
            page = await self._exchange(method, url, headers, body)
            target = parse_url(_location(url, page))
            if page.status not in (307, 308) or not (target and same_origin(target, url)):
                break
            url = target.with_user(None)
        return page

    async def _exchange(
        self, method: str, url: URL, headers: Mapping[str, str], body: str | None
    ) -> Fetched:
        proxy = network.proxy_for(url, self._env)
        place = f"{url.origin()}{' through the proxy' if proxy else ''}"
        try:
            async with (
                asyncio.timeout(limits.OAUTH_REQUEST_SECONDS),
                self._http.request(
                    method, url, headers=headers, data=body, proxy=proxy, allow_redirects=False
                ) as response,
            ):
                content = await _body_of(response)
                fields = _fields_in(content, response.content_type)
                return Fetched(response.status, response.headers, content, fields)
        except (aiohttp.ClientError, OSError) as error:
            if reason := network.why_not_connected(error, place):
                raise OAuthError(reason) from None
            raise OutcomeUnknown(f"{place} gave no whole answer") from None

    async def _zones(self, url: URL) -> list[Zone]:
        if address := as_address(url.host or ""):
            return [zone_of(address)]
        try:
            found = await self._resolver.resolve(url.raw_host or "", url.port or 0)
        except OSError:
            return []
        return [zone_of(ip_address(each["host"])) for each in found]


@asynccontextmanager
async def open_fetcher(
    server: URL, env: Mapping[str, str], warn: Callable[[str], None], zone: Zone | None = None
) -> AsyncIterator[Fetcher]:
    """`zone` is where the server was at sign-in; without it, the server is looked up."""
    resolver, tls = _PinnedResolver(), network.tls_context(env, warn)
    # No connection is used twice: a request lost on a stale one might have been acted on.
    connector = aiohttp.TCPConnector(resolver=resolver, ssl=tls, force_close=True)
    async with network.open_session(connector) as http:
        fetcher = Fetcher(server, env, http, resolver)
        fetcher.zone = await fetcher.server_zone() if zone is None else zone
        yield fetcher


def _location(url: URL, page: Fetched) -> str:
    with suppress(ValueError):
        if 300 <= page.status < 400 and "Location" in page.headers:
            return str(url.join(URL(page.headers["Location"])))
    return ""


async def _body_of(response: aiohttp.ClientResponse) -> bytes:
    """A stream may never end, so it is not read."""
    if response.content_type == "text/event-stream":
        return b""
    body = await messages.read_body(response.content.iter_any(), limits.MAX_OAUTH_BYTES)
    if body is None:
        origin = response.url.origin()
        raise OutcomeUnknown(f"{origin} sent more than {limits.MAX_OAUTH_BYTES} bytes")
    return body


def _fields_in(body: bytes, content_type: str) -> Json:
    try:
        if content_type == "application/x-www-form-urlencoded":
            return dict(parse_qsl(body.decode()))
        return as_object(json.loads(body))
    except (ValueError, RecursionError):
        return {}
