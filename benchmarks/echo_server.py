"""A server that does next to nothing, so that a benchmark measures what stands in front of it.

A request ends in its id. It is answered with the file named on the command line if it has the
word "large" in it, and otherwise with a few bytes.
"""

import os
import sys

SMALL = b'{"content":[{"type":"text","text":"hello"}]}'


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
            sys.stdout.buffer.write(b'{"jsonrpc":"2.0","id":%s,"result":' % request_id)
            sys.stdout.buffer.write(result)
            sys.stdout.buffer.write(b"}\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
