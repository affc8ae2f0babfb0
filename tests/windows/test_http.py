"""Sockets and pipes are different things on Windows: the bridge and the listener join them."""

import json
import re

from receipts.platform import is_private
from tests.broker.http import talk
from tests.broker.http.talk import HttpClient
from tests.support.fake_oauth import BROWSER, FakeOAuth
from tests.support.platforms import windows_only
from tests.support.run import herkos
from tests.support.wire import Broker, call, frame, wait_until

pytestmark = windows_only


def test_login_then_a_remote_server(home, monkeypatch):
    monkeypatch.setenv("BROWSER", BROWSER)
    with FakeOAuth() as remote:
        done = herkos("login", "--url", remote.url)
        assert done.returncode == 0, done.stderr
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
        frames = [frame(id=0, method="initialize", params=hello), call(1)]
        words = ["serve", "--allow-tool", "echo", "--url", remote.url]
        done = herkos(*words, input=b"\n".join(frames).decode())
        assert ["result" in json.loads(line) for line in done.stdout.splitlines()] == [True, True]
        assert done.returncode == 0
        files = [path for path in home.rglob("*") if path.is_file()]
        holders = [
            path for path in files for token in remote.issued if token.encode() in path.read_bytes()
        ]
        assert all(map(is_private, holders))


def test_the_listener_relays_a_large_answer(tmp_path):
    token_file = tmp_path / "token"
    flags = ["--listen", "0", "--token-file", token_file, "--allow-tool", "echo"]
    with Broker(tmp_path, *flags) as broker:
        wait_until(lambda: "listening on" in broker.stderr, 200)
        url = re.search(r"http://\S+", broker.stderr)[0]
        client = HttpClient(url, token_file.read_text().strip()).shake_hands()
        answer = client.ask(talk.call(1, size=500_000))
        assert len(answer["result"]["content"][0]["text"]) == 500_000
        assert is_private(token_file)
