"""The cookies of one origin, such as a load balancer's, sent back exactly as they were set."""

from email.message import Message as HeaderBlock
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any
from urllib.request import Request as CookieRequest

from yarl import URL

from broker.http import limits


class Cookies:
    def __init__(self) -> None:
        # Every request goes to the one origin, so `Secure` has nothing to keep a cookie from.
        self._jar = CookieJar(DefaultCookiePolicy(secure_protocols=("https", "http")))

    def keep(self, url: URL, set_cookies: list[str]) -> None:
        if len(self._jar) + len(set_cookies) > limits.MAX_COOKIES:
            self._jar.clear()
        response: Any = _Response(set_cookies[: limits.MAX_COOKIES])
        self._jar.extract_cookies(response, CookieRequest(str(url)))

    def header_for(self, url: URL) -> str | None:
        if not self._jar:
            return None
        request = CookieRequest(str(url))
        self._jar.add_cookie_header(request)
        return request.get_header("Cookie")


class _Response:
    """As much of a urllib response as the jar reads."""

    def __init__(self, set_cookies: list[str]) -> None:
        self._headers = HeaderBlock()
        for value in filter(str.isprintable, set_cookies):  # Others cannot be sent back.
            self._headers["Set-Cookie"] = value

    def info(self) -> HeaderBlock:
        return self._headers
