"""Servers and load balancers as they really behave."""

import pytest

from broker.http import limits
from tests.broker.http.talk import HELLO, META, call, message
from tests.support.fake_http import FakeHttp

INITIALIZE = message("initialize", 0, **HELLO)


def setting(**headers):
    return lambda request: request.reply(200, request.result(), **headers)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize(
    "cookie", ["route=node2", "AWSALB=a+b/c==", 'q="a b"', 'j={"a":1,"b":[2]}', "a[b]=c,d", "e="]
)
def test_a_cookie_comes_back_as_it_was_set(server, connect, host, cookie):
    server.routes["ping"] = setting(Set_Cookie=f"{cookie}; Path=/; Secure; SameSite=None")
    client = connect(url=server.url.replace("127.0.0.1", host))
    client.ask(message("ping", 1))
    client.ask(call(2))
    assert server.requests[-1].headers["Cookie"] == cookie


def test_cookies_change_and_expire_beside_the_users_own(server, connect, monkeypatch):
    monkeypatch.setenv("COOKIE", "mine=a/b=")
    client = connect(header_env=("Cookie=COOKIE",))
    for number, cookie in enumerate(["r=1", "r=2", "s=3; Path=/other", "r=; Max-Age=0", "end=1"]):
        server.routes["ping"] = setting(Set_Cookie=cookie)
        client.ask(message("ping", number))
    added = [each.headers["Cookie"].removeprefix("mine=a/b=") for each in server.requests]
    assert added == ["", "; r=1", "; r=2", "; r=2", ""]


@pytest.mark.parametrize("cookie", ["a=\xff", "a=b; Expires=soon; Max-Age=x", "=", "a=\tb"])
def test_an_odd_cookie_does_not_break_the_session(server, connect, cookie):
    server.routes["ping"] = setting(Set_Cookie=cookie)
    client = connect()
    assert "result" in client.ask(message("ping", 1)) and "result" in client.ask(call(2))


def test_long_headers_are_read_up_to_a_stated_limit(server, connect):
    client = connect()
    server.routes["tools/call"] = setting(Policy="a" * 100_000, **{f"H{n}": "" for n in range(200)})
    assert "result" in client.ask(call(1))
    server.routes["tools/call"] = setting(Policy="a" * 2 * limits.MAX_HEADER_BYTES)
    assert "128 KiB" in client.failure(call(2))


@pytest.mark.parametrize("status", [400, 404, 405, 406, 415, 501])
def test_http_with_sse_is_found_however_a_post_is_refused(cleanup, connect, status):
    server = cleanup.enter_context(FakeHttp(old_sse=True))
    server.routes["POST /mcp"] = lambda request: request.reply(status)
    assert "result" in connect(url=server.url).shake_hands().ask(call(1))
    assert f"HTTP {status}" in connect(url=server.url, transport="http").failure(INITIALIZE)


def test_a_server_declared_as_sse_gets_no_post_at_its_stream(cleanup, connect):
    server = cleanup.enter_context(FakeHttp(old_sse=True))
    client = connect(url=server.url, transport="sse")
    assert client.ask(message("server/discover", "a", _meta=META))["error"]["code"] == -32601
    assert "result" in client.shake_hands().ask(call(1))
    assert [each.command for each in server.requests if each.path == "/mcp"] == ["GET"]


def test_a_server_declared_as_sse_may_have_moved_on(connect):
    assert "result" in connect(transport="sse").shake_hands().ask(call(1))


@pytest.mark.parametrize(
    ("status", "page"),
    [
        (400, b"Bad Request: No valid session ID provided"),
        (400, b'{"error": "Invalid session"}'),
        (400, b"No transport found for sessionId"),
        (401, b"Unauthorized: Session not found"),
        (410, b""),
    ],
)
def test_a_lost_session_is_renewed_in_whatever_words(server, connect, status, page):
    def forgetful(request):
        del server.routes["tools/call"]
        request.reply(status, page, "text/plain")

    server.routes["tools/call"] = forgetful
    assert "result" in connect().shake_hands().ask(call(1))
    assert len(server.seen("initialize")) == 2


def test_a_tools_own_complaint_about_a_session_is_no_lost_session(server, connect):
    error = -32602, "unknown session id in the arguments"
    server.routes["tools/call"] = lambda request: request.reply(400, request.error(*error))
    assert connect().shake_hands().failure(call(1)) == error[1]
    assert len(server.seen("tools/call")) == 1


def test_a_403_is_explained_with_the_servers_words(server, connect):
    server.routes["tools/call"] = lambda request: request.reply(403, b"Invalid Host", "text/plain")
    assert "403 Forbidden: Invalid Host; the credential may lack" in connect().failure(call(1))


@pytest.mark.parametrize(
    ("asked", "status", "code", "text", "advice"),
    [
        (INITIALIZE, 400, -32020, "a header is absent", "update the client"),
        (INITIALIZE, 400, -32022, "Unsupported version", "update the client"),
        (INITIALIZE, 404, -32601, "Method not found", "update the client"),
        (call(1, meta=META), 400, -32000, "Unsupported protocol version", "update the server"),
        (call(1, meta=META), 400, -32600, "Missing session ID", "update the server"),
    ],
)
def test_an_era_mismatch_is_explained_under_its_code(
    server, connect, asked, status, code, text, advice
):
    server.routes[asked["method"]] = lambda request: request.reply(
        status, request.error(code, text)
    )
    error = connect().ask(asked)["error"]
    assert error["code"] == code and error["message"].startswith(text)
    assert "protocol era" in error["message"] and advice in error["message"]


def test_a_large_call_keeps_its_mirrored_headers(server, connect):
    where = {"type": "string", "x-mcp-header": "Region"}
    server.tools[0]["inputSchema"]["properties"] = {"where": where}
    connect().ask(call(1, meta=META, where="eu", filler=[[]] * 5000))
    assert server.seen("tools/call")[0].headers["Mcp-Param-Region"] == "eu"
    assert server.seen("tools/list")[0].message["params"] == {"_meta": META}
