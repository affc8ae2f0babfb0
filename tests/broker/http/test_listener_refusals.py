import json
import socket

import pytest
from aiohttp.test_utils import make_mocked_request

from broker.http.limits import ListenerLimits
from broker.http.listener.admission import Admission, HttpRefusal
from tests.broker.http.talk import (
    HELLO,
    META,
    PATIENCE,
    PREFIX,
    TOKEN,
    HttpClient,
    call,
    message,
    messages_in,
    sealed_logs,
    until,
)

INITIALIZE = message("initialize", 1, **HELLO)
CALL = call(1, meta=META)
MARKED = {
    "name": "echo",
    "inputSchema": {"properties": {"where": {"type": "string", "x-mcp-header": "Region"}}},
}

REFUSALS = {
    "no token": (401, INITIALIZE, {"Authorization": None}),
    "wrong token": (401, INITIALIZE, {"Authorization": f"Bearer {TOKEN}x"}),
    "empty token": (401, INITIALIZE, {"Authorization": "Bearer "}),
    "token not in ASCII": (401, INITIALIZE, {"Authorization": "Bearer \xff"}),
    "wrong scheme": (401, INITIALIZE, {"Authorization": f"Basic {TOKEN}"}),
    "stream without token": (401, None, {"verb": "GET", "Authorization": None}),
    "foreign host": (403, INITIALIZE, {"Host": "evil.example"}),
    "host that starts alike": (403, INITIALIZE, {"Host": "localhost.evil.example"}),
    "host with a user": (403, INITIALIZE, {"Host": "evil.example@localhost"}),
    "foreign address": (403, INITIALIZE, {"Host": "192.0.2.1"}),
    "malformed host": (403, INITIALIZE, {"Host": "[:x"}),
    "foreign origin": (403, INITIALIZE, {"Origin": "https://evil.example"}),
    "origin on another port": (403, INITIALIZE, {"Origin": "http://127.0.0.1:1"}),
    "null origin": (403, INITIALIZE, {"Origin": "null"}),
    "another path": (404, INITIALIZE, {"path": "/"}),
    "another verb": (405, INITIALIZE, {"verb": "PUT"}),
    "stream without session": (405, None, {"verb": "GET"}),
    "plain text": (415, INITIALIZE, {"Content_Type": "text/plain"}),
    "no content type": (415, INITIALIZE, {"Content_Type": None}),
    "another charset": (415, INITIALIZE, {"Content_Type": "application/json; charset=utf-16"}),
    "compressed": (415, INITIALIZE, {"Content_Encoding": "gzip"}),
    "too large": (413, call(1, meta=META, text="x" * 5000), {}),
    "too large in chunks": (413, [b"x" * 3000] * 2, {}),
    "not JSON": (400, b"{", {}),
    "empty": (400, b"", {}),
    "batch": (400, json.dumps([INITIALIZE]), {}),
    "two messages": (400, json.dumps(INITIALIZE) + "\n" + json.dumps(CALL), {}),
    "break in a string": (400, json.dumps(INITIALIZE).replace("test", "te\nst"), {}),
    "no session": (400, call(1), {}),
    "unknown session": (404, call(1), {"Mcp_Session_Id": "guessed"}),
    "another method in the header": (400, CALL, {"Mcp_Method": "tools/list"}),
    "another name in the header": (400, CALL, {"Mcp_Name": "other"}),
    "another version in the header": (400, CALL, {"Mcp_Protocol_Version": "2025-11-25"}),
    "no name in the header": (400, CALL, {"Mcp_Name": None}),
    "legacy contradiction": (400, INITIALIZE, {"Mcp_Method": "ping"}),
    "modern header only": (400, call(1), {"Mcp_Protocol_Version": "2026-07-28"}),
    "no capabilities": (400, call(1, meta={PREFIX + "protocolVersion": "2026-07-28"}), {}),
    "modern initialize": (404, message("initialize", 1, _meta=META), {}),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refused_request_starts_no_session(start_listener, case):
    status, body, changes = REFUSALS[case]
    listener = start_listener({"max_message": 4096})
    response = HttpClient(listener.url).send(body, **changes)
    assert response.status == status
    assert json.load(response)["error"]["message"].startswith("herkos: ")
    assert listener.logs() == []


def test_local_and_container_names_are_accepted(start_listener):
    listener = start_listener()
    client, port = HttpClient(listener.url), listener.port
    for host in ("localhost", "LOCALHOST", "[::1]", "host.docker.internal"):
        assert "result" in client.ask(CALL, Host=f"{host}:{port}", Origin=f"http://{host}:{port}")


def test_beyond_loopback_any_address_and_the_machines_name_are_accepted():
    admission = Admission("0.0.0.0", TOKEN, ListenerLimits(1024))

    def admit(host):
        headers = {"Host": f"{host}:8931", "Authorization": f"Bearer {TOKEN}"}
        admission.admit(make_mocked_request("POST", "/mcp", headers))

    for host in ("192.0.2.1", "[2001:db8::1]", socket.gethostname()):
        admit(host)
    with pytest.raises(HttpRefusal, match="Host"):
        admit("evil.example")


def test_argument_headers_must_match_the_body(start_listener):
    listener = start_listener(behaviour={"tools": [MARKED]})
    client = HttpClient(listener.url)
    for where, header in [("eu", "us"), ("eu", None), (None, "eu"), ("eu", "=?base64?ZXU?=")]:
        response = client.send(call(7, meta=META, where=where), Mcp_Param_Region=header)
        refusal = json.load(response)
        assert (response.status, refusal["id"], refusal["error"]["code"]) == (400, 7, -32020)
    assert "result" in client.ask(call(8, meta=META, where="é"), Mcp_Param_Region="=?base64?w6k=?=")
    assert [each["method"] for each in listener.received()].count("tools/call") == 1


def test_a_session_refuses_an_unknown_version_and_an_id_in_use(start_listener):
    listener = start_listener()
    client = HttpClient(listener.url).shake_hands()
    assert client.send(call(1), Mcp_Protocol_Version="1999-01-01").status == 400
    waiting = client.start(call(1, mute=True))
    until(lambda: len(listener.received()) == 3)
    assert client.send(call(1)).status == 400
    client.send(message("notifications/cancelled", requestId=1))
    assert messages_in(waiting.getresponse()) == []


def raw(listener, text=""):
    connection = socket.create_connection(("127.0.0.1", listener.port), PATIENCE)
    connection.sendall(text.encode())
    return connection


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionResetError:
        return True


HEAD = f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"


def test_slow_headers_and_slow_bodies_are_cut_off(start_listener):
    listener = start_listener({"read_seconds": 1})
    slow_headers = raw(listener, HEAD)
    slow_body = raw(listener, HEAD + "Content-Type: application/json\r\nContent-Length: 9\r\n\r\n{")
    assert slow_body.recv(100).startswith(b"HTTP/1.1 408")
    assert is_closed(slow_headers)


def test_a_client_that_expects_100_continue_gets_it(start_listener):
    expecting = (
        "Content-Type: application/json\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n"
    )
    assert raw(start_listener(), HEAD + expecting).recv(100).startswith(b"HTTP/1.1 100")


def test_malformed_http_is_refused_and_never_printed(start_listener, capfd):
    listener = start_listener()
    assert b" 400 " in raw(listener, HEAD.replace(TOKEN, TOKEN + "\0") + "\r\n").recv(100)
    listener.close()
    assert "".join(capfd.readouterr()) == ""


def test_connections_are_limited_and_strangers_give_way(start_listener):
    listener = start_listener({"connections": 2})
    strangers = [raw(listener) for _ in range(3)]
    assert is_closed(strangers[0])
    client = HttpClient(listener.url)
    waiting = []
    for count in (1, 2):
        waiting.append(client.start(call(1, meta=META, mute=True)))
        until(lambda count=count: len(listener.received()) > count)
    assert client.send(CALL).status == 503
    waiting[0].close()
    until(lambda: client.send(CALL).status == 200)


def test_sessions_are_limited(start_listener):
    listener = start_listener({"sessions": 1})
    first = HttpClient(listener.url).shake_hands()
    assert HttpClient(listener.url).send(INITIALIZE).status == 503
    assert first.send(verb="DELETE").status == 200
    assert HttpClient(listener.url).send(INITIALIZE).status == 200


def test_an_idle_session_makes_way_when_there_is_no_room(start_listener):
    listener = start_listener({"sessions": 1, "crowded_idle_seconds": 0})
    first = HttpClient(listener.url).shake_hands()
    assert "result" in HttpClient(listener.url).shake_hands().ask(call(1))
    assert first.send(call(1)).status == 404


def test_idle_sessions_are_sealed_unless_a_stream_is_open(start_listener):
    listener = start_listener({"idle_seconds": 1.5})
    watching = HttpClient(listener.url).shake_hands()
    with watching.send(verb="GET"):
        idle = HttpClient(listener.url).shake_hands()
        HttpClient(listener.url).ask(CALL)
        until(lambda: len(sealed_logs(listener.folder)) == 2)
        assert idle.send(call(1)).status == 404
        assert "result" in watching.ask(call(1))
        assert "result" in HttpClient(listener.url).ask(CALL)
