"""Moving the bytes of one proxied connection."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from broker.sandbox import http_headers
from broker.sandbox.limits import HALF_CLOSED_SECONDS, MAX_HEAD_BYTES

_LINGER_SECONDS = 1.0
_CHUNK = 65536


def read_head(source: socket.socket, data: bytes, deadline: float | None) -> tuple[bytes, bytes]:
    """The head that begins with `data`, and the bytes that came after it."""
    buffer, searched = bytearray(data), 0
    while (end := buffer.find(http_headers.END, searched, MAX_HEAD_BYTES)) < 0:
        if len(buffer) >= MAX_HEAD_BYTES:
            raise ValueError(f"a head above {MAX_HEAD_BYTES} bytes")
        searched = max(0, len(buffer) - len(http_headers.END))
        chunk = _receive(source, deadline)
        if not chunk:
            raise ValueError("an unfinished head") if buffer else ConnectionAbortedError()
        buffer += chunk
    return bytes(buffer[:end]), bytes(buffer[end + len(http_headers.END) :])


def send_and_close(client: socket.socket, answer: bytes) -> None:
    """Closing with input unread would reset the connection, and the answer would be lost."""
    client.sendall(answer)
    client.shutdown(socket.SHUT_WR)
    deadline = time.monotonic() + _LINGER_SECONDS
    while _receive(client, deadline):
        pass


def splice(client: socket.socket, remote: socket.socket, head: bytes | None, rest: bytes) -> None:
    """Carry bytes both ways: one exchange that begins with `head`, or else a tunnel."""
    for end in (client, remote):
        end.settimeout(None)
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        end.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    both_done = threading.Barrier(2, timeout=HALF_CLOSED_SECONDS)
    upload = in_thread(_copy, client, remote, (head or b"") + rest, both_done)
    try:
        opening = _read_response(remote, client) if head else b"HTTP/1.1 200 OK" + http_headers.END
    except (OSError, ValueError):
        opening = http_headers.refusal("502 Bad Gateway", "the host gave no HTTP answer")
        shut(remote, socket.SHUT_RDWR)
    _copy(remote, client, opening, both_done)
    upload.join()


def shut(connection: socket.socket, how: int) -> None:
    with suppress(OSError):
        connection.shutdown(how)


def in_thread(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _receive(source: socket.socket, deadline: float | None) -> bytes:
    """Nothing, once the peer has finished or the deadline has passed."""
    if deadline is not None:
        if (seconds := deadline - time.monotonic()) <= 0:
            return b""
        source.settimeout(seconds)
    try:
        return source.recv(_CHUNK)
    except TimeoutError:
        return b""


def _read_response(remote: socket.socket, client: socket.socket) -> bytes:
    head, rest = read_head(remote, b"", None)
    while http_headers.is_interim(head):
        client.sendall(head + http_headers.END)
        head, rest = read_head(remote, rest, None)
    return http_headers.with_connection_close(head) + rest


def _copy(
    source: socket.socket, sink: socket.socket, first: bytes, both_done: threading.Barrier
) -> None:
    with suppress(OSError):
        sink.sendall(first)
        while chunk := source.recv(_CHUNK):
            sink.sendall(chunk)
    shut(sink, socket.SHUT_WR)
    try:
        both_done.wait()
    except threading.BrokenBarrierError:
        shut(source, socket.SHUT_RDWR)
        shut(sink, socket.SHUT_RDWR)
