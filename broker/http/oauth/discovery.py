"""From a server's URL to its authorization server: RFC 9728, then RFC 8414 or OpenID Connect."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import structs
from yarl import URL

from broker.http import events
from broker.http.addresses import parse_url, same_origin, share_origin
from broker.http.oauth.challenge import (
    Challenge,
    joined_scopes,
    read_challenge,
    resource_metadata_urls,
)
from broker.http.oauth.dialects import dialect_of
from broker.http.oauth.fetcher import Fetcher
from broker.http.oauth.model import LoginOptions, Names, OAuthError, Protection, Provider
from broker.http.remote.failures import speaks_of_lost_session
from broker.protocol import replies
from broker.protocol.frames import LIST

T = TypeVar("T")
_S256 = ("S256",)


class ResourceMetadata(msgspec.Struct):
    resource: str
    authorization_servers: Names = None
    scopes_supported: Names = None


class KnockAnswer(NamedTuple):
    """How a server answered a harmless request. `challenge` is None if it asked for no token."""

    status: int
    challenge: Challenge | None


async def knock(fetcher: Fetcher, headers: Mapping[str, str]) -> KnockAnswer:
    """Ask for the tool list, only to learn whether these headers get past authorization."""
    accept = {**headers, "Accept": f"application/json, {events.CONTENT_TYPE}"}
    body = replies.encode(id=replies.private_id(), method=LIST, params={}).decode()
    posting = {**accept, "Content-Type": "application/json"}
    page = await fetcher.send("POST", fetcher.server, posting, body)
    if page.status in (404, 405, 406):  # an HTTP+SSE server takes only GET here
        page = await fetcher.send("GET", fetcher.server, accept)
    offered = page.headers.getall("WWW-Authenticate", [])
    has_token = "Authorization" in headers
    wants_only_a_session = has_token and not offered and speaks_of_lost_session(page.body)
    is_refused = page.status == 401 or (page.status == 403 and offered)
    challenge = read_challenge(offered) if is_refused and not wants_only_a_session else None
    return KnockAnswer(page.status, challenge)


async def discover(
    fetcher: Fetcher, challenge: Challenge | None, options: LoginOptions
) -> Protection:
    server = fetcher.server
    resource = str(server.with_query(None).with_fragment(None)).rstrip("/")
    about = None
    try:
        about = await _resource_metadata(fetcher, challenge)
        if about and not (options.resource or "resource" in options.parameters):
            resource = _own_resource(about, server)
        provider = await _find_provider(fetcher, challenge, about, options)
    except OAuthError:
        if not _has_endpoints(options):  # With those, metadata is welcome but not needed.
            raise
        provider = None
    scopes = (challenge and challenge.scopes) or (about and about.scopes_supported) or ()
    return Protection(resource, _with_endpoints(provider, options), joined_scopes(scopes))


async def _find_provider(
    fetcher: Fetcher,
    challenge: Challenge | None,
    about: ResourceMetadata | None,
    options: LoginOptions,
) -> Provider | None:
    if options.metadata_url:
        return await _named_provider(fetcher, options.metadata_url)
    origin = str(fetcher.server.origin())
    issuers = about and about.authorization_servers
    issuer = issuers[0] if issuers else origin
    provider = await _provider(fetcher, issuer)
    if _has_endpoints(options):
        return provider
    if provider:
        _check_issuer(provider, issuer)
        return provider
    if issuers:
        raise OAuthError(
            f"{issuer:.200} publishes no OAuth metadata; if you know its address, give it to"
            " --metadata-url, or else use --authorization-url and --token-url"
        )
    if challenge is None:
        raise OAuthError(
            f"{origin} does not ask for a login; check the URL, or name its provider with"
            " --metadata-url"
        )
    return _default_provider(origin)


async def _resource_metadata(
    fetcher: Fetcher, challenge: Challenge | None
) -> ResourceMetadata | None:
    server = fetcher.server
    addresses = resource_metadata_urls(server)
    if named := challenge and challenge.resource_metadata:
        addresses.insert(0, f"{server.origin()}{named}" if named.startswith("/") else named)
    return await _first_document(fetcher, addresses, ResourceMetadata, "resource")


def _own_resource(about: ResourceMetadata, server: URL) -> str:
    """Or a server could have the user sign in to another, and be handed that one's token."""
    if not _covers(about.resource, server):
        raise OAuthError(
            f"the metadata of {server.origin()} is for another resource, {about.resource:.200};"
            " if that is the server you mean, use its address, and if you know it to be this"
            " server's own name at its provider, give it to `--param resource=NAME`"
        )
    return about.resource


def _covers(resource: str, server: URL) -> bool:
    url = parse_url(resource)
    if url is None or not same_origin(url, server):
        return False
    return (server.path.rstrip("/") + "/").startswith(url.path.rstrip("/") + "/")


async def _provider(fetcher: Fetcher, issuer: str) -> Provider | None:
    url = await fetcher.checked(issuer)
    origin, path = url.origin(), url.raw_path.rstrip("/")
    addresses = [
        f"{origin}/.well-known/oauth-authorization-server{path}",
        f"{origin}/.well-known/openid-configuration{path}",
        f"{origin}{path}/.well-known/openid-configuration",
    ]
    return await _first_document(fetcher, addresses, Provider, "token_endpoint")


def _check_issuer(provider: Provider, named: str) -> None:
    """Metadata in another issuer's name could have that one's code sent to a stranger.

    So another name passes only if it and the token endpoint belong to the provider that was named.
    """
    # Libraries add or drop a last slash, so the two documents often differ by that.
    if provider.issuer.rstrip("/") == named.rstrip("/"):
        return
    urls = [parse_url(each) for each in (named, provider.issuer, provider.token_endpoint)]
    origins = {str(url.origin()) if url else "" for url in urls}
    vendors_own = {f"https://{host}" for host in dialect_of(provider).hosts}
    lacks_tenant = named.startswith(provider.issuer.rstrip("/") + "/") or provider.is_called(named)
    if not (origins <= vendors_own or (len(origins) == 1 and lacks_tenant)):
        raise OAuthError(
            f"the OAuth metadata of {named:.200} names another issuer, {provider.issuer:.200},"
            f" so it was not used; if you trust it, add `--metadata-url {provider.found_at:.300}`"
        )


async def _named_provider(fetcher: Fetcher, address: str) -> Provider:
    """The user vouches for this address, so it may name any issuer, and need not declare PKCE."""
    found = await _first_document(fetcher, [address], Provider, "token_endpoint")
    if found is None:
        raise OAuthError(f"{address} holds no OAuth metadata; check the address in --metadata-url")
    return structs.replace(found, code_challenge_methods_supported=_S256)


def _has_endpoints(options: LoginOptions) -> bool:
    return bool(options.token_url and (options.authorization_url or options.client_credentials))


def _with_endpoints(found: Provider | None, options: LoginOptions) -> Provider:
    """The user's own endpoints are taken as written. Metadata for the same ones adds the rest."""
    if options.token_url and _has_endpoints(options):
        token_path = options.token_url.partition("?")[0]
        is_same = found and found.token_endpoint.partition("?")[0] == token_path
        found = found if is_same else Provider("", options.token_url)
    assert found
    if options.authorization_url:
        found.authorization_endpoint = options.authorization_url
        found.code_challenge_methods_supported = _S256
    if options.token_url and not share_origin(found.revocation_endpoint or "", options.token_url):
        found.revocation_endpoint = None  # The server chose it, and it would be sent the tokens.
    if options.authorization_url and options.token_url:
        found.issuer = ""  # It was not checked, so no answer is held to it.
    found.token_endpoint = options.token_url or found.token_endpoint
    return found


def _default_provider(origin: str) -> Provider:
    """The endpoints that revision 2025-03-26 gives a server with no metadata."""
    return Provider(
        origin,
        f"{origin}/token",
        f"{origin}/authorize",
        f"{origin}/register",
        code_challenge_methods_supported=_S256,
    )


async def _first_document(
    fetcher: Fetcher, addresses: list[str], kind: type[T], sign: str
) -> T | None:
    """The first that is found. Many servers answer 200 at any path, so it must have `sign`."""
    for address in dict.fromkeys(addresses):
        page = await fetcher.get(address)
        if page.status == 200 and sign in page.json:
            try:
                return msgspec.convert(page.json | {"found_at": address}, kind)
            except msgspec.ValidationError as error:
                origin = URL(address).origin()
                raise OAuthError(f"the OAuth metadata at {origin} is malformed: {error}") from None
    return None
