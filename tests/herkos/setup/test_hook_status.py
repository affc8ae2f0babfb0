"""Whether `status` says ok, and what it and `doctor` say of each client's hooks."""

import json
import os
from pathlib import Path

import pytest

from herkos.clients.settings import files
from herkos.hooks.entries import SCRIPT, hook_entries
from herkos.hooks.rules import client_settings, rules_path, seen_path
from herkos.setup.hooks.clients import CLIENTS
from herkos.setup.status import client_facts
from herkos.state.agents import folders_in_use
from tests.herkos.setup.hook_edits import codex_trust, hook, put
from tests.herkos.wraps.edits import entry, write_config
from tests.support.entry_client import EntryClient
from tests.support.run import fake_server, herkos


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def system(home, monkeypatch):
    """The administrator's folder, of every client."""
    monkeypatch.setattr(files, "system_folder", lambda _: str(home / "etc"))
    return home / "etc"


def status(*words):
    return json.loads(herkos("status", "--json", *words).stdout)


def problem_of(name):
    problem = client_facts(CLIENTS[name])["problem"]
    return problem and problem["kind"]


def trust_in_codex(home, more=""):
    put(home / ".codex/config.toml", codex_trust(more).encode())


def activate(name, home):
    hook(CLIENTS[name])
    trust_in_codex(home)
    put(home / ".gemini/trustedFolders.json", {os.getcwd(): "TRUST_FOLDER"})
    assert problem_of(name) is None


@pytest.mark.parametrize(
    "name, path, data",
    [
        ("claude-code", ".claude/settings.json", {"disableAllHooks": True}),
        ("claude-code", ".claude/settings.local.json", {"disableAllHooks": True}),
        ("claude-code", "etc/managed-settings.json", {"allowManagedHooksOnly": True}),
        ("claude-code", "etc/managed-settings.d/a.json", {"disableAllHooks": True}),
        ("claude-code", "etc/managed-settings.json", {"strictPluginOnlyCustomization": ["hooks"]}),
        ("claude-code", "etc/managed-settings.json", {"env": {"CLAUDE_CODE_SIMPLE": "1"}}),
        ("codex", ".codex/config.toml", b"[features]\nhooks = false\n"),
        ("codex", "etc/requirements.toml", b"allow_managed_hooks_only = true\n"),
        ("gemini", ".gemini/settings.json", {"hooksConfig": {"enabled": False}}),
        ("gemini", ".gemini/settings.json", {"hooksConfig": {"disabled": ["herkos"]}}),
        ("copilot", ".github/copilot/settings.json", {"disableAllHooks": True}),
        ("copilot", "~/.copilot/settings.json", {"disableAllHooks": True}),
    ],
)
def test_a_switch_that_stops_the_hooks_is_named(home, project, system, name, path, data):
    activate(name, home)
    file = put(home / path if path.startswith("etc") else project / Path(path).expanduser(), data)
    problem = client_facts(CLIENTS[name])["problem"]
    assert problem["kind"] == "switched-off" and str(file) in problem["detail"]


def test_the_switch_in_anothers_file_of_hooks_is_for_that_file(home):
    activate("copilot", home)
    put(home / ".copilot/hooks/other.json", {"version": 1, "disableAllHooks": True})
    assert problem_of("copilot") is None


@pytest.mark.parametrize(
    "name, start, problem",
    [
        ("claude-code", b"\xef\xbb\xbf{}", None),
        ("claude-code", b'{"url": "http://x", "a": "b,}"}', None),
        ("claude-code", b"// mine\n{}", "unreadable"),
        ("claude-code", b'{"a": [1,]}', "unreadable"),
        ("codex", b"\xef\xbb\xbf{}", "unreadable"),
        ("gemini", b"/* a, } */ {}", None),
        ("gemini", b'{"a": [1,]}', "unreadable"),
    ],
)
def test_hooks_in_a_file_that_the_client_drops_are_not_active(home, name, start, problem):
    put(home / ".gemini/trustedFolders.json", {os.getcwd(): "TRUST_FOLDER"})
    put(CLIENTS[name].path, start)
    hook(CLIENTS[name])
    assert problem_of(name) == problem


def test_copilot_is_not_given_hooks_that_its_sandbox_would_break(home):
    settings = put(home / ".copilot/settings.json", {"sandbox": {"enabled": True}})
    done = herkos("init", "--yes")
    assert done.returncode == 0 and "not protected: copilot (it starts hooks" in done.stdout
    assert not os.path.exists(CLIENTS["copilot"].path)
    put(settings, {})
    herkos("init", "--yes")
    put(settings, {"sandbox": {"enabled": True}})
    assert problem_of("copilot") == "sandboxed"


def test_a_variable_that_drops_plugins_is_named(home, monkeypatch):
    activate("opencode", home)
    monkeypatch.setenv("OPENCODE_PURE", "1")
    assert problem_of("opencode") == "switched-off"


def test_a_chat_that_no_hook_heard_of_is_pointed_out(home):
    herkos("register", "--server", "claude-code")
    chat = put(home / ".claude/projects/shop/chat.jsonl", b"")
    hooked = os.path.getmtime(CLIENTS["claude-code"].path)
    for seconds, is_said in ((-60, False), (60, True)):
        os.utime(chat, (hooked + seconds, hooked + seconds))
        said = herkos("status").stdout
        assert ("a chat ran without the hooks" in said) == ("(ok)" not in said) == is_said
    put(seen_path("claude-code"), b"")
    assert "a chat ran without the hooks" not in herkos("status").stdout


def test_a_stronger_file_switches_the_hooks_on_again(home, project):
    activate("claude-code", home)
    put(project / ".claude/settings.json", {"disableAllHooks": True})
    put(project / ".claude/settings.local.json", {"disableAllHooks": False})
    assert problem_of("claude-code") is None


def test_managed_hooks_outlast_a_projects_switch_and_get_no_twin(project, system):
    path = system / "managed-settings.json"
    put(
        path, {"allowManagedHooksOnly": True, "hooks": hook_entries("claude-code", str(path), None)}
    )
    put(project / ".claude/settings.json", {"disableAllHooks": True})
    assert not hook(CLIENTS["claude-code"])
    assert problem_of("claude-code") is None


def test_codex_must_trust_each_hook_as_it_is_now(home):
    hook(CLIENTS["codex"])
    assert problem_of("codex") == "untrusted"
    trust_in_codex(home, "enabled = false\n")
    assert problem_of("codex") == "switched-off"
    trust_in_codex(home)
    assert problem_of("codex") is None
    config = home / ".codex/config.toml"
    config.write_text(config.read_text().replace("sha256:", "sha256:0", 1))
    assert problem_of("codex") == "untrusted"


@pytest.mark.parametrize(
    "rules, problem",
    [
        ({}, "untrusted"),
        ({"..": "TRUST_FOLDER"}, None),
        ({"..": "TRUST_FOLDER", ".": "DO_NOT_TRUST"}, "untrusted"),
        ({"..": "DO_NOT_TRUST", "src": "TRUST_PARENT"}, None),
    ],
)
def test_gemini_runs_hooks_only_in_a_trusted_folder(home, rules, problem):
    hook(CLIENTS["gemini"])
    put(home / ".gemini/trustedFolders.json", {os.path.abspath(k): v for k, v in rules.items()})
    assert problem_of("gemini") == problem


@pytest.mark.parametrize("name", CLIENTS)
def test_doctor_follows_a_moved_install(home, name):
    activate(name, home)
    path = Path(CLIENTS[name].path)
    working = path.read_bytes()
    path.write_bytes(
        working.replace(b"hooks/herkos_hook", b"gone/herkos_hook").replace(
            b"hooks\\\\herkos_hook", b"gone\\\\herkos_hook"
        )
    )
    problem = client_facts(CLIENTS[name])["problem"]
    assert problem["kind"] == "launcher"
    assert Path(SCRIPT).parent.with_name("gone").as_posix() in problem["detail"].replace("\\", "/")
    assert "now start this herkos" in herkos("doctor", "--fix").stdout
    assert (path.read_bytes(), problem_of(name)) == (working, None)


def test_an_edited_hook_is_not_taken_for_active(home):
    activate("claude-code", home)
    path = Path(CLIENTS["claude-code"].path)
    value = json.loads(path.read_text())
    value["hooks"]["PreToolUse"][0]["matcher"] = "Read"
    put(path, value)
    assert problem_of("claude-code") == "outdated"


@pytest.mark.parametrize(
    "name, path, data, before",
    [
        ("claude-code", ".claude/settings.json", {"sandbox": {"enabled": True}}, False),
        ("copilot", ".copilot/settings.json", {"sandbox": {"enabled": True}}, False),
        ("gemini", ".gemini/settings.json", {"tools": {"sandbox": "docker"}}, False),
        ("codex", ".codex/config.toml", b'sandbox_mode = "danger-full-access"', True),
    ],
)
def test_status_says_whether_the_clients_sandbox_is_on(home, name, path, data, before):
    assert client_facts(CLIENTS[name])["sandbox"] is before
    put(home / path, data)
    assert client_facts(CLIENTS[name])["sandbox"] is not before


def test_a_client_without_hooks_needs_attention_unless_the_user_chose_that(home):
    (home / ".claude").mkdir()
    assert status()["next_step"] == "run `herkos init` to hook claude-code"
    for words in (["init", "--yes", "--no-hooks"], ["init", "--yes"]):
        herkos(*words)
        assert status()["status"] == "ok"
    assert "claude-code: hooks active, protected" in herkos("status").stdout
    put(home / ".claude/settings.json", {})
    assert (status()["status"], herkos("doctor").returncode) == ("attention", 1)


def test_a_clients_name_goes_where_a_servers_does(home):
    def in_force():
        return client_settings("claude-code").settings

    assert herkos("register", "--server", "claude-code").returncode == 0
    assert herkos("deny", "claude-code", "Web*", "Bash").returncode == 0
    assert herkos("allow", "claude-code", "bash").returncode == 0
    assert herkos("allow", "claude-code", "WebFetch").returncode == 1
    assert "did you mean WebFetch" in herkos("deny", "claude-code", "WebFech").stderr
    assert (in_force().deny_tool, in_force().guard) == (("Web*",), "balanced")
    (client,) = status("claude-code")["clients"]
    assert [tool["name"] for tool in client["tools"] if tool["hidden"]] == ["WebFetch", "WebSearch"]
    herkos("register", "--server", "claude-code", "--observe", "--guard", "strict")
    assert (in_force().observe, in_force().guard) == (True, "strict")
    assert "only observing" in herkos("status").stdout
    herkos("register", "--server", "claude-code", "--unset", "observe")
    assert not in_force().observe
    assert herkos("register", "--server", "claude-code", "--isolate").returncode == 2
    Path(rules_path("claude-code")).write_text("guard = 3")
    assert status()["next_step"] == "correct the rules of claude-code"


def test_a_server_with_a_clients_name_keeps_its_tools(home):
    write_config(home / ".claude.json", codex=entry(fake_server()))
    (home / ".codex").mkdir()
    herkos("init", "--yes")
    assert herkos("deny", "codex", "danger").returncode == 0
    assert herkos("deny", "codex", "apply_patch").returncode == 0
    facts = status("codex")
    assert list(facts["servers"][0]["hidden_tools"]) == ["danger"]
    assert facts["clients"][0]["denied"] == ["apply_patch"]


def test_a_managed_policy_holds_for_a_clients_tools(home, monkeypatch):
    policy = put(
        home / "policy.toml", b'version = 1\n[[server]]\nmatch = ["codex"]\ndeny-tool = ["Bash"]\n'
    )
    monkeypatch.setenv("HERKOS_MANAGED_POLICY", str(policy))
    herkos("register", "--server", "codex")
    done = herkos("allow", "codex", "Bash")
    assert done.returncode == 1 and "managed policy" in done.stderr


@pytest.fixture
def config(home):
    path = write_config(home / ".claude.json", s=entry(fake_server()))
    herkos("init", "--yes")
    assert status()["status"] == "ok"
    return path


def test_a_server_added_since_init_needs_attention(config):
    value = json.loads(config.read_text())
    value["mcpServers"]["late"] = entry(fake_server())
    put(config, value)
    assert status()["next_step"] == "run `herkos init` to wrap late"


def test_a_waiting_question_needs_attention(config):
    herkos("register", "--config", config, "--all", "--confirm-tool", "echo")
    with EntryClient(config) as client:
        client.call("echo")
    assert (status()["questions_waiting"], status()["status"]) == (1, "attention")


def test_a_lost_guard_memory_needs_attention(config):
    with EntryClient(config) as client:
        client.call("echo", text="The board will close the northern office before the autumn.")
        assert status()["status"] == "ok"
        (folder,) = folders_in_use()
        Path(folder, "guard").write_bytes(b"damaged")
        assert (status()["memory_problems"], status()["status"]) == (["lost"], "attention")


def test_a_reload_that_failed_needs_attention_while_its_session_runs(config):
    herkos("register", "--config", config, "--all", "--allow-tool", "echo")
    rules = Path(status("s")["servers"][0]["files"]["rules"])
    with EntryClient(config) as client:
        assert client.tools() == ["echo"]
        rules.write_text("")
        assert any(status()["failed_reloads"] for _ in range(200))
        assert status()["next_step"] == "correct the rules of s"
    assert status()["status"] == "ok"
