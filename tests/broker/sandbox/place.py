"""A scratch home in which one user runs `herkos serve`."""

import json
import os
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.broker.sandbox.users import user
from tests.support.wire import records_so_far

INSIDE = str(Path(__file__).with_name("inside.py"))
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}


@contextmanager
def place_of(kind):
    """Not under tmp_path, which only its owner can enter."""
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="herkos-sandbox-"))
        yield Place(user(kind), Path(home).resolve(), stack)


class Place:
    def __init__(self, who, home, stack):
        self.user, self.home, self.stack = who, home, stack
        self.env = {"HOME": str(home), "USER": "tester", "PATH": os.environ["PATH"], **who.env}
        self.logs = home / ".local/state/herkos/receipts"

    def file(self, name, text="content"):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def start(self, *flags, command=None, prefix=(), **options):
        """`prefix` is a command that runs herkos."""
        for path in (self.home, *self.home.rglob("*")):
            os.lchown(path, self.user.uid, -1)
        python = self.user.python
        words = [*prefix, python, "-m", "herkos", "serve", "--allow-glob", "*", *flags, "--"]
        stderr = self.stack.enter_context(tempfile.TemporaryFile("a+"))  # noqa: SIM115
        process = subprocess.Popen(
            list(map(str, [*words, *(command or [python, "-S", INSIDE])])),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=self.env,
            text=True,
            **{"cwd": self.home, **self.user.options, **options},
        )
        self.stack.enter_context(process)
        return Server(process, stderr)

    def pair(self, *flags, common=(), **options):
        """An unisolated control, and the same server with the sandbox's flags."""
        servers = self.start(*common, **options), self.start(*common, *flags, **options)
        return [server.greet() for server in servers]

    def connections(self):
        return [
            (record["host"], record["port"], record["allowed"])
            for log in self.logs.glob("*.jsonl")
            for record in records_so_far(log)
            if record.get("event") == "connection"
        ]


class Server:
    """`herkos serve`, as its client sees it."""

    def __init__(self, process, stderr):
        self.process, self._stderr, self._last_id = process, stderr, 0

    def ask(self, method, params):
        self._last_id += 1
        self._send({"id": self._last_id, "method": method, "params": params})
        for line in self.process.stdout:
            if "method" not in (answer := json.loads(line)):
                return answer
        raise AssertionError(f"no answer: {self.stderr()}")

    def greet(self):
        answer = self.ask("initialize", HELLO)
        assert "result" in answer, self.stderr()
        self._send({"method": "notifications/initialized"})
        return self

    def call(self, tool, **arguments):
        answer = self.ask("tools/call", {"name": tool, "arguments": arguments})
        assert "result" in answer, self.stderr()
        return answer["result"]["content"][0]["text"]

    def __call__(self, expression):
        """What inside.py makes of the expression."""
        return json.loads(self.call("attempt", expression=expression))

    def end(self):
        self.process.stdin.close()
        return self.process.wait(60)

    def stderr(self):
        self._stderr.seek(0)
        return self._stderr.read()

    def _send(self, message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)
