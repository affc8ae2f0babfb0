import json

from broker.http import limits
from tests.broker.http.talk import META, MODERN, call, message, until


def marked(name, header, kind="string"):
    properties = {"where": {"type": kind, "x-mcp-header": header}}
    return {"name": name, "inputSchema": {"type": "object", "properties": properties}}


def test_headers_repeat_the_body_even_when_a_call_comes_before_any_list(server, connect):
    server.tools = [marked("echo", "Region")]
    client = connect()
    for number, where in enumerate(["eu", "a\r\nX: é", None]):
        assert "result" in client.ask(call(number, meta=META, where=where))
    sent = [each.headers for each in server.seen("tools/call")]
    assert [each["Mcp-Param-Region"] for each in sent] == ["eu", "=?base64?YQ0KWDogw6k=?=", None]
    names = ["MCP-Protocol-Version", "Mcp-Method", "Mcp-Name", "Mcp-Session-Id"]
    assert [sent[0][name] for name in names] == [MODERN, "tools/call", "echo", None]
    assert [each.message["params"] for each in server.seen("tools/list")] == [{"_meta": META}]


def test_a_call_turned_away_for_its_headers_is_sent_again_only_with_new_ones(server, connect):
    def strict(request):
        if request.headers["Mcp-Param-Zone"]:
            request.reply(200, request.result())
        else:
            request.reply(400, request.error(-32020, "Header mismatch"))

    server.routes["tools/call"] = strict
    client = connect()
    assert client.ask(call(1, meta=META, where="a"))["error"]["code"] == -32020
    assert len(server.seen("tools/call")) == 1
    server.tools = [marked("echo", "Zone")]
    assert "result" in client.ask(call(2, meta=META, where="a"))


def test_a_call_goes_on_when_the_list_cannot_be_had(server, connect):
    server.routes["tools/list"] = lambda request: None
    assert "result" in connect().ask(call(1, meta=META))


def test_tools_with_forbidden_marks_are_hidden(server, connect):
    server.tools = [marked("a", "A B"), marked("b", "B"), marked("c", "C", "number")]
    assert connect().ask(message("tools/list", 1, _meta=META))["result"]["tools"] == [
        server.tools[1]
    ]


def test_cancelling_closes_the_stream_and_posts_nothing(server, connect):
    server.routes["tools/call"] = lambda request: (request.start(), request.wait_for_hang_up())
    client = connect()
    client.send(call(1, meta=META))
    [running] = until(lambda: server.seen("tools/call"))
    client.send(message("notifications/cancelled", requestId=1))
    until(lambda: hasattr(running, "hung_up"))
    client.ask(message("tools/list", 2, _meta=META))
    assert server.seen("notifications/cancelled") == []


def test_subscriptions_do_not_crowd_out_calls(server, connect, monkeypatch):
    monkeypatch.setattr(limits, "MAX_IN_FLIGHT", 1)
    server.routes["subscriptions/listen"] = lambda request: request.wait_for_hang_up()
    client = connect()
    client.send(message("subscriptions/listen", 1, _meta=META))
    assert "result" in client.ask(call(2, meta=META))


def test_a_broken_stream_is_not_resumed(server, connect):
    server.routes["tools/call"] = lambda request: (
        request.start(),
        request.event("", id=1, retry=1),
    )
    assert "may have run" in connect().failure(call(1, meta=META))
    assert server.seen("GET") == []


def test_notifications_may_stand_before_a_json_answer(server, connect):
    def lines(request):
        parts = [message("notifications/message"), request.result()]
        request.reply(200, "\n".join(map(json.dumps, parts)).encode())

    server.routes["tools/call"] = lines
    client = connect()
    assert "result" in client.ask(call(1, meta=META))
    assert client.heard == ["notifications/message"]


def test_the_bridge_does_not_list_where_that_is_denied(server, connect):
    assert "result" in connect(deny_method=("tools/list",)).ask(call(1, meta=META))
    assert server.seen("tools/list") == []


def test_the_bridge_does_not_list_where_a_managed_policy_denies_that(
    server, connect, tmp_path, monkeypatch
):
    (tmp_path / "managed.toml").write_text('version = 1\ndeny-method = ["tools/list"]\n')
    monkeypatch.setenv("HERKOS_MANAGED_POLICY", str(tmp_path / "managed.toml"))
    assert "result" in connect(observe=True).ask(call(1, meta=META))
    assert server.seen("tools/list") == []
