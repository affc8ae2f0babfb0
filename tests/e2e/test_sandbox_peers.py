"""Real servers, HTTP clients and package runners in the sandbox."""

import io
import json
import shutil
import ssl
import subprocess
import tarfile
import zipfile

import pytest

from tests.broker.sandbox.place import place_of
from tests.broker.sandbox.users import needs_sandbox
from tests.broker.sandbox.web import Site
from tests.support.run import NODE_BIN

pytestmark = needs_sandbox


@pytest.fixture
def place(request):
    with place_of(getattr(request, "param", "ordinary")) as place:
        yield place


as_both_users = pytest.mark.parametrize("place", ["root", "ordinary"], indirect=True)


@as_both_users
def test_server_filesystem(place):
    work, key = place.file("work/a").parent, place.home / ".config/herkos/key"
    command = [NODE_BIN / "mcp-server-filesystem", place.home]
    control, isolated = place.pair("--allow-write", work, command=command)
    assert isolated.call("read_text_file", path=f"{work}/a") == "content"
    isolated.call("write_file", path=f"{work}/b", content="new")
    assert (work / "b").read_text() == "new"
    assert "EROFS" in isolated.call("write_file", path=f"{place.home}/b", content="new")
    assert "ENOENT" in isolated.call("read_text_file", path=str(key))
    assert control.call("read_text_file", path=str(key)) == key.read_text()


@as_both_users
def test_mcp_server_git(place):
    repo = str(place.file("repo/a").parent)
    subprocess.run(["git", "init", "-q", repo], check=True)
    command = [place.user.python, "-m", "mcp_server_git", "--repository", repo]
    isolated = place.start("--allow-write", repo, command=command).greet()
    isolated.call("git_add", repo_path=repo, files=["a"])
    isolated.call("git_commit", repo_path=repo, message="From the sandbox")
    log = ["git", "--git-dir", f"{repo}/.git", "log", "--format=%s"]
    assert subprocess.check_output(log) == b"From the sandbox\n"
    assert isolated.end() == 0


def tls_context(folder):
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    request += " -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.pem"
    subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "tls.pem", folder / "tls.key")
    return context


def output_of(*command):
    return f"module('subprocess').run([*{command}, url], capture_output=True, text=True).stdout"


NODE_FETCH = "fetch(process.argv[1]).then(r => r.text()).then(t => process.stdout.write(t))"
CLIENTS = {
    "httpx": "module('httpx2').get(url).text",
    "curl": output_of("curl", "-sf"),
    "node": output_of("node", "-e", NODE_FETCH),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_a_real_client_reaches_one_host_and_no_other(place, client):
    if client == "node" and "--use-env-proxy" not in subprocess.getoutput("node --help"):
        pytest.skip("this Node does not read the proxy variables")
    if client == "curl" and not shutil.which("curl"):
        pytest.skip("no curl")
    tls = tls_context(place.home)
    trust = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
    place.env |= dict.fromkeys(trust, str(place.home / "tls.pem"))
    for context in (None, tls):
        allowed, other = (place.stack.enter_context(Site(context)) for _ in range(2))
        control, isolated = place.pair("--allow-host", allowed.address)
        get = "(lambda url: {})({!r})".format
        assert isolated(get(CLIENTS[client], allowed.url)) == "hello"
        assert isolated(get(CLIENTS[client], other.url)) != "hello"
        assert (allowed.connections, other.connections) == (1, 0)
        assert ("127.0.0.1", other.port, False) in place.connections()
        assert control(get(CLIENTS[client], other.url)) == "hello"


def publish_to_npm(place, registry):
    about = {"name": "greeter", "version": "1.0.0", "bin": {"greeter": "main.js"}}
    files = {
        "package.json": json.dumps(about),
        "main.js": "#!/usr/bin/env node\nconsole.error('greeter ran')",
    }
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, text in files.items():
            tar.add(place.file(f"package/{name}", text), f"package/{name}")
    versions = {"1.0.0": {**about, "dist": {"tarball": f"{registry.url}/greeter.tgz"}}}
    listing = {"name": "greeter", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
    registry.pages["/greeter"] = "application/json", json.dumps(listing).encode()
    registry.pages["/greeter.tgz"] = "application/gzip", archive.getvalue()
    place.env |= {"npm_config_registry": registry.url, "npm_config_audit": "false"}
    return ["npx", "-y", "greeter"]


def publish_to_pypi(place, registry):
    info, wheel_name = "greeter-1.0.dist-info", "greeter-1.0-py3-none-any.whl"
    files = {
        "greeter.py": "import sys\ndef main(): print('greeter ran', file=sys.stderr)",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "[console_scripts]\ngreeter = greeter:main\n",
        f"{info}/RECORD": "",
    }
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    registry.pages["/greeter/"] = "text/html", f'<a href="/{wheel_name}">{wheel_name}</a>'.encode()
    registry.pages[f"/{wheel_name}"] = "application/zip", archive.getvalue()
    place.env |= {"UV_DEFAULT_INDEX": registry.url, "UV_PYTHON": place.user.python}
    return ["uvx", "greeter"]


@pytest.mark.parametrize("publish", [publish_to_npm, publish_to_pypi])
def test_a_runner_starts_from_a_warm_cache_and_explains_a_cold_one(place, publish):
    registry = place.stack.enter_context(Site())
    command = publish(place, registry)
    work = place.file("work/a").parent

    def run(*flags):
        server = place.start(*flags, command=command)
        server.process.wait(120)
        return server.stderr()

    offline = (["--allow-write", work], ["--isolate"])
    for flags in offline:
        assert f"herkos: {command[0]} cannot download in the sandbox" in run(*flags)
    assert registry.connections == 0
    assert "greeter ran" in run("--allow-host", registry.address)
    downloads, cached = registry.connections, set(place.home.glob(".[nc]*/**/*"))
    assert "greeter ran" in run("--allow-write", work)
    assert set(place.home.glob(".[nc]*/**/*")) == cached
    assert "greeter ran" in run("--isolate")
    assert registry.connections == downloads


@pytest.mark.skipif(not shutil.which("chromium"), reason="no Chromium on PATH")
@pytest.mark.parametrize("is_confined", [False, True])
def test_playwright_reaches_an_allowed_loopback_host_and_no_other(place, is_confined):
    allowed, other = (place.stack.enter_context(Site()) for _ in range(2))
    allowed.pages["/"] = "text/html", b"<title>Reached</title>"
    browser = [
        "--headless",
        "--isolated",
        "--no-sandbox",
        "--executable-path",
        shutil.which("chromium"),
    ]
    flags = ["--allow-host", allowed.address, *["--allow-write", place.home] * is_confined]
    isolated = place.start(*flags, command=[NODE_BIN / "playwright-mcp", *browser]).greet()
    assert "Reached" in isolated.call("browser_navigate", url=allowed.url)
    isolated.call("browser_navigate", url=other.url)
    assert other.connections == 0
    assert ("127.0.0.1", other.port, False) in place.connections()
