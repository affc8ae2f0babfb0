"""Each way that a session ends on Windows, and what it leaves behind."""

import json
import subprocess
import sys
import threading

import pytest

from tests.support.platforms import windows_only
from tests.support.run import fake_server, herkos, verdict
from tests.support.wire import Broker, call, frame, is_running, session_logs, wait_until

pytestmark = windows_only
ECHO = ("--allow-tool", "echo")
# Only a process of the same console can send it an event.
PRESS = """
import ctypes, sys
kernel32 = ctypes.windll.kernel32
kernel32.FreeConsole()
assert kernel32.AttachConsole(int(sys.argv[1]))
kernel32.SetConsoleCtrlHandler(None, True)
assert kernel32.GenerateConsoleCtrlEvent(0, 0)
"""


@pytest.fixture
def stubborn(tmp_path):
    """A broker whose server ignores EOF and has a child, and a call in flight."""
    pid_file, console = tmp_path / "pids", {"creationflags": subprocess.CREATE_NO_WINDOW}
    with Broker(tmp_path, *ECHO, popen=console, stubborn=True, pid_file=str(pid_file)) as broker:
        broker.send(call(1, mute=True))
        broker.ask(call(2))
        pids = pid_file.read_text().split()
        assert all(map(is_running, pids))
        yield broker
        wait_until(lambda: not any(map(is_running, pids)))


def test_closed_input_seals_the_log_and_ends_the_whole_tree(stubborn):
    assert stubborn.close() == 137
    assert "error" in stubborn.receive()
    assert verdict(stubborn.log).startswith("VERIFIED")
    assert [record["outcome"] for record in stubborn.records("result")] == ["ok", "lost"]


def test_a_console_event_seals_the_log(stubborn):
    subprocess.run([sys.executable, "-c", PRESS, str(stubborn.process.pid)], check=True)
    stubborn.wait()
    assert stubborn.records("close")[0]["reason"] == "signal"
    assert verdict(stubborn.log).startswith("VERIFIED")


def test_a_terminated_broker_leaves_every_call_and_no_server(stubborn):
    stubborn.process.terminate()
    stubborn.wait()
    said = verdict(stubborn.log)
    assert said.startswith("INCOMPLETE")
    assert "calls=2" in said
    assert "usual on Windows" in said


def test_closed_output_seals_the_log(tmp_path):
    with Broker(tmp_path, *ECHO, listen=False) as broker:
        broker.process.stdout.close()
        broker.send(call(1))
        broker.wait()
        assert broker.records("close")[0]["reason"] == "stdout_closed"


def test_a_server_that_dies_fails_its_requests_though_its_child_lives(tmp_path):
    with Broker(tmp_path, *ECHO, pid_file=str(tmp_path / "pids")) as broker:
        broker.send(call(1, mute=True), call(2), call(3, exit=7))
        answers = [broker.receive() for _ in range(3)]
        assert [(a["id"], "result" in a) for a in answers] == [(2, True), (1, False), (3, False)]
        assert broker.wait() == 7
        assert verdict(broker.log).startswith("VERIFIED")


@pytest.mark.parametrize(
    ("flags", "command", "status", "reason"),
    [([], ["no-such-server"], 127, "PATH"), (["--isolate"], fake_server(), 2, "needs Linux")],
)
def test_a_server_that_is_not_started_fails_the_first_request(
    tmp_path, flags, command, status, reason
):
    with Broker(tmp_path, *flags, command=command) as broker:
        assert reason in broker.ask(frame(id=0, method="initialize"))["error"]["message"]
        assert broker.wait() == status


def test_no_byte_changes_on_the_way(tmp_path):
    request = call(1).replace(b'"arguments": {}', '"arguments": {"a": "é漢"}'.encode())
    with Broker(tmp_path, *ECHO) as broker:
        broker.send(request)
        answer = broker.line()
        assert broker.close() == 0
        assert broker.server_got == request + b"\n"
        assert b"\r" not in answer + broker.log.read_bytes()
        assert json.loads(json.loads(answer)["result"]["content"][0]["text"]) == {"a": "é漢"}


def test_requests_from_a_file_are_all_answered(tmp_path):
    words = ["serve", *ECHO, "--receipts", tmp_path, "--", *fake_server()]
    done = herkos(*words, input="\n".join(call(number).decode() for number in range(300)))
    assert [json.loads(line)["id"] for line in done.stdout.splitlines()] == list(range(300))
    assert "calls=300" in verdict(*session_logs(tmp_path))


def test_a_slow_reader_causes_back_pressure(tmp_path):
    with Broker(tmp_path, *ECHO, listen=False) as broker:
        calls = [call(number, size=100_000, pad="x" * 50_000) for number in range(80)]
        writer = threading.Thread(target=broker.send, args=calls, daemon=True)
        writer.start()
        wait_until(lambda: broker.server_got)
        writer.join(3)
        assert writer.is_alive()
        broker.listen()
        assert [broker.receive()["id"] for _ in calls] == list(range(80))
        assert broker.close() == 0
