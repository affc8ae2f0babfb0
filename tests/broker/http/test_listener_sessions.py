import asyncio
import json
import threading

import pytest

from broker.http.limits import ListenerLimits
from broker.http.listener.admission import HttpRefusal
from broker.http.listener.sessions import Sessions
from broker.http.messages import for_waiting, in_full
from broker.protocol.frames import read_client_frame
from tests.broker.http.talk import (
    HELLO,
    META,
    PATIENCE,
    PREFIX,
    HttpClient,
    call,
    echoed,
    events_in,
    message,
    messages_in,
    sealed_logs,
    until,
)

SUBSCRIPTION = PREFIX + "subscriptionId"
LOG = message("notifications/message", level="info", data="private")
WANTS_LOGS = {**META, PREFIX + "logLevel": "info"}


def emitting(*messages):
    return {"emit": [json.dumps(each) for each in messages]}


def arrived(listener, method, count):
    def matching():
        found = [each for each in listener.received() if each.get("method") == method]
        return found if len(found) >= count else None

    return until(matching)


@pytest.fixture(params=["legacy", "modern"])
def era(request):
    """The `_meta` of a request, and a way to make a client."""
    if request.param == "modern":
        return META, HttpClient
    return None, lambda url: HttpClient(url).shake_hands()


def test_equal_ids_do_not_cross(start_listener, era):
    meta, make_client = era
    listener = start_listener()
    clients = [make_client(listener.url) for _ in range(3)]
    waiting = [
        client.start(call(1, meta=meta, who=who, sleep=0.2 - who / 10))
        for who, client in enumerate(clients)
    ]
    answers = [messages_in(each.getresponse())[0] for each in waiting]
    assert [(each["id"], echoed(each)["who"]) for each in answers] == [(1, 0), (1, 1), (1, 2)]
    listener.close()
    assert [log[-1]["calls"] for log in listener.logs()] == ([3] if meta else [1, 1, 1])


def test_the_policy_holds(start_listener, era):
    meta, make_client = era
    listener = start_listener(deny_tool=("danger",))
    client = make_client(listener.url)
    listed = client.ask(message("tools/list", 1, _meta=meta or {}))["result"]["tools"]
    assert [tool["name"] for tool in listed] == ["echo"]
    assert client.ask(call(2, "danger", meta))["error"]["code"] == -32602
    assert "danger" not in json.dumps(listener.received())


def test_shutdown_answers_running_calls_and_seals_the_log(start_listener, era):
    meta, make_client = era
    listener = start_listener()
    waiting = make_client(listener.url).start(call("a", meta=meta, mute=True))
    arrived(listener, "tools/call", 1)
    listener.close()
    [answer] = messages_in(waiting.getresponse())
    assert answer["id"] == "a" and "stop" in answer["error"]["message"]
    assert len(sealed_logs(listener.folder)) == 1


def test_a_server_that_dies_fails_its_call_and_not_the_listener(start_listener, era):
    meta, make_client = era
    listener = start_listener()
    assert (
        "status 3" in make_client(listener.url).ask(call(1, meta=meta, exit=3))["error"]["message"]
    )
    until(lambda: "result" in make_client(listener.url).ask(call(1, meta=meta)))


def test_a_server_that_cannot_start_is_named_and_opens_no_session(start_listener):
    client = HttpClient(start_listener(command=("/no/such/server",)).url)
    response = client.send(message("initialize", 0, **HELLO))
    assert "cannot start" in json.load(response)["error"]["message"]
    assert response.headers["Mcp-Session-Id"] is None
    assert (
        "cannot start" in client.ask(message("server/discover", 1, _meta=META))["error"]["message"]
    )


def test_large_messages_and_bodies_on_many_lines_pass(start_listener, era):
    meta, make_client = era
    client = make_client(start_listener().url)
    text = "é\n" * 300_000
    body = json.dumps(call(1, meta=meta, text=text), indent=1).replace("\n", "\r\n")
    stated = {"Mcp_Protocol_Version": "2026-07-28"} if meta else {}
    answer = client.ask(body, Mcp_Method="tools/call", Mcp_Name="echo", **stated)
    assert echoed(answer) == {"text": text}


def test_a_slow_call_turns_into_a_stream_that_is_kept_alive(start_listener, era):
    meta, make_client = era
    client = make_client(start_listener({"keep_alive_seconds": 0.02}).url)
    body = client.send(call(1, meta=meta, sleep=0.5)).read()
    assert body.startswith(b":\n\n") and b'"result"' in body
    only_json = client.send(call(2, meta=meta, sleep=0.1), Accept="application/json")
    assert json.load(only_json)["id"] == 2


def test_a_client_that_stops_reading_is_dropped_and_the_others_go_on(start_listener):
    listener = start_listener({"write_seconds": 0.2})
    client = HttpClient(listener.url)
    stalled = client.start(call(1, meta={**META, "progressToken": 1}, mute=True))
    [running] = arrived(listener, "tools/call", 1)
    flood = message("notifications/progress", progressToken=running["id"], message="x" * 500_000)
    assert "result" in client.ask(call(1, meta=META, **emitting(*[flood] * 24), size=1))
    assert (
        arrived(listener, "notifications/cancelled", 1)[0]["params"]["requestId"] == running["id"]
    )
    stalled.close()


def test_a_legacy_server_can_ask_its_client_during_a_call(start_listener):
    listener = start_listener()
    client = HttpClient(listener.url).shake_hands()
    question = message("roots/list", 1)
    with client.send(call(1, mute=True, **emitting(question))) as response:
        assert next(events_in(response)) == question
        reply = {"jsonrpc": "2.0", "id": 1, "result": {"roots": []}}
        assert client.send(reply).status == 202
        until(lambda: reply in listener.received())


def test_what_a_legacy_server_says_waits_for_a_stream_of_that_session(start_listener):
    listener = start_listener()
    client, other = (HttpClient(listener.url).shake_hands() for _ in range(2))
    with other.send(verb="GET") as others_stream:
        client.ask(call(1, **emitting(LOG)), Accept="application/json")
        with client.send(verb="GET") as stream:
            assert next(events_in(stream)) == LOG
        other.send(verb="DELETE")
        assert list(events_in(others_stream)) == []
    assert other.send(call(1)).status == 404
    until(lambda: sealed_logs(listener.folder))


def test_progress_subscriptions_and_cancellations_stay_with_their_modern_client(start_listener):
    listener = start_listener(behaviour={"silent": ["subscriptions/listen"]})
    client = HttpClient(listener.url)
    calls, subscriptions = [], []
    for count in (1, 2):
        calls.append(client.start(call(1, meta={**META, "progressToken": 5}, mute=True)))
        subscriptions.append(client.start(message("subscriptions/listen", 1, _meta=META)))
        running = arrived(listener, "tools/call", count)
        listening = arrived(listener, "subscriptions/listen", count)

    def news(who, token, subscription):
        return [
            message("notifications/progress", progressToken=token, progress=who),
            message("notifications/resources/updated", uri=who, _meta={SUBSCRIPTION: subscription}),
        ]

    said = news(9, 5, 1)
    for who in (0, 1):
        said += news(who, running[who]["params"]["_meta"]["progressToken"], listening[who]["id"])
    client.ask(call(1, meta=META, **emitting(*said)))
    responses = [[each[who].getresponse() for each in (calls, subscriptions)] for who in (0, 1)]
    for who in (0, 1):
        assert [next(events_in(each)) for each in responses[who]] == news(who, 5, 1)

    for guess in (1, running[0]["id"]):
        assert (
            client.send(message("notifications/cancelled", requestId=guess, _meta=META)).status
            == 202
        )
    responses[1][0].close()
    [cancellation] = arrived(listener, "notifications/cancelled", 1)
    assert cancellation["params"]["requestId"] == running[1]["id"]


def test_a_modern_log_message_is_delivered_only_when_its_owner_is_certain(start_listener):
    listener = start_listener()
    client = HttpClient(listener.url)

    def logs(meta):
        return messages_in(client.send(call(1, meta=meta, **emitting(LOG))))[:-1]

    assert (logs(WANTS_LOGS), logs(META)) == ([LOG], [])
    other = client.start(call(1, meta=META, mute=True))
    arrived(listener, "tools/call", 3)
    assert logs(WANTS_LOGS) == []
    other.close()
    arrived(listener, "notifications/cancelled", 1)
    assert logs(WANTS_LOGS) == []


def test_a_request_from_the_shared_server_reaches_no_client(start_listener):
    listener = start_listener()
    asking = call(1, meta=META, **emitting(message("roots/list", "q")))
    assert len(messages_in(HttpClient(listener.url).send(asking))) == 1
    until(lambda: any(each.get("id") == "q" and "error" in each for each in listener.received()))


def test_an_unknown_modern_method_is_404(start_listener):
    response = HttpClient(start_listener().url).send(message("no/such", 1, _meta=META))
    assert (response.status, json.load(response)["error"]["code"]) == (404, -32601)


def test_a_lost_session_has_the_code_that_clients_know_and_can_start_anew(start_listener):
    client = HttpClient(start_listener().url)
    client.headers["Mcp-Session-Id"] = "from-before-a-restart"
    response = client.send(call(1), Cookie="a=" + "b" * 20_000)
    assert (response.status, json.load(response)["error"]["code"]) == (404, -32001)
    assert "result" in client.shake_hands().ask(call(1))


def test_a_session_counts_until_its_server_has_stopped():
    may_stop, running, most = threading.Event(), [], []

    def run_session(read_fd, write_fd):
        running.append(read_fd)
        most.append(len(running))
        may_stop.wait(PATIENCE)
        running.remove(read_fd)

    async def crowd():
        sessions = Sessions(run_session, ListenerLimits(1000, sessions=1, closing_seconds=0.05))
        (await sessions.open_private(1))[1].close()
        with pytest.raises(HttpRefusal, match="the limit"):
            await sessions.open_private(2)
        may_stop.set()
        await sessions.wait_closed()

    asyncio.run(crowd())
    assert most == [1]


def test_a_waiting_request_is_kept_as_bytes():
    meta = {**META, "progressToken": 7, "more": [[]] * 1000}
    whole = read_client_frame(json.dumps(call(1, meta=meta, a=[[]] * 1000)).encode())
    waiting = for_waiting(whole)
    assert waiting.params == {"name": "echo", "_meta": {**META, "progressToken": 7}}
    assert waiting.frame is whole.frame and in_full(waiting).body == whole.body
