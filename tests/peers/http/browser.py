"""Stands in for a browser whose user agrees to everything: it follows the page's redirects."""

import sys
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

with suppress(OSError):
    build_opener(ProxyHandler({})).open(sys.argv[1], timeout=60).read()
