"""Drives a real agent program, and prints the tools it saw and the answers it got, as JSON.

Usage: drive.py claude|codex|opencode CALLS [PAGES], where CALLS is a JSON list of
[server, tool, arguments]. PAGES is a folder to serve on port 8080, with a log in `requested`.
Run it in a network namespace of its own: it brings up loopback, and nothing else is reachable.
"""

import fcntl
import itertools
import json
import os
import socket
import struct
import subprocess
import sys
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PROGRAMS = Path(__file__).parent / "node_modules" / ".bin"
SET_INTERFACE_FLAGS, UP = 0x8914, 1


def codex(calls):
    """`codex app-server` calls tools with no model."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    numbers = itertools.count()
    with subprocess.Popen([PROGRAMS / "codex", "app-server"], **pipes) as process:

        def ask(method, **params):
            number = next(numbers)
            request = {"id": number, "method": method, "params": params}
            print(json.dumps(request), file=process.stdin, flush=True)
            reply = next(m for m in map(json.loads, process.stdout) if m.get("id") == number)
            return reply.get("result", reply)

        ask("initialize", clientInfo={"name": "test", "version": "1"})
        print(json.dumps({"method": "initialized"}), file=process.stdin, flush=True)
        servers = ask("mcpServerStatus/list")["data"]
        thread = ask("thread/start", ephemeral=True)["thread"]["id"]
        answers = [
            ask("mcpServer/tool/call", threadId=thread, server=server, tool=tool, arguments=given)
            for server, tool, given in calls
        ]
        process.stdin.close()
        process.stdout.read()
    tools = [f"{server['name']}_{tool}" for server in servers for tool in server["tools"]]
    return tools, list(map(json.dumps, answers))


class ScriptedModel(BaseHTTPRequestHandler):
    """A chat endpoint that makes the server's `calls` one by one, and notes what it is sent."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answers = [each["content"] for each in request["messages"] if each["role"] == "tool"]
        delta, reason = {"content": "done"}, "stop"
        if request.get("tools"):
            self.server.seen = [tool["function"]["name"] for tool in request["tools"]], answers
            for server, tool, given in self.server.calls[len(answers) :][:1]:
                function = {"name": f"{server}_{tool}", "arguments": json.dumps(given)}
                call = {"index": 0, "id": f"c{len(answers)}", "function": function}
                delta, reason = {"tool_calls": [call]}, "tool_calls"
        chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())


def opencode(calls):
    model = serve(ScriptedModel)
    model.calls = calls
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"http://127.0.0.1:{model.server_port}/v1"},
        "models": {"script": {}},
    }
    settings = {"provider": {"local": provider}, "model": "local/script", "share": "disabled"}
    env = os.environ | {
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    }
    command = [PROGRAMS / "opencode", "run", "go"]
    subprocess.run(command, env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
    return model.seen


class ScriptedMessages(BaseHTTPRequestHandler):
    """The same as ScriptedModel, in the form of Anthropic's Messages API."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        contents = [each["content"] for each in request["messages"]]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        answers = [json.dumps(each["content"]) for each in blocks if each["type"] == "tool_result"]
        block, reason = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": "done"}
        if request.get("tools"):
            self.server.seen = [tool["name"] for tool in request["tools"]], answers
            for server, tool, given in self.server.calls[len(answers) :][:1]:
                name, reason = f"mcp__{server}__{tool}", "tool_use"
                block = {"type": "tool_use", "id": f"c{len(answers)}", "name": name, "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"m{len(answers)}", "role": "assistant", "content": [], "usage": usage}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in (
            {"type": "message_start", "message": {**message, "model": request["model"]}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


def claude(calls):
    """With the servers of .mcp.json, and none of its own tools."""
    model = serve(ScriptedMessages)
    model.calls = calls
    env = os.environ | {
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.server_port}",
        "ANTHROPIC_API_KEY": "made-up",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "MCP_TIMEOUT": "120000",
    }
    allowed = ",".join({f"mcp__{server}" for server, _, _ in calls})
    command = [PROGRAMS / "claude", "-p", "go", "--mcp-config", ".mcp.json", "--tools", ""]
    command += ["--allowedTools", allowed]
    subprocess.run(command, env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
    return model.seen


class Pages(SimpleHTTPRequestHandler):
    def log_request(self, *_):
        with Path(self.directory, "requested").open("a") as file:
            print(self.path, file=file)


def serve(handler, port=0):
    server = ThreadingHTTPServer(("127.0.0.1", port), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


with socket.socket() as handle:
    fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
for folder in sys.argv[3:]:
    serve(partial(Pages, directory=folder), 8080)
agent = {"claude": claude, "codex": codex, "opencode": opencode}[sys.argv[1]]
print(json.dumps(agent(json.loads(sys.argv[2]))))
