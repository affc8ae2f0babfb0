"""An entry's OAuth login, as far as files tell. For `register`, `status`, `doctor` and `scan`."""

import time
from typing import NamedTuple

from broker.http.addresses import parse_url
from herkos.clients.audit_input import wrap_settings
from herkos.clients.configs.launch import as_flags, expanded, own_account
from herkos.clients.configs.oauth_settings import declares_oauth, mcp_remote_line
from herkos.clients.configs.server import Server
from herkos.errors import HerkosError
from herkos.logins.store import LoginStore
from herkos.settings.schema import Settings
from herkos.text import operands, shell_command


class LoginState(NamedTuple):
    problem: str | None  # None if the user is signed in


def login_state(store: LoginStore) -> LoginState | None:
    """From the stored files alone. None if there is no login, and no broker was asked for one."""
    try:
        record, demand = store.read(), store.demand()
    except HerkosError as error:
        return LoginState(str(error))
    if record is None:
        return LoginState("not signed in") if demand else None
    login, problem = record.login, None
    has_expired = login.expires_at is not None and login.expires_at <= time.time()
    if login.ended:
        problem = f"the login has ended: {login.ended}"
    elif has_expired and not login.can_refresh:
        problem = "the login has expired"
    elif has_expired and login.setback:
        problem = f"the login could not be refreshed: {login.setback}"
    elif demand and demand.refused_revision == record.revision:
        problem = "the server refused the login's token"
    elif demand and demand.lacks_scope:
        problem = f"the login's scope is too narrow for {' '.join(demand.scopes) or 'a call'}"
    return LoginState(problem)


def account_of(server: Server) -> str:
    """The account that the entry's wrap names, or would be given. Empty for the URL's own login."""
    settings = wrap_settings(server) or server.settings
    return (settings.account if settings else own_account(server)) or ""


def store_of(server: Server, account: str | None = None) -> LoginStore | None:
    """`account` stands in for the entry's own."""
    line = mcp_remote_line(server)
    address = server.url or (line and line.url) or (wrap_settings(server) or Settings()).url
    url = parse_url(expanded(server, address or ""))
    if url is None:
        return None
    return LoginStore(url, account_of(server) if account is None else account)


def login_of(server: Server, account: str | None = None) -> LoginState | None:
    """None if nothing says that it needs one."""
    store, line = store_of(server, account), mcp_remote_line(server)
    if store is None or has_token(as_flags(server)) or (line and has_token(line.as_settings()[0])):
        return None
    return login_state(store) or (LoginState("not signed in") if declares_oauth(server) else None)


def login_words(server: Server) -> list[str]:
    """The arguments of `herkos` that sign in with this entry's own settings."""
    project = ["--project", server.scope] if server.is_for_one_project else []
    return ["login", "--config", server.file, *project, *operands(server.name)]


def login_command(server: Server) -> str:
    return shell_command(["herkos", *login_words(server)])


def has_token(settings: Settings) -> bool:
    names = (pair.partition("=")[0].lower() for pair in settings.header_env)
    return bool(settings.bearer_env or settings.bearer_file or "authorization" in names)
