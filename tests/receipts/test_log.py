import errno
import fcntl
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from receipts.errors import ReceiptsError
from receipts.verification.folder import verify_folder
from tests.receipts.samples import DIGEST, TRUST, add_calls, check, records, session, start
from tests.support.run import ROOT


def test_add_only_buffers_and_a_write_has_one_signature(tmp_path):
    log = start(tmp_path)
    assert [log.add_call("echo", DIGEST, True, "allowlist") for _ in range(3)] == [1, 2, 3]
    assert len(records(log.path)) == 1
    log.commit(durable=True)
    assert ["sig" in record for record in records(log.path)] == [True, False, False, True]
    assert check(Path(log.path).read_bytes()).facts["tip"] == log.tip
    assert os.stat(log.path).st_mode & 0o777 == 0o600


def test_nothing_is_synced_before_the_first_durable_commit_and_all_is_by_then(tmp_path):
    synced = []

    def note(descriptor):
        synced.append(os.fstat(descriptor).st_ino)

    with (
        mock.patch("receipts.writing.log.sync_data", note),
        mock.patch("receipts.writing.ledger.sync_data", note),
        mock.patch("os.fsync", note),
    ):
        log = start(tmp_path)
        add_calls(log, "echo")
        assert synced == []
        log.commit(durable=True)
        log.add_call("echo", DIGEST, True, "allowlist")
        log.commit(durable=True)
    expected = [log.path, tmp_path, tmp_path / "ledger.jsonl", log.path]
    assert synced == [os.stat(path).st_ino for path in expected]


def test_threads_share_a_log(tmp_path):
    log = start(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: add_calls(log, *["echo", "danger"] * 50), range(4)))
    assert log.seal("signal") == log.seal("again")
    verdict = check(Path(log.path).read_bytes())
    assert (verdict.status, verdict.facts["calls"], verdict.facts["denied"]) == (
        "VERIFIED",
        400,
        200,
    )
    with pytest.raises(OSError, match="sealed"):
        add_calls(log, "echo")


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["sig", "leaves"]), inner),
    max_leaves=5,
)


@given(tool=st.text(st.characters()), value=values)
def test_whatever_a_peer_calls_itself_the_log_verifies(tmp_path_factory, tool, value):
    log = start(tmp_path_factory.getbasetemp() / "peers")
    log.add("event", {"event": "client", "name": value})
    add_calls(log, tool)
    content = Path(log.path).read_bytes()
    os.close(log._descriptor)
    assert content.isascii()
    assert check(content).facts["calls"] == 1
    assert records(log.path)[2]["tool"] == tool.encode(errors="replace").decode()


def test_a_huge_value_is_cut(tmp_path):
    path = session(tmp_path, "\U0001f600" * 2_000_000, policy={"allow-tool": ["a" * 9_000_000]})
    assert path.stat().st_size < 20_000
    assert check(path.read_bytes()).status == "VERIFIED"


@pytest.mark.parametrize("room", [0, 1, 100, 276, 277, 278, 600])
def test_a_full_disk_leaves_a_log_that_is_incomplete(tmp_path, room):
    log, write = start(tmp_path), os.write
    add_calls(log, "danger")
    for _ in range(3):
        log.add_call("echo", DIGEST, True, "allowlist")
    writes = [lambda descriptor, data: write(descriptor, data[:room])]

    def fill_up(descriptor, data):
        if writes:
            return writes.pop()(descriptor, data)
        raise OSError(errno.ENOSPC, "No space left on device")

    with mock.patch("os.write", fill_up), pytest.raises(OSError, match="No space"):
        log.commit(durable=True)
    for attempt in (lambda: add_calls(log, "echo"), lambda: log.seal("log_failed")):
        with pytest.raises(OSError, match="No space"):
            attempt()
    verdict = verify_folder(str(tmp_path), TRUST, None)
    assert (verdict.status, verdict.facts["calls"]) == ("INCOMPLETE", 1)


def test_a_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ReceiptsError, match="--receipts"):
        start(tmp_path / "file" / "logs")


def test_a_stuck_ledger_lock_does_not_keep_a_log_from_being_sealed(tmp_path):
    warnings = []
    log = start(tmp_path, warn=warnings.append)
    with open(tmp_path / "ledger.jsonl") as stuck:
        fcntl.flock(stuck, fcntl.LOCK_EX)
        log.seal("signal")
    assert len(warnings) == 1 and "keeps it locked" in warnings[0]
    assert records(log.path)[-1]["ledger"] is False
    assert verify_folder(str(tmp_path), TRUST, None).status == "VERIFIED"


def test_sessions_of_one_process_that_seal_together_all_reach_the_ledger(tmp_path, monkeypatch):
    monkeypatch.setattr("receipts.writing.log.SEAL_LOCK_SECONDS", 0)
    warnings = []
    logs = [start(tmp_path, warn=warnings.append) for _ in range(50)]
    with ThreadPoolExecutor(len(logs)) as pool:
        list(pool.map(lambda log: log.seal("signal"), logs))
    assert warnings == []
    assert (tmp_path / "ledger.jsonl").read_text().count('"type":"sealed"') == 50


def test_a_damaged_ledger_is_left_as_it_is_and_breaks_no_session(tmp_path):
    warnings = []
    (tmp_path / "ledger.jsonl").write_text("not a ledger\n")
    log = start(tmp_path, warn=warnings.append)
    log.seal("client_eof")
    assert "damaged" in warnings[0]
    assert check(Path(log.path).read_bytes()).status == "VERIFIED"
    assert (tmp_path / "ledger.jsonl").read_text() == "not a ledger\n"


def test_the_writer_imports_nothing_slow():
    code = "import sys; old = set(sys.modules); import receipts.writing.log"
    code += "; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    slow = {"msgspec", "dataclasses", "pathlib", "tempfile", "datetime"}
    assert "receipts.writing.ledger" in loaded and not slow & set(loaded)


@pytest.mark.parametrize(
    "harm",
    [
        Path.unlink,
        lambda path: shutil.rmtree(path.parent),
        lambda path: path.write_bytes(b""),
        lambda path: Path(shutil.copy(path, path.with_suffix(".copy"))).replace(path),
    ],
)
def test_no_call_is_committed_to_a_log_that_is_no_longer_there(tmp_path, harm):
    log = start(tmp_path / "logs")
    harm(Path(log.path))
    log.add_call("echo", DIGEST, True, "allowlist")
    for attempt in (lambda: log.commit(durable=True), lambda: log.seal("log_failed")):
        with pytest.raises(OSError, match="deleted or changed"):
            attempt()
