"""Settings that are malformed or contradict each other, refused before anything starts."""

import os
from collections.abc import Sequence
from itertools import pairwise

from broker.errors import BrokerError
from herkos.errors import HerkosError
from herkos.settings.schema import FLAGS, Settings, spelling

MIN_MESSAGE = 256
_SANDBOX = ("isolate", "allow_host", "allow_write", "hide")
_CHOICES = ("guard", "transport")
_NEEDS = {  # Any one of them.
    "served_span": "index live_spans",
    "anchor": "index live_spans",
    "root": "index live_spans",
    "repository": "live_spans",
    "budget": "anchor",
    "header_env": "url",
    "bearer_file": "url",
    "bearer_env": "url",
    "transport": "url",
    "account": "url",
    "allow_plain_http": "url",
    "token_file": "listen",
}
_EXCLUDES = {
    "no_receipts": ("receipts", "log_args"),
    "url": (*_SANDBOX, "clear_env", "pass_env"),
}


def is_isolated(settings: Settings) -> bool:
    return any(getattr(settings, field) for field in _SANDBOX)


def starts_context(command: Sequence[str]) -> bool:
    return any(
        word == "context" and os.path.basename(program).removesuffix(".exe") == "herkos"
        for program, word in pairwise(command)
    )


def check_settings(settings: Settings) -> None:
    """Whether a server is named is left to the caller: `register` takes it from the config."""
    given = settings.flags_given().keys()
    for field, needed in _NEEDS.items():
        if field in given and given.isdisjoint(needed.split()):
            raise HerkosError(f"{spelling(field)} needs {spelling(needed.split()[0])}")
    for field, others in _EXCLUDES.items():
        for other in others:
            if field in given and other in given:
                raise HerkosError(f"{spelling(field)} and {spelling(other)} exclude each other")
    if settings.url and settings.command:
        raise HerkosError("give either --url or a command, not both")
    check_values(settings)


def check_values(settings: Settings) -> None:
    """Each setting by itself."""
    for field, value in settings.flags_given().items():
        _check_value(field, value)
    try:
        _check_forms(settings)
    except BrokerError as error:
        raise HerkosError(str(error)) from None


def _check_value(field: str, value: object) -> None:
    flag = spelling(field)
    if value == "" or (FLAGS[field].is_path and isinstance(value, tuple) and "" in value):
        raise HerkosError(f"{flag} is empty; is a variable unset?")
    if FLAGS[field].number and isinstance(value, int | float) and not 0 < value < float("inf"):
        raise HerkosError(f"{flag} must be a number above 0")
    if field in _CHOICES and value not in (choices := FLAGS[field].metavar.split("|")):
        raise HerkosError(f"{flag} must be {' or '.join(choices)}")
    if field == "max_message" and isinstance(value, int) and value < MIN_MESSAGE:
        raise HerkosError(f"{flag} must be at least {MIN_MESSAGE} bytes")


def _check_forms(settings: Settings) -> None:
    for field in ("arg_under", "arg_match", "arg_deny"):
        for text in getattr(settings, field):
            from broker.policy.bounds import Bound

            try:
                Bound.parse(text)
            except BrokerError as error:
                raise BrokerError(f"{spelling(field)}: {error}") from None
    if settings.tool_effect:
        from broker.policy.action import parse_effect

        for text in settings.tool_effect:
            parse_effect(text)
    if settings.allow_host:
        from broker.sandbox.hosts import AllowedHosts

        AllowedHosts(settings.allow_host)
