"""Each failure is an error under the request's own id, and the next request works."""

import gzip
import json
import socket

import pytest

from tests.broker.http.talk import META, call, echoed
from tests.support.fake_http import FakeHttp

ANSWER = b'{"jsonrpc":"2.0","id":"x","result":{"text":"%b"}}'


def streamed(*chunks):
    return lambda request: (request.start(), request.wfile.write(b"".join(chunks)))


def cut_short(request):
    request.start(200, "application/json", Content_Length=100)
    request.wfile.write(b"{")


FAULTS = {
    "401": (lambda request: request.reply(401), "HTTP 401"),
    "403": (lambda request: request.reply(403), "HTTP 403"),
    "429": (lambda request: request.reply(429), "HTTP 429"),
    "502 page": (lambda request: request.reply(502, b"<html>", "text/html"), "HTTP 502"),
    "500 error": (
        lambda request: request.reply(500, request.error(1, "Disk full")),
        "500: Disk full",
    ),
    "error without id": (lambda request: request.reply(200, request.error(1, "Oops")), "Oops"),
    "202": (lambda request: request.reply(202), "no valid answer"),
    "login page": (lambda request: request.reply(200, b"<html>\n", "text/html"), "text/html"),
    "another id": (
        lambda request: request.reply(200, {**request.result(), "id": 9}),
        "no valid answer",
    ),
    "no response": (lambda request: None, "may have run"),
    "not HTTP": (lambda request: request.wfile.write(b"hello\r\n\r\n"), "valid HTTP"),
    "short body": (cut_short, "may have run"),
    "empty stream": (streamed(b": hello\n\n"), "may have run"),
    "half an event": (streamed(b"data: ", ANSWER % b""), "may have run"),
    "large body": (lambda request: request.reply(200, ANSWER % (b"x" * 5000)), "--max-message"),
    "large event": (streamed(b"data: ", ANSWER % (b"x" * 5000), b"\n\n"), "--max-message"),
    "endless line": (streamed(b"x" * 100_000), "--max-message"),
    "large when unpacked": (
        lambda request: request.reply(
            200, gzip.compress(b" " * 1_000_000), Content_Encoding="gzip"
        ),
        "--max-message",
    ),
    "break in a string": (lambda request: request.reply(200, ANSWER % b"a\nb"), "not valid JSON"),
    "two messages": (
        lambda request: request.reply(
            200, b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n' + ANSWER % b""
        ),
        "herkos",
    ),
    "repeated key": (
        lambda request: request.reply(200, b'{"jsonrpc":"2.0","id":"x","result":1,"result":2}'),
        "repeated",
    ),
    "see other": (lambda request: request.reply(303, Location="/mcp"), "HTTP 303"),
    "bad location": (lambda request: request.reply(307, Location="http://[x"), "malformed"),
}


@pytest.mark.parametrize("meta", [None, META], ids=["legacy", "modern"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_the_call_is_not_repeated(server, connect, fault, meta):
    server.routes["tools/call"], cause = FAULTS[fault]
    client = connect(max_message=4096)
    assert cause in client.failure(call("x", meta=meta))
    assert client.heard == []
    assert len(server.seen("tools/call")) == 1
    server.routes.clear()
    assert echoed(client.ask(call("y", meta=meta, a=1))) == {"a": 1}


def test_a_refused_connection_is_named_and_the_server_may_come_later(connect, cleanup):
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        port = unopened.getsockname()[1]
        client = connect(url=f"http://127.0.0.1:{port}/mcp")
        assert "connection refused" in client.failure(call(1))
    cleanup.enter_context(FakeHttp(port))
    assert "result" in client.ask(call(2))


@pytest.mark.parametrize("as_event", [False, True])
def test_an_answer_on_many_lines_becomes_one_frame(server, connect, as_event):
    def pretty(request):
        text = json.dumps(request.result(a=["b\nc"]), indent=2).replace("\n", "\r\n")
        if as_event:
            request.start()
            request.event(text.replace("\n", "\ndata: "))
        else:
            request.reply(200, text.encode())

    server.routes["tools/call"] = pretty
    assert connect().ask(call(1))["result"] == {"a": ["b\nc"]}


def test_a_large_answer_keeps_its_bytes(server, connect):
    answer = ANSWER % (b"\\ud800 \xc3\xa9" * 300_000)
    server.routes["tools/call"] = streamed(b"data: ", answer, b"\n\n")
    client = connect()
    client.send(call("x", filler="y" * 2_000_000))
    assert client.receive_line() == answer + b"\n"


def test_resuming_gives_up_when_it_brings_nothing(server, connect):
    server.routes["tools/call"] = streamed(b"id: 1\nretry: 1\ndata:\n\n")
    server.routes["GET /mcp"] = streamed()
    assert "may have run" in connect().failure(call(1))
    assert (len(server.seen("tools/call")), len(server.seen("GET"))) == (1, 3)
