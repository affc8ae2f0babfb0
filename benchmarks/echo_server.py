"""A server that does next to nothing, so that a benchmark measures what stands in front of it.

A call ends in its id. It is answered with the file named on the command line if it has the word
"large" in it, and otherwise with a few bytes. A request that ends otherwise is a broker's own, for
the list of tools.
"""

import os
import sys

SMALL = b'{"content":[{"type":"text","text":"hello"}]}'
TOOLS = b'{"tools":[{"name":"echo","description":"Echoes.","inputSchema":{"type":"object"}}]}'


def main() -> None:
    large = b""
    if sys.argv[1:]:
        with open(sys.argv[1], "rb") as file:
            large = file.read()
    unfinished = b""
    while chunk := os.read(0, 65536):
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        for line in lines:
            result = large if b"large" in line else SMALL
            request_id = line[line.rindex(b":") + 1 : -1]
            if not request_id.isdigit():
                result, request_id = TOOLS, line.partition(b'"id":')[2].partition(b",")[0]
            sys.stdout.buffer.write(b'{"jsonrpc":"2.0","id":%s,"result":' % request_id)
            sys.stdout.buffer.write(result)
            sys.stdout.buffer.write(b"}\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
