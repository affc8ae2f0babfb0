"""A real client and a real server through the broker, and the log that they leave."""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from mcp import Client, MCPError, StdioServerParameters

HERKOS = str(Path(sys.executable).parent / "herkos")
SERVER = str(Path(__file__).parent.parent / "tests/peers/node_modules/.bin/mcp-server-everything")


def herkos(*arguments: str, status: int = 0) -> str:
    done = subprocess.run([HERKOS, *arguments], stdout=subprocess.PIPE, text=True)
    print(done.stdout, end="", flush=True)
    if done.returncode != status:
        sys.exit(f"herkos {arguments[0]} exited with {done.returncode}, not {status}")
    return done.stdout


def step(title: str) -> None:
    print(f"\n== {title}", flush=True)


async def use_server(flags: list[str]) -> None:
    broker = StdioServerParameters(command=HERKOS, args=["serve", *flags, "--", SERVER])
    async with Client(broker) as client:
        print("tools:", [tool.name for tool in (await client.list_tools()).tools])
        step("An allowed call")
        print((await client.call_tool("echo", {"message": "hello"})).content[0].text)
        step("A denied call: get-env would give the model every environment variable")
        try:
            await client.call_tool("get-env", {})
        except MCPError as error:
            print(error, flush=True)
        else:
            sys.exit("the call was not denied")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home
        key, receipts = f"{home}/key", f"{home}/receipts"
        step("A signing key")
        public = herkos("keygen", "--key", key).split()[-1]
        step("The Python SDK's client and server-everything, with only echo allowed")
        asyncio.run(use_server(["--allow-tool", "echo", "--key", key, "--receipts", receipts]))
        step("What happened")
        herkos("log", "--receipts", receipts, "--pubkey", public)
        step("The log, checked with the public key alone")
        (log,) = (path for path in Path(receipts).glob("*.jsonl") if path.stem != "ledger")
        herkos("verify", "--file", str(log), "--pubkey", public)
        step("The same log with one byte changed")
        log.write_bytes(log.read_bytes().replace(b'"tool":"get-env"', b'"tool":"get-enx"'))
        herkos("verify", "--file", str(log), "--pubkey", public, status=1)


if __name__ == "__main__":
    main()
