"""Both SDKs' clients, through each transport, against both SDKs' servers."""

import json
import os
import subprocess

import anyio
import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.broker.http.talk import (
    HTTP_PEERS,
    LOOPBACK_NODE,
    MODERN,
    PYTHON_SERVER,
    TOKEN,
    HttpClient,
    call,
    listener,
    serving,
)
from tests.support.run import HERKOS, NODE_BIN, herkos

SERVER_TOKEN = "server-" + "token-for-tests"
EVERYTHING = NODE_BIN / "mcp-server-everything"
POLICY = ["--allow-glob", "*", "--deny-tool", "danger", "--deny-tool", "get-env"]


@pytest.fixture(scope="module")
def python_server():
    with serving(
        [*PYTHON_SERVER, "http"], env={**os.environ, "BEARER_TOKEN": SERVER_TOKEN}
    ) as server:
        yield server


@pytest.fixture
def remote(python_server, tmp_path):
    """The flags for a server that requires a bearer token and, in the legacy era, a session id."""
    (tmp_path / "bearer").write_text(SERVER_TOKEN)
    return ["--url", python_server.url, "--bearer-file", str(tmp_path / "bearer")]


def over_stdio(*flags):
    return StdioServerParameters(command=HERKOS, args=["serve", *POLICY, *flags])


def over_http(url):
    http = httpx2.AsyncClient(
        headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60, trust_env=False
    )
    return streamable_http_client(url, http_client=http)


def python_client(target, mode="auto", more=None):
    """Checks a list, a call and a denial, and returns the version that was agreed."""

    async def session():
        async with Client(target, mode=mode) as client:
            names = {tool.name for tool in (await client.list_tools()).tools}
            assert "echo" in names and not names & {"danger", "get-env"}
            assert (await client.call_tool("echo", {"message": "é"})).content[0].text == "Echo: é"
            with pytest.raises(MCPError, match="herkos"):
                await client.call_tool("danger")
            if more:
                await more(client)
            return client.protocol_version

    return anyio.run(session)


async def modern_features(client):
    assert (await client.call_tool("route", {"region": "Zürich"})).content[
        0
    ].text == "Routed to Zürich"
    heard = anyio.Event()

    async def on_progress(*_):
        heard.set()

    await client.call_tool("echo", {"message": "a"}, progress_callback=on_progress)
    await heard.wait()
    async with client.listen(prompts_list_changed=True) as subscription:
        await client.call_tool("announce")
        assert type(await anext(aiter(subscription))).__name__ == "PromptsListChanged"


def typescript_client(*target, calls=()):
    """Checks the same, and returns the answers to further calls."""
    done = subprocess.run(
        ["node", HTTP_PEERS / "client.mjs", *target],
        input=json.dumps([["echo", {"message": "é"}], ["danger", {}], *calls]),
        env={**os.environ, "LISTENER_TOKEN": TOKEN},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert "echo" in seen["tools"] and not {"danger", "get-env"} & set(seen["tools"])
    assert seen["answers"][:2] == ["Echo: é", -32602]
    return seen["answers"][2:]


def assert_verified(folder):
    public = herkos("keygen").stdout.split("public: ")[1].strip()
    verdict = herkos("verify", "--file", folder, "--pubkey", public)
    assert verdict.returncode == 0, verdict.stdout + verdict.stderr


def test_the_guarded_server_really_requires_a_token_and_a_session(python_server):
    assert HttpClient(python_server.url, "wrong").send(call(1)).status == 401
    assert HttpClient(python_server.url, SERVER_TOKEN).send(call(1)).status == 400


def test_url_to_a_python_server(remote):
    assert python_client(over_stdio(*remote), more=modern_features) == MODERN
    assert python_client(over_stdio(*remote), "legacy") == "2025-11-25"
    typescript_client(HERKOS, "serve", *POLICY, *remote)


@pytest.mark.parametrize("transport", ["streamableHttp", "sse"])
def test_url_to_a_typescript_server(transport):
    with serving(
        [*LOOPBACK_NODE, EVERYTHING, transport], env={**os.environ, "PORT": "0"}
    ) as server:
        url = server.url.replace("/mcp", "/sse") if transport == "sse" else server.url
        assert python_client(over_stdio("--url", url)) == "2025-11-25"
        sampling = ["trigger-sampling-request", {"prompt": "hello"}]
        [sampled] = typescript_client(HERKOS, "serve", *POLICY, "--url", url, calls=[sampling])
        assert "sampled by the client" in sampled


@pytest.mark.parametrize("upstream", ["stdio", "remote"])
def test_listen_before_a_python_server(upstream, remote, tmp_path):
    flags = remote if upstream == "remote" else ["--", *PYTHON_SERVER, "stdio"]
    with listener(tmp_path, *POLICY, *flags) as broker:
        assert python_client(over_http(broker.url), more=modern_features) == MODERN
        assert python_client(over_http(broker.url), "legacy") == "2025-11-25"
        typescript_client(broker.url)
    assert_verified(tmp_path / "logs")


def test_listen_before_a_typescript_server(tmp_path):
    with listener(tmp_path, *POLICY, "--", EVERYTHING) as broker:
        assert python_client(over_http(broker.url)) == "2025-11-25"
        [sampled] = typescript_client(
            broker.url, calls=[["trigger-sampling-request", {"prompt": "a"}]]
        )
        assert "sampled by the client" in sampled
