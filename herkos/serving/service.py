"""One session from its log's opening to its seal, for stdio and for each client of a listener."""

import os
import select
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from broker.errors import BrokerError
from broker.platform.channel import Channel
from broker.platform.child import StartError
from broker.session.journal import Journal
from broker.session.session import Session
from broker.transport.relay import Ending, Relay
from broker.transport.upstream import Upstream
from herkos.default_paths import default_key, default_receipts
from herkos.errors import HerkosError
from herkos.serving.identity import log_header, server_name
from herkos.serving.launch import launch
from herkos.serving.policy import build_terms
from herkos.settings.schema import DEFAULT_MAX_MESSAGE, Settings
from herkos.text import printable
from receipts.errors import ReceiptsError
from receipts.format.keys import Key, load_or_create
from receipts.writing.log import SessionLog

# Seconds before each of TERM and KILL. A client that signals us kills us after half a second.
_PATIENCE = 0.5
_HURRIED_PATIENCE = 0.12
_STOPPED_BY_US = (128 + 15, 128 + 9)


def notify(text: str) -> None:
    """A line on stderr, dropped if a client that never reads its stderr has let it fill."""
    line = f"herkos: {printable(text[: select.PIPE_BUF])}".encode()[: select.PIPE_BUF - 1]
    with suppress(OSError):
        if select.select([], [2], [], 0)[1]:
            os.write(2, line + b"\n")


class Service:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._max_message = settings.max_message or DEFAULT_MAX_MESSAGE
        self._show_arguments: Callable[[object], str] | None = None
        gate = None
        if settings.index:
            from herkos.serving.gate import arm_gate

            gate = arm_gate(settings)
        if settings.log_args:
            from herkos.serving.secrets import show_arguments

            self._show_arguments = show_arguments
        self._header = log_header(settings, gate.root if gate else None)
        self.terms = build_terms(settings, server_name(settings), gate.leak if gate else None)
        if settings.observe:
            notify("OBSERVE: no rule is enforced; what would be denied is logged, and passes")
        elif not settings.allow_tool and not settings.allow_glob:
            notify("no tool is allowed, so every call is denied; see --allow-tool")

    def signing_key(self) -> Key | None:
        settings = self._settings
        return None if settings.no_receipts else load_or_create(settings.key or default_key())

    def run_session(
        self, read_fd: int, write_fd: int, stop_fd: int, upstream: Upstream | None = None
    ) -> int:
        """Blocks until the session is over, and returns the exit status."""
        client = Channel(read_fd, write_fd, self._max_message)
        log, failure = None, None
        try:
            log = self._open_log()
            upstream = upstream or launch(self._settings, partial(_record_event, log))
        except (BrokerError, HerkosError, ReceiptsError, OSError) as error:
            failure = error
            notify(str(error))
        journal = Journal(log, self._show_arguments)
        relay = Relay(Session(self.terms, journal), client, stop_fd, notify)
        ending, status = Ending.NOT_STARTED, 0
        try:
            if upstream and not failure:
                ending = relay.run(upstream, self._max_message)
            else:
                relay.turn_away(str(failure))
            is_sealed = _seal(journal, log, ending)
            relay.send_last_answers()
        finally:
            client.restore()
            if upstream:
                status = _stop(upstream, ending, relay.left_unanswered)
        if failure:
            return failure.status if isinstance(failure, StartError) else 2
        return status if is_sealed else 1

    def _open_log(self) -> SessionLog | None:
        key = self.signing_key()
        if key is None:
            return None
        folder = self._settings.receipts or default_receipts()
        log = SessionLog.create(folder, key, self._header, notify)
        notify(f"logging to {log.path}, public key {key.public_hex}")
        return log


def _record_event(log: SessionLog | None, fields: Mapping[str, object]) -> None:
    if log:
        log.add("event", fields)
        log.commit(durable=True)


def _seal(journal: Journal, log: SessionLog | None, ending: Ending) -> bool:
    try:
        tip = journal.seal(ending.name.lower())
    except OSError as error:
        notify(f"the log could not be sealed: {error.strerror}; make room, or change --receipts")
        return False
    if log:
        notify(f"sealed session={log.session} calls={log.calls} denied={log.denied} tip={tip}")
    return True


def _stop(upstream: Upstream, ending: Ending, left_unanswered: bool) -> int:
    """The server's status, except that dying of our own signal after an orderly end is no fault."""
    was_running = upstream.exit_status() is None
    status = upstream.stop(_PATIENCE if ending is Ending.CLIENT_EOF else _HURRIED_PATIENCE)
    is_orderly = ending is not Ending.SERVER_EXITED and not left_unanswered
    return 0 if was_running and is_orderly and status in _STOPPED_BY_US else status
