"""JSON-RPC frames, and a broker process that a test talks to line by line."""

import json
import os
import queue
import subprocess
import threading
import time
from pathlib import Path

from broker.platform.processes import find_process
from tests.receipts import samples
from tests.support.run import HERKOS, fake_server

MODERN_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
}


def frame(**members):
    return json.dumps({"jsonrpc": "2.0", **members}).encode()


def call(request_id, tool="echo", **arguments):
    return frame(id=request_id, method="tools/call", params={"name": tool, "arguments": arguments})


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def is_running(pid):
    if os.name == "nt":
        return find_process(int(pid)) is not None
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


def session_logs(folder):
    return sorted(path for path in Path(folder).glob("*.jsonl") if path.name != "ledger.jsonl")


def records_so_far(log):
    """For a running broker, whose last line may be half written."""
    return [json.loads(line) for line in log.read_bytes().split(b"\n")[:-1]]


class Broker:
    """`herkos serve` in front of the fake server, with its files in `folder`."""

    def __init__(self, folder, *flags, command=None, listen=True, popen=None, **behaviour):
        self.receipts, self._record = folder / "receipts", folder / "server-got"
        self._stderr = folder / "stderr"
        self._record.touch()
        server = command or fake_server(record=str(self._record), **behaviour)
        with self._stderr.open("wb") as stderr:
            self.process = subprocess.Popen(
                [HERKOS, "serve", "--receipts", self.receipts, *map(str, flags), "--", *server],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                **(popen or {}),
            )
        self._lines = queue.Queue()
        if listen:
            self.listen()

    def listen(self):
        def pump():
            for line in self.process.stdout:
                self._lines.put(line)
            self._lines.put(b"")

        threading.Thread(target=pump, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def send(self, *frames):
        self.process.stdin.write(b"".join(line + b"\n" for line in frames))
        self.process.stdin.flush()

    def line(self):
        return self._lines.get(timeout=60)

    def receive(self):
        return json.loads(self.line())

    def ask(self, request):
        self.send(request)
        return self.receive()

    def close(self):
        self.process.stdin.close()
        return self.wait()

    def wait(self):
        return self.process.wait(60)

    @property
    def server_got(self):
        return self._record.read_bytes()

    @property
    def stderr(self):
        return self._stderr.read_text("utf-8")

    @property
    def log(self):
        (path,) = session_logs(self.receipts)
        return path

    def records(self, kind):
        read = records_so_far if self.process.poll() is None else samples.records
        return [record for record in read(self.log) if record["type"] == kind]
