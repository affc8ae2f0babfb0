"""For benchmarks/guard.py: answers each call with the next line of the file that it names."""

import json
import sys
from itertools import cycle

TOOLS = [
    {"name": "get_text", "inputSchema": {"properties": {"kind": {}}}},
    {
        "name": "post_message",
        "inputSchema": {"properties": {"kind": {}, "channel": {}, "text": {}}},
    },
]


def main() -> None:
    results = {}
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if request["method"] == "tools/list":
            result = json.dumps({"tools": TOOLS}).encode()
        else:
            kind = request["params"]["arguments"]["kind"]
            if kind not in results:
                with open(f"{sys.argv[1]}/{kind}", "rb") as file:
                    results[kind] = cycle(file.read().splitlines())
            result = next(results[kind])
        answer = b'{"jsonrpc":"2.0","id":%s,"result":' % json.dumps(request["id"]).encode()
        sys.stdout.buffer.write(answer + result + b"}\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
