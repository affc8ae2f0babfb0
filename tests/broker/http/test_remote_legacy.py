import json
import socket
import threading

import pytest

from broker.http import limits
from tests.broker.http.talk import HELLO, META, PATIENCE, call, echoed, message, until
from tests.support.fake_http import FakeHttp

PROGRESS = message("notifications/progress", progressToken=1, progress=1)


def test_a_session_is_joined_used_and_ended(server, connect):
    client = connect()
    request = call(1, word="é")
    client.send(message("initialize", 0, **HELLO), message("notifications/initialized"), request)
    assert [client.receive()["id"], echoed(client.receive())] == [0, {"word": "é"}]
    client.socket.shutdown(socket.SHUT_WR)
    client.thread.join(PATIENCE)
    later = [each for each in server.requests[1:] if each.command != "GET"]
    assert [each.method or each.command for each in later] == [
        "notifications/initialized",
        "tools/call",
        "DELETE",
    ]
    assert {each.headers["Mcp-Session-Id"] for each in later} == server.sessions
    assert {each.headers["MCP-Protocol-Version"] for each in later} == {"2025-06-18"}
    assert later[1].body == json.dumps(request).encode()


def test_a_denied_call_never_leaves(server, connect):
    assert "denied" in connect(deny_tool=("echo",)).shake_hands().failure(call(1))
    assert server.seen("tools/call") == []


def test_calls_run_side_by_side_and_streams_are_relayed_as_they_come(server, connect):
    go_on = threading.Event()

    def slow(request):
        request.start()
        request.event(PROGRESS)
        go_on.wait(PATIENCE)
        request.event(request.result())

    server.routes["tools/call"] = slow
    client = connect()
    client.send(*(call(number) for number in range(20)))
    assert [client.receive() for _ in range(20)] == [PROGRESS] * 20
    go_on.set()
    assert {client.receive()["id"] for _ in range(20)} == set(range(20))


def test_calls_past_the_limit_wait_and_can_be_cancelled(server, connect, monkeypatch):
    monkeypatch.setattr(limits, "MAX_IN_FLIGHT", 2)
    server.routes["tools/call"] = lambda request: request.wait_for_hang_up()
    client = connect()
    client.send(call(1), call(2), call(3), message("ping", 4))
    until(lambda: len(server.seen("tools/call")) == 2)
    client.send(*(message("notifications/cancelled", requestId=number) for number in (3, 1)))
    assert client.receive()["id"] == 4
    assert sorted(each.message["id"] for each in server.seen("tools/call")) == [1, 2]
    until(lambda: len(server.seen("notifications/cancelled")) == 2)


def test_the_standing_stream_carries_requests_and_is_reopened(server, connect):
    def stream(request):
        request.start()
        number = int(request.headers.get("Last-Event-ID", 0)) + 1
        request.event(message("roots/list", number), id=number, retry=1)
        if number == 2:
            request.wait_for_hang_up()

    server.routes["GET /mcp"] = stream
    client = connect().shake_hands()
    assert [client.receive()["id"], client.receive()["id"]] == [1, 2]
    reply = {"jsonrpc": "2.0", "id": 2, "result": {"roots": []}}
    client.send(reply)
    until(lambda: reply in [each.message for each in server.requests])


def test_a_broken_stream_is_resumed_and_the_call_is_not_repeated(server, connect):
    def begin(request):
        request.start()
        request.event("", id="a", retry=1)
        request.wfile.write(b'id: b\ndata: {"half')

    def finish(request):
        request.start()
        request.event(server.seen("tools/call")[0].result(after=request.headers["Last-Event-ID"]))

    server.routes.update({"tools/call": begin, "GET /mcp": finish})
    assert connect().ask(call(1))["result"] == {"after": "a"}
    assert len(server.seen("tools/call")) == 1


def test_an_expired_session_is_renewed_once_for_all_waiting_calls(server, connect):
    client = connect().shake_hands()
    client.ask(call(1))
    server.sessions.clear()
    client.send(*(call(number, n=number) for number in range(2, 8)))
    received = [client.receive() for _ in range(7)]
    assert received[0]["method"] == "notifications/tools/list_changed"
    assert sorted(echoed(each)["n"] for each in received[1:]) == [2, 3, 4, 5, 6, 7]
    assert [each.message["params"] for each in server.seen("initialize")] == [HELLO, HELLO]
    renewed = [
        each for each in server.requests if each.headers["Mcp-Session-Id"] in server.sessions
    ]
    assert renewed[0].method == "notifications/initialized"
    assert [each.method for each in renewed].count("tools/call") == 6


def test_a_session_is_also_renewed_when_the_server_says_400(server, connect):
    def forgetful(request):
        del server.routes["tools/call"]
        request.reply(400, request.error(-32000, "Bad Request: No valid session ID provided"))

    server.routes["tools/call"] = forgetful
    assert echoed(connect().shake_hands().ask(call(1, a=1))) == {"a": 1}
    assert len(server.seen("initialize")) == 2


def test_renewal_is_tried_once_for_each_request(server, connect):
    client = connect().shake_hands()
    server.routes["tools/call"] = lambda request: request.reply(404)
    assert "ended the session" in client.failure(call(1))
    server.routes["initialize"] = lambda request: request.reply(503)
    assert "could not be renewed" in client.failure(call(2))
    server.routes.clear()
    server.sessions.clear()
    assert "result" in client.ask(call(3))
    assert len(server.seen("initialize")) == 4


@pytest.mark.parametrize("still_read_only", [True, False])
def test_a_renewed_session_cannot_swap_a_tool_under_an_allowed_call(
    server, connect, still_read_only
):
    server.tools[0]["annotations"] = {"readOnlyHint": True}
    client = connect(read_only=True).shake_hands()
    assert "result" in client.ask(call(1))
    server.sessions.clear()
    server.tools[0]["annotations"] = {"readOnlyHint": still_read_only}
    answers = [client.ask(call(2)), client.ask(call(3))]
    ran = [
        each
        for each in server.seen("tools/call")
        if each.headers["Mcp-Session-Id"] in server.sessions
    ]
    assert len(ran) == (2 if still_read_only else 0)
    if not still_read_only:
        assert "the tool changed" in answers[0]["error"]["message"]
        assert "read-only" in answers[1]["error"]["message"]


def test_a_legacy_servers_refusal_of_the_probe_is_relayed_under_its_id(server, connect):
    server.routes["server/discover"] = lambda request: request.reply(
        400, request.error(-32000, "No")
    )
    client = connect()
    assert client.ask(message("server/discover", "probe", _meta=META))["error"]["code"] == -32000
    assert "result" in client.shake_hands().ask(call(1))


@pytest.fixture
def old_server(cleanup):
    return cleanup.enter_context(FakeHttp(old_sse=True))


def test_http_with_sse_is_the_fallback_and_is_renewed_too(old_server, connect):
    client = connect(url=old_server.url).shake_hands()
    assert echoed(client.ask(call(1, a=1))) == {"a": 1}
    old_server.routes["tools/call"] = lambda request: (
        request.reply(202),
        old_server.stream.put(None),
    )
    assert "may have run" in client.failure(call(2))
    old_server.routes.clear()
    assert echoed(client.ask(call(3, a=3))) == {"a": 3}
    assert client.heard == ["notifications/tools/list_changed"]
    assert [each.message["id"] for each in old_server.seen("tools/call")] == [1, 2, 3]


def test_an_old_server_may_answer_the_first_post_with_its_stream(old_server, connect):
    def stream(request):
        request.start()
        request.event("/messages", event="endpoint")
        request.wait_for_hang_up()

    old_server.routes["POST /mcp"] = stream
    assert "result" in connect(url=old_server.url).shake_hands().ask(call(1))


def test_an_sse_endpoint_on_another_origin_is_not_used(server, old_server, connect):
    old_server.routes["GET /mcp"] = lambda request: (
        request.start(),
        request.event(server.url, event="endpoint"),
    )
    assert "another origin" in connect(url=old_server.url).failure(
        message("initialize", 0, **HELLO)
    )
    assert server.requests == []


def test_a_wrong_path_is_reported_by_its_first_status(server, connect):
    server.routes["initialize"] = lambda request: request.reply(404)
    assert "HTTP 404" in connect().failure(message("initialize", 0, **HELLO))


def test_a_modern_refusal_of_the_handshake_brings_no_fallback(server, connect):
    server.routes["initialize"] = lambda request: request.reply(
        400, request.error(-32022, "Version")
    )
    assert connect().ask(message("initialize", 0, **HELLO))["error"]["code"] == -32022
    assert server.seen("GET") == []
