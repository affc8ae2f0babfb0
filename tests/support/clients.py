"""The two SDK clients behind one call: list the tools, make some calls, say what came back."""

import asyncio
import json
import subprocess
import sys

from mcp import Client, MCPError, StdioServerParameters

from tests.support.run import PEERS

SDK_SERVER = [sys.executable, str(PEERS / "sdk_server.py")]


def connect(command, **options):
    words = [str(word) for word in command]
    return Client(StdioServerParameters(command=words[0], args=words[1:]), **options)


def python_client(command, calls, **options):
    """An answer is the result's text, or the error's code."""

    async def answer(client, name, arguments):
        try:
            return (await client.call_tool(name, arguments)).content[0].text
        except MCPError as error:
            return error.code

    async def session():
        async with connect(command, **options) as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            answers = await asyncio.gather(*(answer(client, *each) for each in calls))
            return {"tools": tools, "answers": answers}

    return asyncio.run(session())


def typescript_client(command, calls):
    words = ["node", PEERS / "stdio_client.js", json.dumps(calls), *command]
    return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True, timeout=120).stdout)
