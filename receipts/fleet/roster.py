"""The roster: which public keys are whose, and which have been revoked."""

import difflib
import re
import tomllib
from collections.abc import Collection
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple

from receipts.errors import ReceiptsError
from receipts.format.records import time_text
from receipts.limits import MAX_ROSTER

ROSTER_VERSION = 1
_KEY = re.compile(r"(?:public:)?\s*([0-9a-f]{64})")


class Revocation(NamedTuple):
    """A thief can backdate a record, but not its arrival in the store, so both are judged."""

    start: str  # As records spell a time.
    shipped_by: float  # In seconds, by the store's clock.


class Roster(NamedTuple):
    members: dict[str, tuple[str, ...]]
    revoked: dict[str, Revocation]
    acknowledged: frozenset[str]


def load_roster(path: str) -> Roster:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_ROSTER + 1)
        if len(text) > MAX_ROSTER:
            raise ValueError(f"it is larger than {MAX_ROSTER} bytes")
        return _roster(tomllib.loads(text))
    except OSError as error:
        raise ReceiptsError(f"cannot read the roster {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ReceiptsError(f"the roster {path} is not UTF-8; save it in that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise ReceiptsError(f"the roster {path} is not valid TOML: {error}") from None
    except RecursionError:
        raise ReceiptsError(f"{path} nests too deeply to be a roster") from None
    except (ValueError, OverflowError) as error:
        raise ReceiptsError(f"the roster {path} cannot be used: {error}") from None


def _roster(document: dict[str, Any]) -> Roster:
    if document.get("version", ROSTER_VERSION) != ROSTER_VERSION:
        raise ValueError(
            f"its version is not the number {ROSTER_VERSION}; for a later, upgrade herkos"
        )
    _check_names(document, ("version", "acknowledged", "member", "revoked"), "at its top")
    members: dict[str, tuple[str, ...]] = {}
    owners: dict[str, str] = {}
    for number, table in enumerate(_tables(document, "member", ("name", "keys")), 1):
        name = table.get("name")
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"[[member]] number {number} needs a `name` in quotes")
        if name in members:
            raise ValueError(f"{name} is in it twice; give one entry all the keys")
        members[name] = tuple(_key(each, f"a key of {name}") for each in _list(table, "keys"))
        for key in members[name]:
            if owners.setdefault(key, name) != name:
                raise ValueError(f"{owners[key]} and {name} have the same key")
    if not members:
        raise ValueError("it has no [[member]], with a `name` and its `keys`")
    revoked: dict[str, Revocation] = {}
    for table in _tables(document, "revoked", ("key", "from", "shipped-by")):
        key = _key(table.get("key"), "the `key` of a [[revoked]]")
        start = _moment(table.get("from"), "from")
        shipped_by = _moment(table.get("shipped-by", start), "shipped-by")
        if key in revoked:
            raise ValueError("it revokes one key twice; keep one of the entries")
        revoked[key] = Revocation(time_text(start), shipped_by.timestamp())
    return Roster(members, revoked, frozenset(map(str, _list(document, "acknowledged"))))


def _tables(document: dict[str, Any], name: str, known: Collection[str]) -> list[dict[str, Any]]:
    tables = document.get(name, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise ValueError(f"each {name} entry starts with [[{name}]]")
    for table in tables:
        _check_names(table, known, f"under [[{name}]]")
    return tables


def _check_names(table: dict[str, Any], known: Collection[str], place: str) -> None:
    """A misspelt revocation must not pass for none."""
    for name in sorted(table.keys() - set(known)):
        near = difflib.get_close_matches(name, known, n=1)
        hint = f"did you mean {near[0]}?" if near else f"it takes {', '.join(known)}"
        raise ValueError(f"`{name}` is unknown {place}; {hint}")


def _list(table: dict[str, Any], name: str) -> list[object]:
    value = table.get(name, [])
    return value if isinstance(value, list) else [value]


def _key(value: object, what: str) -> str:
    """The value is not repeated, as it might be a private key."""
    found = _KEY.fullmatch(value.strip().lower()) if isinstance(value, str) else None
    if not found:
        raise ValueError(f"{what} is not 64 hex digits in quotes; `herkos keygen` prints one")
    return found[1]


def _moment(value: object, name: str) -> datetime:
    """With no offset it is UTC, so that a roster means the same on every machine."""
    problem = ValueError(f"`{name}` of a [[revoked]] must be a time, as in 2026-03-31T14:00:00Z")
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            raise problem from None
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    if isinstance(value, date):
        return datetime.combine(value, time(), UTC)
    raise problem
