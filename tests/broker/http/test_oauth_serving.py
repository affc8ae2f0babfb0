"""`serve --url` with a stored login."""

import asyncio
import json
import os
import shutil
import threading

import pytest
from yarl import URL

from herkos.logins.refresh import refresh
from herkos.logins.sign_in import sign_out
from herkos.logins.store import LoginStore, logins_folder
from herkos.logins.tokens import StoredTokens
from herkos.wraps.login_status import login_state
from tests.broker.http.talk import HELLO, META, PATIENCE, call, message, until
from tests.support.fake_http import FakeHttp
from tests.support.fake_oauth import make_due, sign_in_to
from tests.support.run import FIXTURES


def state_of(server):
    return login_state(LoginStore(URL(server.url)))


@pytest.fixture
def client(protected, connect):
    sign_in_to(protected)
    return connect(url=protected.url).shake_hands()


@pytest.mark.parametrize("flags", [{}, {"read_only": True}], ids=["plain", "needs definitions"])
@pytest.mark.parametrize("meta", [None, META], ids=["legacy", "modern"])
def test_the_error_names_the_command_and_the_session_then_works(protected, connect, meta, flags):
    protected.tools[0]["annotations"] = {"readOnlyHint": True}
    client = connect(url=protected.url, **flags)
    command = f"`herkos login --url {protected.url}`"
    assert state_of(protected) is None
    if meta is None:
        assert command in client.failure(message("initialize", 0, **HELLO))
    assert command in client.failure(call(1, meta=meta))
    assert state_of(protected).problem == "not signed in"
    sign_in_to(protected)
    assert "result" in client.ask(call(2, meta=meta))
    assert protected.ran == [2] and len(protected.sessions) == (meta is None)
    assert state_of(protected).problem is None


def test_a_url_that_may_hold_a_secret_is_named_by_its_login(protected, connect):
    url = protected.url + "?key=s3cr3t"
    failure = connect(url=url).failure(call(1))
    name = failure.split("`")[1].removeprefix("herkos login ")
    assert "s3cr3t" not in failure and str(LoginStore.named(name).url) == url


def test_a_token_goes_only_to_the_server_it_is_for(protected, client, connect, cleanup):
    assert "result" in connect(url=protected.url + "/").ask(call(1))
    assert "herkos login" in connect(url=protected.origin + "/other").failure(call(2))
    other = cleanup.enter_context(FakeHttp())
    protected.routes["tools/call"] = lambda request: request.reply(307, Location=other.url)
    assert "another origin" in client.failure(call(3))
    assert other.requests == []


def test_a_header_of_the_users_own_is_sent_in_place_of_the_login(protected, connect, monkeypatch):
    sign_in_to(protected)
    monkeypatch.setenv("KEY", "mine")
    assert "check the credential" in connect(url=protected.url, bearer_env="KEY").failure(call(1))


def test_a_token_is_refreshed_ahead_of_its_expiry_and_after_a_401(protected, connect):
    sign_in_to(protected)
    make_due(protected)
    client = connect(url=protected.url)
    client.ask(call(1))
    until(lambda: len(protected.issued) == 4)
    assert len(protected.refreshes()) == 1
    protected.access.clear()
    client.send(*map(call, range(2, 8)))
    assert all("result" in client.receive() for _ in range(6))
    assert sorted(protected.ran) == list(range(1, 8)) and len(protected.refreshes()) == 2


def test_client_credentials_are_used_again_when_the_token_ends(protected, connect):
    protected.clients["ci"] = "secret"
    sign_in_to(protected, "secret", client_id="ci", client_credentials=True, scopes=("a",))
    protected.access.clear()
    assert "result" in connect(url=protected.url).ask(call(1))
    assert [each["scope"] for each in protected.token_requests] == ["a", "a"]
    assert protected.authorizations == []


def test_a_revoked_login_is_tried_once_and_shows_no_token(protected, client, capfd):
    protected.access.clear()
    protected.refresh.clear()
    failures = [client.failure(call(number)) for number in (1, 2)]
    assert all("herkos login" in each for each in failures) and len(protected.refreshes()) == 1
    problem = state_of(protected).problem
    assert "invalid_grant" in problem
    shown = json.dumps([failures, problem, client.logs(), capfd.readouterr()])
    assert not any(token in shown for token in protected.issued)
    sign_in_to(protected)
    assert "result" in client.ask(call(3))


def test_an_error_page_that_repeats_the_token_is_masked(protected, client):
    protected.routes["tools/call"] = lambda request: request.reply(
        500, request.headers["Authorization"].encode(), "text/plain"
    )
    assert client.failure(call(1)).endswith("HTTP 500: Bearer ***")
    error = {"code": 1, "message": "No", "data": {"token": protected.issued[0]}}
    protected.routes["tools/call"] = lambda request: request.reply(400, {"error": error})
    assert client.ask(call(2))["error"] == {"code": 1, "message": "No"}


def test_a_busy_provider_does_not_end_the_login(protected, connect):
    sign_in_to(protected)
    client = connect(url=protected.url)
    protected.before_token = lambda request: not request.reply(503)
    make_due(protected)
    assert "result" in client.ask(call(1))
    protected.access.clear()
    assert "could not be refreshed" in client.failure(call(2))
    protected.before_token = lambda request: False
    assert "result" in client.ask(call(3))


@pytest.mark.parametrize("rotates", [True, False])
def test_an_unanswered_refresh_is_repeated_only_if_its_token_is_reusable(
    protected, client, rotates
):
    protected.rotates = rotates
    protected.access.clear()
    client.ask(call(1))
    protected.access.clear()
    protected.before_token = lambda request: True
    assert "herkos login" in client.failure(call(2))
    protected.before_token = lambda request: False
    assert ("result" in client.ask(call(3))) != rotates
    assert len(protected.refreshes()) == (2 if rotates else 3)


def test_a_refresh_that_is_slow_to_end_does_not_stand_in_for_the_next(protected, monkeypatch):
    sign_in_to(protected)
    store = LoginStore(URL(protected.url))
    tokens, has_stored, may_end = StoredTokens(store, {}), threading.Event(), threading.Event()

    def linger(revision):
        refresh(store, revision, {})
        has_stored.set()
        may_end.wait(PATIENCE)
        return ""

    async def overlap():
        await tokens.current()
        first = asyncio.create_task(tokens.refresh())
        await asyncio.to_thread(has_stored.wait, PATIENCE)
        refused = await tokens.current()
        asyncio.get_running_loop().call_soon(may_end.set)
        assert await tokens.refresh() != refused
        await first

    monkeypatch.setattr(tokens, "_refresh_in_turn", linger)
    asyncio.run(overlap())


def test_a_refresh_that_died_with_its_machine_is_not_repeated(protected, client):
    store = LoginStore(URL(protected.url))
    store.amend(store.read(), is_refreshing=True)
    protected.access.clear()
    assert "herkos login" in client.failure(call(1))
    assert protected.refreshes() == []


def test_a_server_that_refuses_every_token_costs_one_refresh(protected, client):
    protected.routes["tools/call"] = lambda request: request.reply(401)
    assert "herkos login" in client.failure(call(1))
    assert len(protected.refreshes()) == 1
    assert "refused" in state_of(protected).problem


def test_a_wider_scope_is_added_by_the_next_login(protected, connect):
    protected.resource["scopes_supported"] = ["read"]
    protected.scope_of["tools/call"] = "write"
    sign_in_to(protected)
    client = connect(url=protected.url).shake_hands()
    failure = client.failure(call(1))
    assert "scope" in failure and "herkos login" in failure
    assert "write" in state_of(protected).problem
    sign_in_to(protected)
    assert "result" in client.ask(call(2))
    assert [each["scope"] for each in protected.authorizations] == ["read", "read write"]


def test_a_call_whose_stream_broke_is_not_sent_again_for_a_401(protected, client):
    def begin(request):
        request.start()
        request.event("", id="a", retry=1)
        protected.access.clear()
        protected.refresh.clear()

    protected.routes["tools/call"] = begin
    failure = client.failure(call(1))
    assert "may have run" in failure and "herkos login" in failure
    assert len(protected.seen("tools/call")) == 1


def test_the_standing_stream_comes_back_after_a_login(protected, connect):
    protected.routes["GET /mcp"] = lambda request: request.reply(401, WWW_Authenticate="Bearer")
    sign_in_to(protected)
    client = connect(url=protected.url).shake_hands()
    until(lambda: state_of(protected).problem)
    protected.routes["GET /mcp"] = lambda request: (
        request.start(),
        request.event(message("ping", "p")),
        request.wait_for_hang_up(),
    )
    sign_in_to(protected)
    client.send(call(1))
    assert {client.receive()["id"], client.receive()["id"]} == {1, "p"}


def test_logout_revokes_and_reaches_a_running_broker(protected, client):
    assert sign_out(LoginStore(URL(protected.url)), {}) == (True, None)
    assert sorted(protected.revoked) == sorted(protected.issued)
    assert "herkos login" in client.failure(call(1))
    assert sign_out(LoginStore(URL(protected.url)), {}) == (False, None)


@pytest.mark.parametrize("damage", [b"", b"\xff", b"[]", b'{"version": 1}'])
def test_a_damaged_login_is_named_and_replaced(protected, client, damage):
    with open(LoginStore(URL(protected.url)).path, "wb") as file:
        file.write(damage)
    assert "is damaged; ask the user to run `herkos login" in client.failure(call(1))
    sign_in_to(protected)
    assert "result" in client.ask(call(2))


def test_the_frozen_login_opens():
    shutil.copytree(FIXTURES / "frozen" / "logins-v1", logins_folder())
    store = LoginStore(URL("https://MCP.example.com:443/mcp/"))
    assert os.path.exists(store.path)
    assert store.secrets_of(store.read()).refresh_token == "made-up-refresh"
    assert login_state(store).problem.endswith("too narrow for write")


def test_the_frozen_login_of_an_account_opens():
    shutil.copytree(FIXTURES / "frozen" / "logins-v2", logins_folder())
    store = LoginStore(URL("https://mcp.example.com/mcp"), "work")
    record = store.read()
    assert store.secrets_of(record).refresh_token == "made-up-refresh"
    assert record.login.parameters == record.login.flags.parameters == {"audience": "notes"}
    assert LoginStore.named(store.name).account == store.demand().account == "work"
    assert LoginStore(store.url).read() is None
