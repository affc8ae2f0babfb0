"""The sandbox's only way out: an HTTP proxy that records each connection before it is made."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from broker.sandbox import http_headers, streams
from broker.sandbox.hosts import AllowedHosts
from broker.sandbox.limits import CONNECT_SECONDS, HEAD_SECONDS, MAX_CONNECTIONS

LISTED = "listed"
NOT_LISTED = "not listed"
PRIVATE = "private address"
UNRESOLVED = "name not found"
BUSY = "too many connections"


class Attempt(NamedTuple):
    """A connection that the server asked for. A malformed request has no host and port 0."""

    host: str
    port: int
    allowed: bool
    reason: str


class _Refusal(Exception):
    """Its arguments are the status and the reason."""


def look_up(host: str) -> list[str]:
    found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


class Proxy:
    """Serves `listener` from threads until closed. If `record` raises OSError, nothing opens."""

    def __init__(
        self,
        listener: socket.socket,
        allowed: AllowedHosts,
        record: Callable[[Attempt], None],
        resolve: Callable[[str], list[str]] = look_up,
    ) -> None:
        self._listener = listener
        self._allowed = allowed
        self._record_attempt = record
        self._resolve = resolve
        self._slots = threading.Semaphore(MAX_CONNECTIONS)
        self._lock = threading.Lock()
        self._sockets: set[socket.socket] = set()
        self._closed = False
        self._acceptor = streams.in_thread(self._accept)

    def close(self) -> None:
        """End every connection. Nothing is recorded after this returns."""
        with self._lock:
            self._closed = True
            for connection in (self._listener, *self._sockets):
                streams.shut(connection, socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()

    def _accept(self) -> None:
        while not self._closed:
            try:
                client, _ = self._listener.accept()
            except OSError:  # Closed, or out of descriptors for now.
                time.sleep(0 if self._closed else 0.1)
                continue
            if self._slots.acquire(blocking=False):
                streams.in_thread(self._serve, client)
                continue
            with client, suppress(OSError, _Refusal):
                self._record(Attempt("", 0, False, BUSY))
                client.sendall(http_headers.refusal("503 Service Unavailable", BUSY))

    def _serve(self, client: socket.socket) -> None:
        try:
            with suppress(OSError), self._owning(client):
                try:
                    request, rest = self._read_request(client)
                    remote = _connect(self._authorize(request.host, request.port), request.port)
                except _Refusal as refusal:
                    streams.send_and_close(client, http_headers.refusal(*refusal.args))
                    return
                with self._owning(remote):
                    streams.splice(client, remote, request.head, rest)
        finally:
            self._slots.release()

    def _read_request(self, client: socket.socket) -> tuple[http_headers.ProxyRequest, bytes]:
        try:
            head, rest = streams.read_head(client, b"", time.monotonic() + HEAD_SECONDS)
            return http_headers.parse_request(head), rest
        except ValueError as error:
            self._record(Attempt("", 0, False, str(error)))
            raise _Refusal("400 Bad Request", str(error)) from None

    def _authorize(self, host: str, port: int) -> list[str]:
        """Record the decision, and give the checked addresses: the name is not resolved again."""
        reason, addresses = self._decide(host, port)
        self._record(Attempt(host, port, bool(addresses), reason))
        if not addresses:
            status = "502 Bad Gateway" if reason == UNRESOLVED else "403 Forbidden"
            raise _Refusal(status, f"--allow-host refused {host} port {port}: {reason}")
        return addresses

    def _decide(self, host: str, port: int) -> tuple[str, list[str]]:
        if not self._allowed.allows(host, port):
            return NOT_LISTED, []  # Not even looked up: a query would carry the name out.
        try:
            found = self._resolve(host)
        except OSError:
            return UNRESOLVED, []
        usable = [address for address in found if self._allowed.allows_address(address, port)]
        return LISTED if usable else PRIVATE, usable

    def _record(self, attempt: Attempt) -> None:
        with self._lock:
            if self._closed:
                raise ConnectionAbortedError
            try:
                self._record_attempt(attempt)
            except OSError:
                raise _Refusal("503 Service Unavailable", "the log cannot be written") from None

    @contextmanager
    def _owning(self, connection: socket.socket) -> Iterator[None]:
        with connection:
            with self._lock:
                if self._closed:
                    raise ConnectionAbortedError
                self._sockets.add(connection)
            try:
                yield
            finally:
                with self._lock:
                    self._sockets.remove(connection)


def _connect(addresses: list[str], port: int) -> socket.socket:
    for address in addresses:
        with suppress(OSError):
            return socket.create_connection((address, port), CONNECT_SECONDS)
    raise _Refusal("502 Bad Gateway", "the host did not accept the connection")
