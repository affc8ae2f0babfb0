"""One adjustable MCP server for faults. Its argument is a JSON object of behaviours:

tools         names or whole definitions            tools_file    a JSON list, read at each list
page_size     tools on each page                    instructions  text for the handshake
era           "legacy", "modern" or "both"          record        a file that gets every line read
banner        a line for stdout at the start        stderr        a line for stderr at the start
exit          exit at once with this status         silent        methods that get no answer
stubborn      ignore EOF and SIGTERM                pid_file      gets its pid and a grandchild's
late          tools that load after the first list  blank_cursor  every page ends with the cursor ""
shown_to      in place of `tools`, for a client's era, name, or a capability that it declares

A call is answered with its own arguments, after those that steer it:

sleep  seconds to wait    exit  status to die with    size  length of the answer's text
emit   raw lines to write first                       result  the whole result    mute  no answer
until  a file that must exist first
"""

import json
import os
import signal
import sys
import threading
import time

MODERN = "2026-07-28"
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
BEHAVIOUR = json.loads(sys.argv[1]) if len(sys.argv) > 1 else {}
ERA = BEHAVIOUR.get("era", "both")
WRITING = threading.Lock()
CLIENT = set()
LOADED = []


def write(line):
    with WRITING:
        sys.stdout.buffer.write(line.encode("utf-8", "surrogateescape") + b"\n")
        sys.stdout.buffer.flush()


def answer(request, result):
    if VERSION_KEY in (request.get("params") or {}).get("_meta", {}):
        result = {"resultType": "complete", **result}
    write(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}))


def list_tools(params):
    tools = BEHAVIOUR.get("tools", ["echo", "danger"])
    if "tools_file" in BEHAVIOUR:
        with open(BEHAVIOUR["tools_file"]) as file:
            tools = json.load(file)
    traits = CLIENT | {"modern" if VERSION_KEY in params.get("_meta", {}) else "legacy"}
    tools = next((v for k, v in BEHAVIOUR.get("shown_to", {}).items() if k in traits), tools)
    tools = [
        {"name": tool, "description": f"The {tool} tool.", "inputSchema": {"type": "object"}}
        if isinstance(tool, str)
        else tool
        for tool in tools + LOADED
    ]
    start = int(params.get("cursor") or 0)
    end = start + BEHAVIOUR.get("page_size", len(tools))
    page = {"tools": tools[start:end]}
    if end < len(tools):
        page["nextCursor"] = str(end)
    if BEHAVIOUR.get("blank_cursor"):
        page["nextCursor"] = ""
    if VERSION_KEY in params.get("_meta", {}):
        page.update(ttlMs=3_600_000, cacheScope="public")
    return page


def call(request, arguments):
    time.sleep(arguments.get("sleep", 0))
    while "until" in arguments and not os.path.exists(arguments["until"]):
        time.sleep(0.02)
    for line in arguments.get("emit", []):
        write(line)
    if "exit" in arguments:
        os._exit(arguments["exit"])
    text = "x" * arguments["size"] if "size" in arguments else json.dumps(arguments)
    if not arguments.get("mute"):
        answer(request, arguments.get("result", {"content": [{"type": "text", "text": text}]}))


def handle(request):
    method, params = request["method"], request.get("params") or {}
    about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "fake", "version": "1"}}
    if "instructions" in BEHAVIOUR:
        about["instructions"] = BEHAVIOUR["instructions"]
    if "late" in BEHAVIOUR:
        about["capabilities"]["tools"]["listChanged"] = True
    if method == "initialize" and ERA != "modern":
        CLIENT.update([*params.get("capabilities", {}), params.get("clientInfo", {}).get("name")])
        answer(request, {"protocolVersion": params.get("protocolVersion"), **about})
    elif method == "server/discover" and ERA != "legacy":
        answer(
            request, {"supportedVersions": [MODERN], "ttlMs": 0, "cacheScope": "private", **about}
        )
    elif method == "tools/list":
        answer(request, list_tools(params))
        if "late" in BEHAVIOUR and not LOADED:
            LOADED.extend(BEHAVIOUR["late"])
            write(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}))
    elif method == "tools/call":
        arguments = params.get("arguments") or {}
        if "sleep" in arguments or "until" in arguments:
            threading.Thread(target=call, args=(request, arguments), daemon=True).start()
        else:
            call(request, arguments)
    elif method == "ping":
        answer(request, {})
    else:
        error = {"code": -32601, "message": "Method not found"}
        write(json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}))


def start():
    if BEHAVIOUR.get("stubborn"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if "pid_file" in BEHAVIOUR:
        import subprocess

        grandchild = subprocess.Popen(
            [sys.executable, "-S", "-c", "import time; time.sleep(120)"]
        ).pid
        with open(BEHAVIOUR["pid_file"], "w") as file:
            file.write(f"{os.getpid()} {grandchild}")
    if "banner" in BEHAVIOUR:
        write(BEHAVIOUR["banner"])
    if "stderr" in BEHAVIOUR:
        print(BEHAVIOUR["stderr"], file=sys.stderr, flush=True)
    if "exit" in BEHAVIOUR:
        sys.exit(BEHAVIOUR["exit"])


def main():
    start()
    for line in sys.stdin.buffer:
        if "record" in BEHAVIOUR:
            with open(BEHAVIOUR["record"], "ab") as file:
                file.write(line)
        message = json.loads(line)
        is_request = "method" in message and "id" in message
        if is_request and message["method"] not in BEHAVIOUR.get("silent", []):
            handle(message)
    if BEHAVIOUR.get("stubborn"):
        time.sleep(120)


main()
