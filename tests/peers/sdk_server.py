"""A Python SDK server on stdio, which speaks both protocol eras."""

from typing import Annotated

from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("sdk")


class Colour(BaseModel):
    colour: str


def ask_colour():
    return Elicit("Which colour?", Colour)


@server.tool()
async def echo(message: str, ctx: Context) -> str:
    await ctx.report_progress(1, 1)
    return message


@server.tool()
def paint(answer: Annotated[Colour, Resolve(ask_colour)]) -> str:
    return f"painted {answer.colour}"


@server.tool()
def touch(path: str) -> str:
    open(path, "w").close()
    return "touched"


server.run()
