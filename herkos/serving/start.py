"""`herkos serve` from its words to its exit. The server is started before the slower imports."""

import os
import signal
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from broker.platform.child import Child, StartError
from herkos.errors import HerkosError
from herkos.serving.launch import command_words, spawn_plain
from herkos.settings.argv import parse_serve_argv
from herkos.settings.check import check_settings, is_isolated
from herkos.settings.schema import FLAGS, Settings

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def serve_unless_misused(words: list[str]) -> None:
    """Returns only if click has to answer: with help, or with a usage error."""
    try:
        settings = parse_serve_argv(words)
    except HerkosError:
        return
    serve(settings)


def serve(settings: Settings) -> NoReturn:
    settings = _completed(settings)
    stop_fd, wake_fd = os.pipe()
    os.set_blocking(wake_fd, False)
    signal.set_wakeup_fd(wake_fd, warn_on_full_buffer=False)
    _on_stop_signal(lambda: None)
    child = _early_child(settings)

    from herkos.serving.service import Service

    service = Service(settings)
    if settings.listen:
        from herkos.serving.listen import serve_listener

        service.signing_key()
        sys.exit(serve_listener(settings, service, stop_fd))
    _on_stop_signal(service.terms.policy.interrupt)
    sys.exit(service.run_session(0, 1, stop_fd, child))


def _completed(settings: Settings) -> Settings:
    if settings.policy:
        from herkos.settings.policy_file import with_policy

        settings = with_policy(settings)
    check_settings(settings)
    if not settings.url and not any(settings.command[:1]):
        raise HerkosError("name the server: herkos serve [FLAGS] -- COMMAND..., or --url URL")
    # No shell stands between a client and its server to expand `~`.
    paths: dict[str, Any] = {
        field: tuple(map(os.path.expanduser, value))
        if isinstance(value, tuple)
        else os.path.expanduser(value)
        for field, flag in FLAGS.items()
        if flag.is_path and (value := getattr(settings, field))
    }
    if settings.baseline:
        paths["baseline"] = _from_the_project(paths["baseline"])
    return settings._replace(**paths, command=command_words(settings.command))


def _from_the_project(path: str) -> str:
    """A client started in a subfolder finds the project's config above it; so must its baseline."""
    if path.startswith(".herkos-baselines/"):
        for level in range(os.getcwd().count(os.sep) + 1):
            if os.path.exists(found := f"{os.pardir}{os.sep}" * level + path):
                return found
    return path


def _on_stop_signal(action: Callable[[], None]) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: action())


def _early_child(settings: Settings) -> Child | None:
    """None if the server must wait: for the log, or for a file that may turn out unreadable."""
    if settings.url or settings.listen or settings.baseline or settings.index:
        return None
    try:
        return None if is_isolated(settings) else spawn_plain(settings)
    except StartError:
        return None  # The session tries again, and tells the client and the log.
