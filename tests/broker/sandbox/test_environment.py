import pytest

from broker.sandbox.environment import adapt
from broker.sandbox.hosts import AllowedHosts


def adapted(env, *rules):
    return adapt(env, AllowedHosts(rules), is_confined=False)


def test_with_no_hosts_runners_go_offline_and_nothing_else_changes():
    assert adapted({"A": "b"}) == {"A": "b", "npm_config_offline": "true", "UV_OFFLINE": "true"}


@pytest.mark.parametrize(
    ("env", "rule", "offline"),
    [
        ({}, "a.test", {"npm_config_offline", "UV_OFFLINE"}),
        ({}, "*", set()),
        ({"UV_DEFAULT_INDEX": "http://a.test/simple"}, "a.test:80", {"npm_config_offline"}),
        ({"NPM_CONFIG_REGISTRY": "http://a.test:x"}, "*", {"npm_config_offline"}),
        ({"NPM_CONFIG_OFFLINE": "false"}, "a.test", {"UV_OFFLINE"}),
    ],
)
def test_a_runner_stays_online_if_its_registry_is_allowed_or_the_user_says_so(env, rule, offline):
    assert {name for name, value in adapted(env, rule).items() if value == "true"} == offline


def test_the_users_proxy_settings_give_way():
    env = adapted({"HTTPS_PROXY": "http://office.test", "NO_PROXY": "a.test"}, "a.test")
    assert env["HTTPS_PROXY"] == env["https_proxy"] == "http://127.0.0.1:61080"
    assert env["NO_PROXY"] == "localhost,127.0.0.1,::1"
    assert adapted({"NO_PROXY": "*"}, "127.0.0.1:80")["NO_PROXY"] == ""
