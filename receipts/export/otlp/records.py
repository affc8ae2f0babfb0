"""A row as an OpenTelemetry log record, under the names of the MCP semantic conventions."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1 import logs_pb2

from receipts.export.rows import Row, SessionRows, text
from receipts.history.activity import FINE_OUTCOMES
from receipts.limits import MAX_OTLP_VALUE

_EPOCH = datetime.fromtimestamp(0, UTC)
_ALARMING_EVENTS = ("refused", "drift")

Attributes = Mapping[str, str | bool | int | float | None]


def resource_attributes(found: SessionRows, configured: Mapping[str, str]) -> list[KeyValue]:
    return _attributes({**configured, "host.name": text(found.opening.host)})


def log_record(found: SessionRows, row: Row) -> logs_pb2.LogRecord:
    record, opening = row.record, found.opening
    is_call = record.type == "call"
    is_alarming = record.allowed is False or record.observed or record.event in _ALARMING_EVENTS
    attributes = {
        **(_call_attributes(row) if is_call else _event_attributes(row)),
        "mcp.session.id": opening.session,
        "mcp.protocol.version": text(row.client and row.client.protocol),
        "gen_ai.conversation.id": row.chat,
        "user.name": text(opening.user),
        "log.record.uid": row.hash,
        "herkos.member": found.session.member,
        "herkos.client": text(found.client_of(row)),
        "herkos.server": text(opening.server),
        "herkos.allowed": record.allowed,
        "herkos.rule": text(record.rule),
        "herkos.detail": text(record.detail),
        "herkos.req_hash": text(record.req_hash),
        "herkos.seq": record.seq,
        "herkos.pubkey": opening.pubkey,
        "herkos.object": row.holder,
    }
    microseconds = (datetime.fromisoformat(row.time) - _EPOCH) // timedelta(microseconds=1)
    return logs_pb2.LogRecord(
        time_unix_nano=microseconds * 1000,
        observed_time_unix_nano=time.time_ns(),
        severity_number=logs_pb2.SEVERITY_NUMBER_WARN
        if is_alarming
        else logs_pb2.SEVERITY_NUMBER_INFO,
        severity_text="WARN" if is_alarming else "INFO",
        event_name="herkos.call" if is_call else f"herkos.{record.event}"[:MAX_OTLP_VALUE],
        body=_any_value(f"tools/call {record.tool}" if is_call else str(record.event)),
        attributes=_attributes(attributes),
    )


def _call_attributes(row: Row) -> Attributes:
    record, outcome = row.record, row.result.outcome if row.result else None
    failure = None if outcome in FINE_OUTCOMES else outcome
    return {
        "mcp.method.name": "tools/call",
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": text(record.tool),
        "gen_ai.tool.call.arguments": text(record.args),
        "error.type": failure if record.allowed else "denied",
        "herkos.observed": bool(record.observed),
        "herkos.target": text(record.target),
        "herkos.outcome": outcome,
        "herkos.duration_ms": row.result.duration_ms if row.result else None,
    }


def _event_attributes(row: Row) -> Attributes:
    record = row.record
    return {
        "mcp.method.name": text(record.method),
        "server.address": text(record.host),
        "herkos.tool": text(record.tool),
        "herkos.reason": text(record.reason),
        "herkos.answer": text(record.answer),
    }


def _attributes(values: Attributes) -> list[KeyValue]:
    present = ((key, value) for key, value in values.items() if value is not None)
    return [KeyValue(key=key, value=_any_value(value)) for key, value in present]


def _any_value(value: str | float) -> AnyValue:
    if isinstance(value, str):
        return AnyValue(string_value=value[:MAX_OTLP_VALUE])
    if isinstance(value, bool):
        return AnyValue(bool_value=value)
    return AnyValue(int_value=value) if isinstance(value, int) else AnyValue(double_value=value)
