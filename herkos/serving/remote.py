"""`serve --url`: from flags and the environment to a bridge. No message here shows a secret."""

import os
import re
import ssl
import urllib.request
from collections.abc import Mapping

from yarl import URL

from broker.http.addresses import is_loopback
from broker.http.headers import TOKEN
from broker.http.remote.bridge import Bridge
from broker.http.remote.endpoint import Remote
from broker.transport.upstream import Upstream
from herkos.errors import HerkosError
from herkos.serving.service import notify
from herkos.settings.schema import DEFAULT_MAX_MESSAGE, Settings

_CA_FILE_VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
)
_FRAMING_HEADERS = ("content-length", "transfer-encoding", "mcp-session-id")


def connect_remote(settings: Settings, env: Mapping[str, str]) -> Upstream:
    uses_definitions = bool(settings.baseline or settings.read_only or settings.check_schema)
    return Bridge(
        describe_remote(settings, env),
        pinned=uses_definitions and not settings.observe,
        warn=notify,
    )


def describe_remote(settings: Settings, env: Mapping[str, str]) -> Remote:
    """Raises HerkosError for anything that would fail every request. Contacts no one."""
    url = _parse_url(settings.url or "")
    if url is None:
        raise HerkosError("--url must be a whole address, such as https://example.com/mcp")
    if url.user is not None or url.password is not None:
        raise HerkosError(
            "--url holds a user name or password, which any process can read there;"
            " remove it and use --header-env Authorization=VAR"
        )
    headers = _credentials(settings, env)
    exposed = url.scheme == "http" and not is_loopback(url.host or "")
    if headers and exposed and not settings.allow_plain_http:
        raise HerkosError(
            f"credentials would travel unencrypted to {url.origin()};"
            " use https, or accept that with --allow-plain-http"
        )
    tls = _trust(env) if url.scheme == "https" else None
    return Remote(url, headers, _proxy(url, env), tls, settings.max_message or DEFAULT_MAX_MESSAGE)


def read_token(path: str, flag: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            token = file.read(16_384).strip()
    except OSError as error:
        raise HerkosError(f"cannot read {flag} {path}: {error.strerror}") from None
    if not (found := re.fullmatch(r"(?i:Bearer +)?([!-~]{1,8000})", token)):
        raise HerkosError(f"{flag} {path} must hold one token, in ASCII, and nothing else")
    return found[1]


def _parse_url(text: str) -> URL | None:
    try:
        url = URL(text.strip())
        valid = url.scheme in ("http", "https") and url.port and (url.raw_host or "").encode("idna")
    except ValueError:
        return None
    return url if valid else None


def _credentials(settings: Settings, env: Mapping[str, str]) -> dict[str, str]:
    pairs = [_header(assignment, env) for assignment in settings.header_env]
    if settings.bearer_file:
        pairs.append(
            ("Authorization", "Bearer " + read_token(settings.bearer_file, "--bearer-file"))
        )
    if settings.bearer_env:
        header, token = _header(f"Authorization={settings.bearer_env}", env)
        pairs.append((header, f"Bearer {token}"))
    names = [name.lower() for name, _ in pairs]
    for name in names:
        if names.count(name) > 1:
            raise HerkosError(
                f"the header {name} is given twice; keep one --header-env or --bearer-file"
            )
        if name in _FRAMING_HEADERS:
            raise HerkosError(f"herkos sets the header {name} itself; remove its --header-env")
    return dict(pairs)


def _header(assignment: str, env: Mapping[str, str]) -> tuple[str, str]:
    name, _, variable = assignment.partition("=")
    if not (TOKEN.fullmatch(name) and variable):
        raise HerkosError("--header-env takes HEADER=VAR: the names of a header and of a variable")
    if variable not in env:
        # What does not look like a variable's name may be the secret itself.
        shown = variable if re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable) else "the variable"
        raise HerkosError(f"--header-env {name}: {shown} is not set; set it to the header's value")
    value = env[variable].strip()
    if not value.isprintable():
        raise HerkosError(
            f"--header-env {name}: {variable} holds a line break or control character"
        )
    return name, value


def _proxy(url: URL, env: Mapping[str, str]) -> URL | None:
    def setting(name: str) -> str:
        return env.get(name) or env.get(name.upper(), "")

    address = setting(f"{url.scheme}_proxy") or setting("all_proxy")
    if not address or is_loopback(url.host or ""):
        return None
    exempt = {"no": setting("no_proxy")}
    if urllib.request.proxy_bypass_environment(f"{url.host}:{url.port}", exempt):  # type: ignore[attr-defined]
        return None
    if proxy := _parse_url(address if "://" in address else f"http://{address}"):
        return proxy
    raise HerkosError(
        f"only an HTTP proxy can be used; set {url.scheme.upper()}_PROXY to one,"
        f" or add {url.host} to NO_PROXY"
    )


def _trust(env: Mapping[str, str]) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if folder := env.get("SSL_CERT_DIR"):
        for each in filter(None, folder.split(os.pathsep)):
            context.load_verify_locations(capath=each)
    for path, variable in {env[name]: name for name in _CA_FILE_VARIABLES if env.get(name)}.items():
        try:
            context.load_verify_locations(cafile=path)
        except OSError:
            notify(f"ignoring {variable}, since {path} holds no readable certificate")
    return context
