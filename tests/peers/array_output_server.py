"""A server whose tool returns an array, which the SDK wraps in an object for legacy clients."""

from mcp.server import MCPServer
from pydantic import RootModel

server = MCPServer("arrays")


@server.tool()
def numbers() -> RootModel[list[int]]:
    return RootModel[list[int]]([1])


server.run()
