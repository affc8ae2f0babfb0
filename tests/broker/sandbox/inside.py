"""An MCP server whose one tool, `attempt`, evaluates a test's expression where the server runs.

It answers with the value as JSON, or with the error: for an OSError, the name of its errno.
"""

import ctypes
import errno
import json
import os
import socket
import sys

NEW_USERS, NEW_MOUNTS, DETACH = 0x1000_0000, 0x2_0000, 2


def read(path):
    with open(path, errors="replace") as file:
        return file.read()


def write(path):
    with open(path, "a") as file:
        file.write("\n")
    return "written"


def connect(address):
    with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as client:
        client.connect(address)
    return "connected"


def libc(function, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) < 0:
        raise OSError(ctypes.get_errno(), function)
    return "done"


def attempt(expression):
    try:
        return eval(expression, {**globals(), "module": __import__, "os": os})
    except OSError as error:
        return errno.errorcode.get(error.errno, str(error))
    except Exception as error:
        return repr(error)


for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    if request["method"] == "tools/call":
        text = json.dumps(attempt(request["params"]["arguments"]["expression"]))
        result = {"content": [{"type": "text", "text": text}]}
    elif request["method"] == "tools/list":
        result = {"tools": [{"name": "attempt", "inputSchema": {"type": "object"}}]}
    else:
        about = {"name": "inside", "version": "1"}
        result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
