"""The report in a real browser, driven over its debugging pipe."""

import json
import os
import shutil
import subprocess
from itertools import count

import pytest

from tests.receipts.samples import DIGEST, KEY, edit, session, start
from tests.support.run import herkos

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
HOSTILE = [
    "</script><script>window.ran=1</script>",
    '"><img src=x onerror="window.ran=1">',
    "<!--<script>",
    "$data ${script} &amp;",
]


class Browser:
    def __init__(self, profile):
        flags = [
            "--headless",
            "--remote-debugging-pipe",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={profile}",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "HOME": str(profile)},
        )
        self._ids, self._unread, self._session, self.events = count(1), b"", {}, []
        target = self.ask("Target.createTarget", url="about:blank")
        self._session = self.ask("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.ask(f"{domain}.enable")

    def ask(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._receive()).get("id") != request["id"]:
            self.events.append(message)
        return message["result"]

    def open(self, page):
        self.events.clear()
        self.ask("Page.navigate", url=page.as_uri())
        while not self.run(
            f"location.href == '{page.as_uri()}' && document.readyState == 'complete'"
        ):
            pass

    def run(self, script):
        answer = self.ask("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.run(f"[...document.querySelectorAll('{selector}')].map(e => e.textContent)")

    def type(self, field, text):
        self.run(
            f"document.getElementById('{field}').value = {json.dumps(text)};"
            "for (const kind of ['input', 'change'])"
            f" document.getElementById('{field}').dispatchEvent(new Event(kind))"
        )

    def close(self):
        self._process.terminate()
        self._process.communicate(timeout=60)

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self._process.stdout.read1()
            assert chunk, "the browser has gone"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("no Chromium on PATH")
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()


def report(folder):
    page = folder.parent / "report.html"
    done = herkos("report", "--receipts", folder, "--out", page, "--pubkey", KEY.public_hex)
    assert done.returncode == 0, done.stderr
    return page


def test_the_filter_on_a_hundred_thousand_calls(browser, tmp_path):
    log = start(tmp_path / "logs")
    for number in range(100_000):
        log.add_call(f"tool_{number % 10}", DIGEST, number % 1000 != 0, "allowlist")
    log.add_call("tool_3", DIGEST, True, "allowlist", {"args": '{"path":"Needle"}'})
    log.seal("client_eof")
    browser.open(report(tmp_path / "logs"))
    assert browser.texts("#verdict, #count") == ["VERIFIED", "100,001 of 100,001 calls"]
    browser.run("document.getElementById('more').click()")
    assert len(browser.texts("#calls tr")) == 200

    browser.type("filter", "TOOL_3 files")
    assert browser.texts("#count") == ["10,001 of 100,001 calls"]
    assert set(browser.texts("#calls td:nth-child(4)")) == {"tool_3"}
    browser.type("filter", "tool_3 needle")
    assert browser.texts("#calls td:last-child") == ['{"path":"Needle"}']
    browser.type("filter", "")
    browser.type("decision", "denied")
    assert browser.texts("#count") == ["100 of 100,001 calls"]


def test_hostile_names_stay_text_and_nothing_is_fetched(browser, tmp_path):
    folder = tmp_path / "logs"
    for name in HOSTILE:
        log = start(folder, server=name)
        log.add("event", {"event": "client", "name": name})
        log.add("event", {"event": "connection", "host": name, "allowed": False, "reason": name})
        log.add_call(name, DIGEST, False, name, {"detail": name, "args": name})
        log.seal("client_eof")
    (folder / "<img src=x>.jsonl").touch()
    page = report(folder)
    browser.open(page)

    assert browser.texts("#calls td:nth-child(4)") == HOSTILE[::-1]
    assert browser.texts(".pair section:first-child td:nth-child(2)") == HOSTILE
    assert browser.texts("header td:nth-child(2)") == ["<img src=x>.jsonl"]
    assert browser.run("[window.ran, document.images.length, document.scripts.length]") == [
        None,
        0,
        2,
    ]
    methods = {event["method"] for event in browser.events}
    assert not methods & {"Runtime.exceptionThrown", "Log.entryAdded"}
    sent = [e["params"] for e in browser.events if e["method"] == "Network.requestWillBeSent"]
    assert {each["request"]["url"] for each in sent} - {"data:,"} == {page.as_uri()}


def test_a_failure_heads_the_page_in_light_and_dark(browser, tmp_path):
    edit(session(tmp_path / "logs", "echo", "danger"), b"danger", b"benign")
    browser.open(report(tmp_path / "logs"))
    assert browser.run("document.body.innerText").startswith("FAILED")
    assert browser.texts("#calls td:last-child") == ["[tampered]"]
    backgrounds = set()
    for scheme in ("light", "dark"):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        browser.ask("Emulation.setEmulatedMedia", features=[feature])
        backgrounds.add(browser.run("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_the_report_does_not_replace_a_log(tmp_path):
    log = session(tmp_path, "echo")
    before = log.read_bytes()
    assert herkos("report", "--receipts", tmp_path, "--out", log).returncode == 2
    assert log.read_bytes() == before
