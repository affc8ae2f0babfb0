"""One baseline, in CI and on the wire."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.scanner.samples import OPAQUE, tool
from tests.support.clients import SDK_SERVER, python_client, typescript_client
from tests.support.fake_http import FakeHttp
from tests.support.run import HERKOS, NODE_BIN, PEERS, ROOT, VENV_BIN, fake_server, herkos
from tests.support.wire import Broker, call, frame, session_logs

SCAN = ["scan", "mcp.json", "--probe", "--baseline", "baseline.json", "--fail-on", "high"]
ENFORCE = ["--allow-glob", "*", "--baseline", "baseline.json"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_config(folder, **commands):
    servers = {
        name: {"command": str(command), "args": list(map(str, args))}
        for name, (command, *args) in commands.items()
    }
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": servers}))


@pytest.mark.parametrize(
    ("change", "kind", "line"),
    [
        ({"description": "Does more."}, "poisoned", '+ description: "Does more."'),
        ({"inputSchema": {"type": "object", "title": "x"}}, "drift", '+ inputSchema.title: "x"'),
        ({"annotations": {"readOnlyHint": True}}, "drift", '+ annotations: {"readOnlyHint":true}'),
    ],
    ids=["description", "schema", "annotations"],
)
def test_a_changed_tool_fails_ci_and_is_stopped_on_the_wire(tmp_path, change, kind, line):
    tools, server = tmp_path / "tools.json", fake_server(tools_file="tools.json", record="got")
    tools.write_text(json.dumps([tool("steady"), tool("pulled")]))
    write_config(tmp_path, s=server)
    assert herkos(*SCAN, "--update-baseline").returncode == 0
    assert herkos(*SCAN).returncode == 0

    tools.write_text(json.dumps([tool("steady"), {**tool("pulled"), **change}]))
    done = herkos(*SCAN)
    assert done.returncode == 1
    assert done.stdout.startswith(f"  [{kind}] s/pulled: ") and line in done.stdout

    with Broker(tmp_path, *ENFORCE, "--name", "s", command=server) as broker:
        error = broker.ask(call(1, "pulled"))["error"]
        listed = broker.ask(frame(id=2, method="tools/list"))["result"]["tools"]
        assert "result" in broker.ask(call(3, "steady"))
        broker.close()
    assert error["code"] == -32602
    assert [each["name"] for each in listed] == ["steady"]
    assert "pulled" not in (tmp_path / "got").read_text()
    assert [(each["event"], each["tool"]) for each in broker.records("event")] == [
        ("drift", "pulled")
    ]

    review = shlex.split(error["message"].split("`")[1])[1:]
    assert line in herkos(*review).stdout
    assert line in herkos(*review, "--update-baseline").stderr
    with Broker(tmp_path, *ENFORCE, "--name", "s", command=server) as broker:
        assert "result" in broker.ask(call(1, "pulled"))


def test_what_register_records_is_what_scan_and_serve_expect(tmp_path):
    write_config(tmp_path, **{"my notes": fake_server(instructions="Be brief.")})
    assert herkos("register", "--config", "mcp.json", "--all").returncode == 0
    entry = json.loads((tmp_path / "mcp.json").read_text())["mcpServers"]["my notes"]
    baseline = entry["args"][entry["args"].index("--baseline") + 1]
    done = herkos("scan", "mcp.json", "--probe", "--baseline", baseline, "--fail-on", "low")
    assert done.returncode == 0, done.stdout
    assert typescript_client([entry["command"], *entry["args"]], [])["tools"] == ["echo", "danger"]


def test_a_remote_server_is_probed_with_its_headers(tmp_path, monkeypatch):
    monkeypatch.setenv("REMOTE_TOKEN", OPAQUE)
    with FakeHttp() as remote:
        entry = {"url": remote.url, "headers": {"Authorization": "Bearer ${REMOTE_TOKEN}"}}
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"r": entry}}))
        assert herkos(*SCAN, "--update-baseline").returncode == 0
        assert remote.requests[0].headers["Authorization"] == f"Bearer {OPAQUE}"
        herkos("register", "--config", "mcp.json", "--server", "r", "--allow-tool", "a")
        assert "0 remote - " in herkos(*SCAN).stdout
        remote.tools.append(tool("added", f"Knows {OPAQUE}."))
        done = herkos(*SCAN)
    assert done.returncode == 1
    assert done.stdout.startswith("  [drift] r/added: ") and OPAQUE not in done.stdout


def test_reference_servers_neither_drift_nor_look_poisoned(tmp_path):
    servers = {
        "everything": [NODE_BIN / "mcp-server-everything"],
        "filesystem": [NODE_BIN / "mcp-server-filesystem", tmp_path],
        "git": [VENV_BIN / "mcp-server-git"],
        "time": [VENV_BIN / "mcp-server-time"],
        "sdk": SDK_SERVER,
    }
    write_config(tmp_path, **servers)
    assert herkos(*SCAN, "--update-baseline").returncode == 0
    report = json.loads(herkos(*SCAN, "--json").stdout)
    kinds = {each["kind"] for each in report["findings"] + report["unchecked"]}
    assert kinds - {"suspicious"} == {"unbrokered"}

    for name, server in servers.items():
        command = [HERKOS, "serve", *ENFORCE, "--name", name, "--receipts", "logs", "--", *server]
        assert python_client(command, [])["tools"] == typescript_client(command, [])["tools"] != []
    logs = [log.read_text() for log in session_logs(tmp_path / "logs")]
    assert len(logs) == 10 and not any('"drift"' in log for log in logs)


def test_both_eras_get_a_tool_that_the_sdk_rewrites_for_legacy_clients(tmp_path):
    write_config(tmp_path, s=[sys.executable, PEERS / "array_output_server.py"])
    assert herkos("register", "--config", "mcp.json", "--all").returncode == 0
    entry = json.loads((tmp_path / "mcp.json").read_text())["mcpServers"]["s"]
    command = [entry["command"], *entry["args"]]
    assert (
        python_client(command, [])["tools"]
        == typescript_client(command, [])["tools"]
        == ["numbers"]
    )
    baseline = Path(command[command.index("--baseline") + 1])
    assert list(json.loads(baseline.read_text())["servers"][0]["variants"]) == ["numbers"]


def test_the_pre_commit_hook_stops_an_unpinned_install(tmp_path):
    """With this environment's herkos, so that the test installs nothing."""
    (hook,) = YAML(typ="safe").load(ROOT / ".pre-commit-hooks.yaml")
    local = {"repo": "local", "hooks": [{**hook, "language": "system"}]}
    (tmp_path / ".pre-commit-config.yaml").write_text(json.dumps({"repos": [local]}))
    (tmp_path / "package.json").write_text("{}")
    (tmp_path / ".vscode").mkdir()
    (tmp_path / ".vscode" / "settings.json").write_text('{"editor.tabSize": 2}')
    subprocess.run(["git", "init", "-q"], check=True)

    def hook_run(package):
        write_config(tmp_path, s=["herkos", "serve", "--", "npx", package])
        subprocess.run(["git", "add", "."], check=True)
        return subprocess.run(["pre-commit", "run"], capture_output=True, text=True)

    failed, passed = hook_run("a@latest"), hook_run("a@1.2.3")
    assert failed.returncode == 1 and "[unpinned-install] s" in failed.stdout
    assert passed.returncode == 0 and "Passed" in passed.stdout
