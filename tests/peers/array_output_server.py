"""A server whose tool returns an array, which only the modern era can describe as it is."""

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

NUMBERS = types.Tool(
    name="numbers",
    input_schema={"type": "object"},
    output_schema={"type": "array", "items": {"type": "integer"}},
)


async def list_tools(context, params):
    return types.ListToolsResult(tools=[NUMBERS])


async def main():
    server = Server("arrays", on_list_tools=list_tools)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


anyio.run(main)
