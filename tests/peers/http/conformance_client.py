"""The client that the conformance suite's auth scenarios run: a user of the installed command.

It talks to one `herkos serve --url`, and runs `herkos login` whenever an error tells it to.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

HERKOS = str(Path(sys.executable).with_name("herkos"))
URL = sys.argv[1]
VERSION = os.environ["MCP_CONFORMANCE_PROTOCOL_VERSION"]
GIVEN = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
ABOUT = {"name": "conformance", "version": "1"}
MAX_LOGINS = 3


def login_flags(home):
    flags = ["--client-metadata-url", "https://conformance-test.local/client-metadata.json"]
    if "client_id" in GIVEN:
        flags += ["--client-id", GIVEN["client_id"]]
    if "client_secret" in GIVEN:
        os.environ["CLIENT_SECRET"] = GIVEN["client_secret"]
        flags += ["--client-secret-env", "CLIENT_SECRET"]
    if "private_key_pem" in GIVEN:
        (home / "key.pem").write_text(GIVEN["private_key_pem"])
        flags += ["--private-key", str(home / "key.pem")]
    if "client-credentials" in os.environ["MCP_CONFORMANCE_SCENARIO"]:
        flags.append("--client-credentials")
    return flags


def conversation():
    if VERSION < "2026":
        yield "initialize", {"protocolVersion": VERSION, "capabilities": {}, "clientInfo": ABOUT}
        yield "notifications/initialized", {}
        common = {}
    else:
        meta = {"protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": ABOUT}
        common = {"_meta": {f"io.modelcontextprotocol/{key}": meta[key] for key in meta}}
    yield "tools/list", common
    yield "tools/call", {"name": "test-tool", "arguments": {}, **common}


def talk(broker, flags):
    logins = iter(range(MAX_LOGINS))
    for number, (method, params) in enumerate(conversation()):
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        if method.startswith("notifications/"):
            print(json.dumps(message), file=broker.stdin, flush=True)
            continue
        while True:
            print(json.dumps({**message, "id": number}), file=broker.stdin, flush=True)
            answer = next(each for each in map(json.loads, broker.stdout) if "id" in each)
            if "result" in answer:
                break
            _, _, command = answer["error"]["message"].partition("`herkos ")
            if not command or next(logins, None) is None:
                sys.exit(answer["error"]["message"])
            words = shlex.split(command.partition("`")[0])
            if subprocess.call([HERKOS, *words, *flags], stdin=subprocess.DEVNULL):
                sys.exit("the login failed")


with tempfile.TemporaryDirectory() as folder:
    os.environ["HOME"] = folder
    command = [HERKOS, "serve", "--allow-glob", "*", "--url", URL]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as broker:
        talk(broker, login_flags(Path(folder)))
