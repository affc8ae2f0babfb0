import base64
import json
import os
import shlex
import subprocess

import pytest

from tests.support.run import HERKOS, fake_server, herkos
from tests.support.wire import Broker, call, frame, wait_until

ECHO = ("--allow-tool", "echo")
TOKEN = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1C3"
TOOLS = [
    {
        "name": "echo",
        "annotations": {"readOnlyHint": True},
        "inputSchema": {"properties": {"count": {"type": "integer"}}},
    },
    "danger",
]
ALL = ("--allow-glob", "*")
RULES = {
    "allowlist": (("--allow-glob", "e*"), call(1, "danger")),
    "deny-tool": ((*ECHO, "--allow-tool", "danger", "--deny-tool", "d*"), call(1, "danger")),
    "deny-method": ((*ALL, "--deny-method", "resources/*"), frame(id=1, method="resources/read")),
    "read-only": ((*ALL, "--read-only"), call(1, "danger")),
    "arg-under": ((*ALL, "--arg-under", "path=/srv"), call(1, path="/srv/../etc")),
    "arg-match": ((*ALL, "--arg-match", "path=*/a"), call(1, path="/srv/b")),
    "check-schema": ((*ALL, "--check-schema"), call(1, count="7")),
    "block-secrets": (
        (*ALL, "--block-secrets"),
        call(1, a=base64.b64encode(TOKEN.encode()).decode()),
    ),
    "confirm-tool": ((*ALL, "--confirm-tool", "danger"), call(1, "danger")),
}


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_stops_its_call_and_passes_another(tmp_path, rule):
    flags, refused = RULES[rule]
    allowed = call(2, path="/srv/a", count=7)
    with Broker(tmp_path, *flags, tools=TOOLS, page_size=1) as broker:
        assert f"herkos: denied by rule {rule}" in json.dumps(broker.ask(refused))
        assert "/srv/a" in broker.ask(allowed)["result"]["content"][0]["text"]
        assert broker.close() == 0
        assert refused not in broker.server_got
        assert allowed in broker.server_got
        records = broker.records("call") + broker.records("event")
        assert [record["rule"] for record in records if record.get("allowed") is False] == [rule]


def test_a_schema_that_takes_for_ever_does_not_end_the_session(tmp_path):
    slow = {"name": "echo", "inputSchema": {"properties": {"a": {"pattern": "^(a+)+$"}}}}
    with Broker(tmp_path, *ECHO, "--check-schema", tools=[slow]) as broker:
        assert "took more than 2 s" in json.dumps(broker.ask(call(1, a="a" * 80 + "!")))
        assert "aaa" in broker.ask(call(2, a="aaa"))["result"]["content"][0]["text"]
        assert broker.close() == 0


def test_a_timeout_cancels_the_call_upstream(tmp_path):
    with Broker(tmp_path, *ECHO, "--timeout", "0.2") as broker:
        assert broker.ask(call(1, mute=True))["result"]["isError"]
        wait_until(lambda: b"notifications/cancelled" in broker.server_got)


def test_observing_is_loud(tmp_path):
    with Broker(tmp_path, "--observe") as broker:
        assert "result" in broker.ask(call(1, "danger"))
        broker.close()
        assert broker.stderr.count("OBSERVE") == 2


def test_a_banner_goes_to_stderr_as_text(tmp_path):
    with Broker(tmp_path, *ECHO, banner="\x1b[2Jready") as broker:
        assert broker.ask(call(1))["id"] == 1
        broker.close()
        assert "\\x1b[2Jready" in broker.stderr


def test_the_log_holds_no_argument_unless_asked_and_never_a_secret(tmp_path):
    with Broker(tmp_path, *ECHO, command=[*fake_server(), "--token", TOKEN]) as broker:
        broker.ask(call(1, text="private"))
        broker.close()
        assert "private" not in broker.log.read_text()
        assert TOKEN not in broker.log.read_text() + broker.stderr


def test_logged_arguments_are_masked_and_capped(tmp_path):
    with Broker(tmp_path, *ECHO, "--log-args") as broker:
        broker.ask(call(1, a=f"use {TOKEN}", password="hunter2", argv=["--token", "hunter2", "b"]))
        broker.ask(call(2, text="word " * 400 + "a" * 20 + f" {TOKEN} " + "word " * 90_000))
        broker.close()
        short, long = (record["args"] for record in broker.records("call"))
        assert json.loads(short)["argv"][::2] == ["--token", "b"]
        assert json.loads(short)["a"].startswith("use ")
        assert len(long) == 2048
        assert "hunter2" not in short
        assert TOKEN[:8] not in short + long


def server_environment(*flags):
    script = "env >&2; cat >/dev/null"
    env = {**os.environ, "KEPT": "1", "DROPPED": "1"}
    return herkos("serve", *flags, "--", "sh", "-c", script, env=env).stderr.splitlines()


def test_the_environment_is_passed_on_unless_cleared():
    assert {"KEPT=1", "DROPPED=1"} <= set(server_environment())
    cleared = server_environment("--clear-env", "--pass-env", "KEPT")
    assert {"KEPT=1", f"HOME={os.environ['HOME']}"} <= set(cleared)
    assert "DROPPED=1" not in cleared


def test_the_servers_pythonpath_replaces_no_module_of_ours(tmp_path):
    for name in ("broker", "receipts", "nacl", "json", "hashlib"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('hijacked')")
    env = {**os.environ, "PYTHONPATH": str(tmp_path)}
    done = herkos("serve", "--", "sh", "-c", "echo $PYTHONPATH >&2", env=env, cwd=tmp_path)
    assert done.returncode == 0
    assert str(tmp_path) in done.stderr.splitlines()


def test_the_go_originals_spelling_and_a_one_string_command_work():
    done = herkos("serve", "-allow-tool=echo", shlex.join(fake_server()), input=call(1).decode())
    assert "result" in json.loads(done.stdout)


def test_no_receipts_writes_nothing(home):
    done = herkos("serve", *ECHO, "--no-receipts", "--", *fake_server(), input=call(1).decode())
    assert "result" in json.loads(done.stdout)
    assert list(home.iterdir()) == []


@pytest.mark.parametrize(
    "flags",
    [
        ["--nope"],
        ["--timeout", "soon"],
        ["--timeout", "0"],
        ["--arg-under", "x"],
        ["--anchor", "a"],
    ],
)
def test_wrong_usage_starts_no_server(tmp_path, flags):
    done = herkos("serve", *flags, "--", "touch", tmp_path / "started")
    assert (done.returncode, done.stdout) == (2, "")
    assert flags[0] in done.stderr
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize("content", [None, "{", '{"version": 99}'])
def test_an_unreadable_baseline_starts_no_server(tmp_path, content):
    if content:
        (tmp_path / "pins.json").write_text(content)
    done = herkos("serve", "--baseline", tmp_path / "pins.json", "--", "touch", tmp_path / "ran")
    assert (done.returncode, done.stdout) == (2, "")
    assert "baseline" in done.stderr
    assert not (tmp_path / "ran").exists()


def test_a_baseline_may_come_from_a_pipe():
    line = '"$0" serve --baseline <(echo {}) -- cat'
    done = subprocess.run(["bash", "-c", line, HERKOS], input=b"", capture_output=True)
    assert done.returncode == 0 and b"sealed" in done.stderr


def test_a_pinned_server_starts_before_its_session_is_set_up(tmp_path):
    """The key is a pipe that the server fills, so the session can only follow the server."""
    (tmp_path / "pins.json").write_text("{}")
    os.mkfifo(key := tmp_path / "key")
    flags = ["--baseline", tmp_path / "pins.json", "--key", key]
    server = ["sh", "-c", f'echo {"ab" * 32} > "$0"; cat', key]
    done = subprocess.run(
        [HERKOS, "serve", *flags, "--", *server], input=b"", capture_output=True, timeout=60
    )
    assert done.returncode == 0 and b"sealed" in done.stderr


def imported_by_serve(*flags):
    env = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    command = [HERKOS, "serve", *flags, "--", "true"]
    done = subprocess.run(command, env=env, input=b"", capture_output=True)
    return {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}


def test_the_stdio_path_imports_nothing_slow():
    imported = imported_by_serve()
    assert "broker.session.session" in imported
    try:
        os.waitpid(os.posix_spawnp("true", ["true"], os.environ, setsid=True), 0)
    except NotImplementedError:  # A Python built for an old C library has to use subprocess.
        imported.remove("subprocess")
    assert imported.isdisjoint({"click", "asyncio", "aiohttp", "subprocess", "dataclasses"})


def test_a_protected_line_loads_no_config_parser():
    flags = ["--deny-secret-files", "--block-secrets", "--guard", "balanced", "--log-targets"]
    imported = imported_by_serve(*flags)
    assert "herkos.rules.secret_files" in imported
    assert imported.isdisjoint({"herkos.clients.configs.reader", "click", "dataclasses"})
