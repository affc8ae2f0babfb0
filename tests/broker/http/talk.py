"""Clients of both transports, and servers as processes, for the HTTP tests."""

import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.run import HERKOS, PEERS

MODERN = "2026-07-28"
PREFIX = "io.modelcontextprotocol/"
META = {PREFIX + "protocolVersion": MODERN, PREFIX + "clientCapabilities": {}}
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}
TOKEN = "listener-" + "token-for-tests"
PATIENCE = 60
HTTP_PEERS = PEERS / "http"
PYTHON_SERVER = [sys.executable, str(HTTP_PEERS / "python_server.py")]
LOOPBACK_NODE = ["node", "-r", str(HTTP_PEERS / "loopback.cjs")]


def message(method, id=None, **params):
    return {
        "jsonrpc": "2.0",
        **({} if id is None else {"id": id}),
        "method": method,
        "params": params,
    }


def call(id, name="echo", meta=None, **arguments):
    return message(
        "tools/call", id, name=name, arguments=arguments, **({"_meta": meta} if meta else {})
    )


def echoed(answer):
    return json.loads(answer["result"]["content"][0]["text"])


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


def logs_in(folder):
    """The records of each session's log, as far as they are written."""
    paths = sorted(path for path in Path(folder).glob("*.jsonl") if path.name != "ledger.jsonl")
    return [[json.loads(line) for line in path.read_text().split("\n")[:-1]] for path in paths]


def sealed_logs(folder):
    return [log for log in logs_in(folder) if log and log[-1]["type"] == "close"]


@contextmanager
def serving(command, **options):
    """A process that says where it listens. It gets `url`, and `output()` for all it printed."""
    with tempfile.NamedTemporaryFile() as output:
        words = [str(word) for word in command]
        process = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )
        process.output = Path(output.name).read_text

        def origin():
            assert process.poll() is None, process.output()
            return re.search(r"listening on (http://[^/]+)/", process.output())

        try:
            process.url = until(origin)[1] + "/mcp"
            yield process
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def listener(folder, *flags, **options):
    """`herkos serve --listen` on a free port, with its logs in `folder`/logs."""
    (folder / "token").write_text(TOKEN)
    (folder / "token").chmod(0o600)
    own = ["--listen", "0", "--token-file", folder / "token", "--receipts", folder / "logs"]
    return serving([HERKOS, "serve", *own, *flags], **options)


class HttpClient:
    """One connection for each request. A header given as None is left out."""

    def __init__(self, url, token=TOKEN):
        self.url = urlsplit(url)
        self.headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "Connection": "close",
        }

    def start(self, body=None, verb="POST", path="/mcp", **changes):
        headers = dict(self.headers)
        if isinstance(body, dict):
            params = body.get("params", {})
            if version := params.get("_meta", {}).get(PREFIX + "protocolVersion"):
                headers["Mcp-Protocol-Version"] = version
                headers.update({"Mcp-Method": body["method"], "Mcp-Name": params.get("name")})
            body = json.dumps(body)
        headers.update({name.replace("_", "-"): value for name, value in changes.items()})
        connection = http.client.HTTPConnection(self.url.netloc, timeout=PATIENCE)
        connection.request(verb, path, body, {k: v for k, v in headers.items() if v is not None})
        return connection

    def send(self, *arguments, **changes):
        return self.start(*arguments, **changes).getresponse()

    def ask(self, body, **changes):
        return messages_in(self.send(body, **changes))[-1]

    def shake_hands(self):
        with self.send(message("initialize", 0, **HELLO)) as response:
            self.headers["Mcp-Session-Id"] = response.headers["Mcp-Session-Id"]
        assert self.send(message("notifications/initialized")).status == 202
        return self


def events_in(response):
    return (json.loads(line[5:]) for line in response if line.startswith(b"data:"))


def messages_in(response):
    with response:
        is_stream = response.headers["Content-Type"] == "text/event-stream"
        return list(events_in(response)) if is_stream else [json.load(response)]
