"""The system's keyring. `keyring` is slow to import, so that waits until a login is in one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import msgspec

from herkos.errors import HerkosError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

_SERVICE = "herkos"
_BUS = "DBUS_SESSION_BUS_ADDRESS"


class KeyringFailure(HerkosError):
    pass


class Keyring(msgspec.Struct, frozen=True, omit_defaults=True):
    """How to find it again. Clients start brokers without the variables that lead to it."""

    backend: str
    bus: str | None = None

    def get(self, account: str) -> str | None:
        with self._opened() as backend:
            return backend.get_password(_SERVICE, account)

    def put(self, account: str, text: str) -> None:
        with self._opened() as backend:
            backend.set_password(_SERVICE, account, text)
        if self.get(account) != text:
            raise KeyringFailure("the system's keyring did not keep the tokens")

    def delete(self, account: str) -> None:
        if self.get(account) is not None:
            with self._opened() as backend:
                backend.delete_password(_SERVICE, account)

    @contextmanager
    def _opened(self) -> Iterator["KeyringBackend"]:
        from keyring.core import load_keyring

        if self.bus:
            os.environ.setdefault(_BUS, self.bus)
        try:
            yield load_keyring(self.backend)
        except Exception as error:  # Each backend has errors of its own, which may quote a secret.
            reason = f"the system's keyring could not be used ({type(error).__name__})"
            raise KeyringFailure(reason) from None


def find_keyring() -> Keyring | None:
    import keyring

    try:
        found = keyring.get_keyring()
    except Exception:  # One that is configured but not there.
        return None
    name = f"{type(found).__module__}.{type(found).__name__}"
    return Keyring(name, os.environ.get(_BUS)) if found.priority > 0 else None
