"""A Python SDK server. Its argument is stdio or http.

With BEARER_TOKEN set, it turns away requests that lack that token.
"""

import os
import socket
import sys
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field
from starlette.responses import Response

server = MCPServer("python-peer", log_level="ERROR")


@server.tool()
async def echo(message: str, ctx: Context) -> str:
    await ctx.report_progress(1, 1, message)
    return f"Echo: {message}"


@server.tool()
async def route(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return f"Routed to {region}"


@server.tool()
async def announce(ctx: Context) -> str:
    await ctx.notify_prompts_changed()
    return "announced"


@server.tool()
def danger() -> str:
    return "ran"


def guarded(app, token):
    async def guard(scope, receive, send):
        given = dict(scope.get("headers", [])).get(b"authorization")
        allowed = scope["type"] != "http" or given == f"Bearer {token}".encode()
        await (app if allowed else Response(status_code=401))(scope, receive, send)

    return guard


def main(mode):
    if mode == "stdio":
        server.run()
        return
    app = server.streamable_http_app()
    if token := os.environ.get("BEARER_TOKEN"):
        app = guarded(app, token)
    bound = socket.create_server(("127.0.0.1", 0))
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"listening on http://127.0.0.1:{bound.getsockname()[1]}/", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([bound])


main(sys.argv[1])
