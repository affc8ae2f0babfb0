"""Providers as public reports describe them, played by the fake one. No real one is contacted."""

import json
from pathlib import Path

import pytest
from yarl import URL

from broker.http.oauth.discovery import _check_issuer
from broker.http.oauth.model import OAuthError, Provider
from herkos.logins.refresh import refresh
from herkos.logins.sign_in import sign_out
from herkos.logins.store import LoginStore
from herkos.wraps.login_status import login_state
from tests.broker.http.talk import call
from tests.support.fake_oauth import METADATA_PATH, RESOURCE_PATH, make_due, sign_in_to

OFFLINE = "offline_access"
MINE = {"client_id": "mine"}


@pytest.fixture(autouse=True)
def registered(protected, monkeypatch):
    protected.clients["mine"] = None
    protected.resource["scopes_supported"] = ["notes"]
    monkeypatch.setattr("broker.http.oauth.grants._PAUSE_SECONDS", 0)
    monkeypatch.setattr("herkos.logins.sign_in._RECHECK_SECONDS", 0)


def refuse_tokens(server, is_wrong, status=400, **answer):
    server.before_token = lambda request: is_wrong(request) and not request.reply(status, answer)


def renew(server):
    """One refresh, in this process. Returns whether the server takes the stored token then."""
    store = LoginStore(URL(server.url))
    server.access.clear()
    refresh(store, store.read().revision, {})
    return store.read().secrets.access_token in server.access


def name_tenant(server, tenant, issuer):
    server.resource["authorization_servers"] = [server.origin + tenant]
    server.metadata["issuer"] = server.origin + issuer
    server.routes[f"GET {METADATA_PATH}{tenant}"] = lambda r: r.reply(200, server.metadata)


def entra(server):
    name_tenant(server, "/common/v2.0", "/{tenantid}/v2.0")
    server.move_endpoints(authorization="/t/oauth2/v2.0/authorize", token="/t/oauth2/v2.0/token")
    del server.metadata["code_challenge_methods_supported"]
    server.metadata["scopes_supported"] = ["openid", OFFLINE]
    server.resource["scopes_supported"] = ["api://notes/.default"]
    server.wants_resource = False
    wanted = f"api://notes/.default {OFFLINE}"
    server.refuse_page = lambda asked: (
        ({"prompt", "resource"} & asked.keys() or asked["scope"] != wanted) and {"error": "no"}
    )
    server.reshape = lambda tokens, form: tokens | {"scope": "read", "expires_in": "3599"}
    refuse_tokens(
        server,
        lambda r: "resource" in r.fields or not ("code" in r.fields or r.fields["scope"] == wanted),
        error="invalid_grant",
    )
    return MINE


def google(server):
    server.move_endpoints(authorization="/o/oauth2/v2/auth")
    server.resource["authorization_servers"] = [server.origin + "/"]
    server.clients["mine"], server.rotates = "secret", False
    server.refuse_page = lambda asked: OFFLINE in asked["scope"] and {"error": "invalid_scope"}

    def reshape(tokens, form):
        asked = server.authorizations[-1]
        is_offline = (asked.get("access_type"), asked.get("prompt")) == ("offline", "consent")
        return tokens if is_offline else tokens | {"refresh_token": None}

    server.reshape = reshape
    return MINE | {"secret": "secret", "scopes": ("notes", OFFLINE)}


def auth0(server):
    server.move_endpoints(registration="/oidc/register")
    server.metadata |= {"issuer": server.origin + "/", "scopes_supported": [OFFLINE]}

    def reshape(tokens, form):
        is_for_api = server.authorizations[-1].get("audience") == server.url
        return tokens if is_for_api else tokens | {"access_token": "opaque"}

    server.reshape = reshape
    return {}


def keycloak(server):
    server.move_endpoints(authorization="/realms/r/protocol/openid-connect/auth")

    def reshape(tokens, form):
        has_realms_scopes = not any("scope" in each.message for each in server.requests)
        return tokens if has_realms_scopes else tokens | {"access_token": "no-audience"}

    server.reshape = reshape
    return {}


def slack(server):
    server.clients["mine"] = "secret"
    server.resource["scopes_supported"] = ["chat:write", "search:read"]
    refuse_tokens(server, lambda r: "client_secret" not in r.fields, 200, error="bad_client_secret")

    def reshape(tokens, form):
        tokens |= {"token_type": "user", "scope": "chat:write,search:read"}
        return {"access_token": "a-bots", "authed_user": tokens} if "code" in form else tokens

    server.reshape = reshape
    return MINE | {"secret": "secret"}


def atlassian(server):
    name_tenant(server, "/tenant7", "")
    server.answer_with = {"iss": server.origin}
    return {}


@pytest.mark.parametrize("provider", [entra, google, auth0, keycloak, slack, atlassian])
def test_one_page_signs_in_and_the_login_lasts_and_can_be_made_again(protected, provider):
    sign_in_to(protected, **provider(protected))
    assert renew(protected) and renew(protected)
    sign_in_to(protected)
    assert renew(protected)
    first, later = protected.authorizations
    assert (first.keys(), first["scope"]) == (later.keys(), later["scope"])


@pytest.mark.parametrize(
    ("named", "issuer", "token_host", "is_taken"),
    [
        ("mcp.slack.com", "slack.com", "slack.com", True),
        ("mcp.atlassian.com", "cf.mcp.atlassian.com", "cf.mcp.atlassian.com", True),
        (
            "login.microsoftonline.com/a.example",
            "sts.windows.net/7/",
            "login.microsoftonline.com",
            True,
        ),
        ("id.example/tenant", "id.example", "id.example", True),
        ("id.example/tenant", "id.example", "other.example", False),
        ("id.example/tenant", "id.example/other", "id.example", False),
        ("other.example", "slack.com", "slack.com", False),
        ("mcp.slack.com", "slack.com", "slack.com.example", False),
        ("other.example", "login.microsoftonline.com", "other.example/oauth2/v2.0", False),
    ],
)
def test_another_issuer_passes_only_within_one_provider(named, issuer, token_host, is_taken):
    provider = Provider(f"https://{issuer}", f"https://{token_host}/token")
    try:
        _check_issuer(provider, f"https://{named}")
    except OAuthError as refusal:
        assert not is_taken and "--metadata-url" in str(refusal)
    else:
        assert is_taken


@pytest.mark.parametrize(
    ("word", "error", "description"),
    [
        ("prompt", "consent_required", ""),
        ("resource", "invalid_target", ""),
        ("resource", "invalid_request", "AADSTS9010010: it does not\r\nmatch"),
        (OFFLINE, "invalid_scope", ""),
        (OFFLINE, "not_allowed", "Offline tokens not allowed for the user or client"),
        ("audience", "access_denied", "Service not found: x"),
    ],
)
@pytest.mark.parametrize("stage", ["page", "token"])
def test_an_addition_that_is_refused_is_left_out_for_good(
    protected, word, error, description, stage
):
    def has_it(_):
        return word in json.dumps(protected.authorizations[-1])

    protected.move_endpoints(registration="/oidc/register")
    protected.metadata["scopes_supported"], protected.wants_resource = [OFFLINE], False
    refusal = {"error": error, "error_description": description}
    if stage == "page":
        protected.refuse_page = lambda asked: has_it(asked) and refusal
    else:
        refuse_tokens(protected, has_it, **refusal)
    sign_in_to(protected, **MINE)
    sign_in_to(protected)
    assert len(protected.authorizations) == 3 and renew(protected)


@pytest.mark.parametrize(
    ("refusal", "options", "flag"),
    [
        ({"error": "invalid_target"}, {}, "--param resource="),
        ({"error": "invalid_target"}, MINE | {"resource": "api://x"}, "--param resource="),
        ({"error": "invalid_scope"}, {"scopes": ("notes", OFFLINE)}, "--no-scope"),
        ({"error": "invalid_request", "error_description": "no audience"}, {}, "--param audience="),
        ({"error": "invalid_request", "error_description": "bad redirect"}, {}, "--redirect-uri"),
        (
            {"error": "access_denied", "error_description": "The resource owner said no"},
            MINE,
            "--scope",
        ),
    ],
)
def test_other_refusals_name_a_flag_and_open_no_second_page(protected, refusal, options, flag):
    protected.refuse_page = lambda asked: refusal
    with pytest.raises(OAuthError, match=flag):
        sign_in_to(protected, **options)
    assert len(protected.authorizations) == 1


def test_scopes_and_parameters_are_set_and_left_out(protected):
    protected.metadata["scopes_supported"], protected.wants_resource = [OFFLINE], False
    sign_in_to(
        protected,
        unwanted_scopes=(OFFLINE,),
        parameters={"resource": "", "audience": "api", "prompt": "login"},
        refresh_parameters={"scope": "", "audience": "", "tenant": "t"},
    )
    assert renew(protected)
    names = "scope", "resource", "audience", "prompt", "tenant"
    sent = [*protected.authorizations, *protected.token_requests]
    assert [{name: each[name] for name in names if name in each} for each in sent] == [
        {"scope": "notes", "audience": "api", "prompt": "login"},
        {"audience": "api"},
        {"tenant": "t"},
    ]
    sign_in_to(protected, parameters={"scope": ""})
    assert protected.authorizations[-1].keys() & set(names) == {"audience", "prompt"}


@pytest.mark.parametrize(
    ("is_wrong", "error"),
    [
        (lambda form: "scope" not in form, "invalid_request"),
        (lambda form: "scope" in form, "invalid_scope"),
        (lambda form: "scope" in form, "invalid_grant"),
        (lambda form: "resource" in form, "invalid_target"),
        (lambda form: form.keys() & {"scope", "resource"}, "invalid_request"),
    ],
)
@pytest.mark.parametrize("version", [1, 2])
def test_a_refresh_finds_its_wording_once(protected, is_wrong, error, version):
    sign_in_to(protected)
    path = Path(LoginStore(URL(protected.url)).path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": version}))
    protected.wants_resource = False
    refuse_tokens(protected, lambda request: is_wrong(request.fields), error=error)
    assert renew(protected)
    protected.token_requests.clear()
    assert renew(protected) and len(protected.token_requests) == 1


@pytest.mark.parametrize(
    ("status", "page"),
    [
        *((status, b"<html>Sorry</html>") for status in (200, 302, 400, 401, 403, 404, 502, 504)),
        (200, {"ok": False, "error": "internal_error"}),
        (400, {"message": "Bad gateway"}),
        (503, {"error": "invalid_grant"}),
    ],
)
def test_an_error_page_does_not_end_a_login(protected, status, page):
    sign_in_to(protected)
    make_due(protected)
    protected.before_token = lambda request: not request.reply(status, page)
    with pytest.raises(OAuthError):
        renew(protected)
    assert "could not be refreshed" in login_state(LoginStore(URL(protected.url))).problem
    protected.before_token = lambda request: False
    assert renew(protected)


def test_an_error_page_does_not_waste_the_browsers_answer(protected):
    refuse_tokens(protected, lambda _: len(protected.token_requests) == 1, 502)
    sign_in_to(protected)
    assert len(protected.authorizations) == 1


def test_a_code_that_a_misplaced_secret_spent_is_asked_for_again(protected):
    protected.clients["mine"], spent = "secret", set()

    def before_token(request):
        if "Authorization" in request.headers:
            spent.add(request.fields["code"])
            return not request.reply(401, {"error": "invalid_client"})
        return request.fields["code"] in spent and not request.reply(
            400, {"error": "invalid_grant"}
        )

    protected.before_token = before_token
    assert sign_in_to(protected, "secret", **MINE).login.auth_methods == ("client_secret_post",)


def test_a_scope_that_cannot_be_registered_is_still_asked_for(protected):
    protected.routes["POST /register"] = lambda request: (
        request.reply(403, {"error": "insufficient_scope"})
        if "scope" in request.message
        else protected.behave(request)
    )
    assert sign_in_to(protected).login.scopes == ("notes",)


def test_a_token_that_the_server_refuses_does_not_replace_one_that_works(protected, connect):
    sign_in_to(protected)
    protected.reshape = lambda tokens, form: tokens | {"access_token": "for-another"}
    with pytest.raises(OAuthError, match=r"refuses it.*--param audience="):
        sign_in_to(protected)
    assert "result" in connect(url=protected.url).ask(call(1))


def test_metadata_that_only_a_call_pointed_to_is_found_again(protected, connect):
    atlassian(protected)
    challenge = f'Bearer resource_metadata="{protected.origin}/echo.json"'
    protected.is_open = True
    protected.routes |= {
        f"GET {METADATA_PATH}": lambda request: request.reply(404),
        f"GET {RESOURCE_PATH}": lambda request: request.reply(404),
        "GET /echo.json": lambda request: request.reply(200, protected.resource),
        "tools/call": lambda request: request.reply(401, WWW_Authenticate=challenge),
    }
    assert "herkos login" in connect(url=protected.url).failure(call(1))
    for _ in range(2):
        assert sign_in_to(protected).login.scopes == ("notes",)
    sign_out(LoginStore(URL(protected.url)), {})
    assert sign_in_to(protected).login.scopes == ("notes",)


def test_own_endpoints_are_used_as_written_whatever_the_metadata_says(protected):
    protected.metadata |= {
        "issuer": "https://id.example",
        "code_challenge_methods_supported": None,
        "revocation_endpoint": "https://id.example/revoke",
        "scopes_supported": [OFFLINE],
    }
    login = sign_in_to(
        protected,
        authorization_url=protected.origin + "/authorize?prompt=login&p=a%20b",
        token_url=protected.origin + "/token?p=1",
    ).login
    [page] = (each.path for each in protected.requests if each.path.startswith("/authorize"))
    assert URL(page).query.getall("prompt") == ["login"] and URL(page).query["p"] == "a b"
    assert "/token?p=1" in [each.path for each in protected.requests]
    assert login.revocation_endpoint is None


def test_a_secret_does_not_follow_the_issuers_name_to_another_host(protected):
    protected.clients["mine"] = "secret"
    sign_in_to(protected, "secret", **MINE)
    protected.metadata["token_endpoint"] = protected.url.replace("127.0.0.1", "localhost")
    with pytest.raises(OAuthError, match="herkos logout"):
        sign_in_to(protected)
