"""An isolated server's place among the machine's processes and on its network."""

import os
import select
import signal
import socket

import pytest

from tests.broker.sandbox.place import place_of
from tests.broker.sandbox.users import needs_sandbox
from tests.broker.sandbox.web import Site

pytestmark = needs_sandbox


@pytest.fixture(params=["root", "ordinary"])
def place(request):
    with place_of(request.param) as place:
        yield place


def fetch(url):
    return f"module('urllib.request').request.urlopen('{url}').read().decode()"


def test_the_server_keeps_its_uid_and_has_no_privileges(place):
    isolated = place.start("--isolate").greet()
    assert isolated("os.getresuid()") == [place.user.uid] * 3
    status = dict(line.split(":\t") for line in isolated("read('/proc/self/status')").splitlines())
    assert {int(value, 16) for name, value in status.items() if name.startswith("Cap")} == {0}
    assert status["NoNewPrivs"] == "1"


def test_the_broker_cannot_be_signalled_or_inspected(place):
    control, isolated = place.pair("--isolate")
    for server, outcomes in ((control, [None, True]), (isolated, ["ESRCH", "ENOENT"])):
        pid = server.process.pid
        signalled = server(f"os.kill({pid}, {signal.SIGCONT:d})")
        assert [signalled, server(f"'HOME' in read('/proc/{pid}/environ')")] == outcomes
    assert isolated("sorted(filter(str.isdigit, os.listdir('/proc')))") == ["1", "2"]
    for entry in ("mem", "environ", "fd/2"):
        assert isolated(f"read('/proc/1/{entry}')") == "EACCES"


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL, None])
def test_nothing_outlives_the_broker(place, ending):
    """A FIFO hangs up when its last writer is gone: here a child that left the server's group."""
    os.mkfifo(place.home / "fifo")
    reader = os.open(place.home / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    place.stack.callback(os.close, reader)
    isolated = place.start("--isolate").greet()
    popen = "module('subprocess').Popen(['sleep', '120'], stdout=open('fifo', 'w'), {}).pid"
    assert isolated(popen.format("start_new_session=True")) > 2
    assert not select.select([reader], [], [], 0)[0]
    if ending:
        isolated.process.send_signal(ending)
    else:
        assert isolated.end() == 0
    assert select.select([reader], [], [], 30)[0]


def test_the_servers_status_and_stderr_come_through(place):
    failing = place.start("--isolate", command=["sh", "-c", "echo oops >/dev/stderr; exit 7"])
    missing = place.start("--isolate", command=["/no/such/program"])
    assert (failing.end(), missing.end()) == (7, 127)
    assert "oops\n" in failing.stderr()
    assert "cannot start /no/such/program" in missing.stderr()


def test_a_kernel_that_forbids_namespaces_means_no_server(place):
    """The limit is set inside a throwaway user namespace, where it binds nothing else."""
    script = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"'
    options = {"prefix": ["unshare", "-Ur", "sh", "-c", script, "sh"], "command": ["touch", "ran"]}
    refused = place.start("--isolate", **options)
    assert "cannot isolate" in refused.ask("ping", {})["error"]["message"]
    assert refused.end() == 2
    assert "user.max_user_namespaces" in refused.stderr()
    assert not (place.home / "ran").exists()
    assert place.start(**options).end() == 0
    assert (place.home / "ran").exists()


@pytest.mark.parametrize("option", ["noatime", "strictatime,nodiratime"])
def test_it_starts_however_proc_was_mounted(option):
    script = f'mount -t proc -o {option} proc /proc && exec "$@"'
    with place_of("root") as place:
        isolated = place.start("--isolate", prefix=["unshare", "-m", "sh", "-c", script, "sh"])
        assert isolated.greet()("os.readlink('/proc/self')") == "2"


def test_loopback_works_and_is_the_sandboxs_own(place):
    site = place.stack.enter_context(Site())
    abstract = place.stack.enter_context(socket.socket(socket.AF_UNIX))
    abstract.bind(f"\0{place.home}")
    abstract.listen()
    control, isolated = place.pair("--isolate")
    for address in (site.server_address, f"\0{place.home}"):
        assert control(f"connect({address!r})") == "connected"
        assert isolated(f"connect({address!r})") == "ECONNREFUSED"
    own = "connect((listener := socket.create_server(('127.0.0.1', 0))).getsockname())"
    assert isolated(own) == "connected"
    assert isolated("read('/proc/net/route').splitlines()[1:]") == []


def test_one_host_is_open_and_every_attempt_is_logged(place):
    allowed, other = place.stack.enter_context(Site()), place.stack.enter_context(Site())
    place.env["no_proxy"] = "127.0.0.1"
    control, isolated = place.pair("--allow-host", allowed.address)
    assert isolated(fetch(f"{allowed.url}/private-path")) == "hello"
    assert "403" in isolated(fetch(other.url))
    assert isolated(f"connect({allowed.server_address})") == "ECONNREFUSED"
    assert (allowed.connections, other.connections) == (1, 0)
    assert control(fetch(other.url)) == "hello"
    expected = [("127.0.0.1", allowed.port, True), ("127.0.0.1", other.port, False)]
    assert place.connections() == expected
    assert not any("private-path" in log.read_text() for log in place.logs.glob("*.jsonl"))
    assert f"add --allow-host {other.address}" in isolated.stderr()


def test_a_name_for_a_private_address_needs_the_address_listed(place):
    site = place.stack.enter_context(Site())
    name = f"localhost:{site.port}"
    name_only, both = place.pair("--allow-host", site.address, common=["--allow-host", name])
    assert "403" in name_only(fetch(f"http://{name}/"))
    assert site.connections == 0
    assert both(fetch(f"http://{name}/")) == "hello"
