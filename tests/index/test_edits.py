"""The served set as its files are edited, and files that are served whole."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from index.errors import IndexingError
from index.gate.edits import Snapshot, follow, line_hashes
from tests.index.repos import BILLING, FRAUD, INVOICE, PLAN, Gate, indexed, write

FIRST = "    surcharge = tenant.peak_hour_bookings * usage.congestion_multiplier_for_region\n"
SECOND = "    penalty = overdue_balance_of(tenant).compounded_weekly_since(usage.period_opened)\n"
OPENING, CLOSING = INVOICE.splitlines(keepends=True)[2:]
GUIDE = (
    "Pilots board at the outer buoy, and the harbour master assigns a berth once the draught\n"
    "has been declared. Tugs are ordered through the same channel, two hours before arrival.\n"
)


@pytest.fixture
def gate(tmp_path):
    files = {"billing.py": BILLING, "plan.md": PLAN, ".env": "DB_PASSWORD=hunter2\n"}
    return Gate(indexed(tmp_path, files), anchor=("monthly_invoice",), budget=4)


def save(folder, old, new, name="billing.py"):
    write(folder, {name: (folder / name).read_text().replace(old, new)})


def test_an_edit_and_its_correction_may_leave(tmp_path, gate):
    save(tmp_path, OPENING, OPENING + FIRST)
    assert gate.leak(INVOICE.replace(OPENING, OPENING + FIRST)) is None
    save(tmp_path, FIRST, SECOND)
    assert gate.leak([FIRST, SECOND]) is None
    assert gate.leak(FRAUD)


def test_lines_at_a_definitions_end_are_its_own_and_the_next_definition_is_not(tmp_path, gate):
    save(tmp_path, CLOSING, f"{CLOSING}{FIRST}\n\ndef late():\n{SECOND}")
    assert gate.leak(FIRST) is None
    assert gate.leak(SECOND)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "import os\n" * 30 + text,
        lambda text: text.replace("\n", "\r\n").replace("    ", "\t"),
        lambda text: text.replace("monthly_invoice", "bill_for_the_month"),
        lambda text: text.replace(INVOICE, "") + "\n\n" + INVOICE,
    ],
    ids=["pushed down", "reformatted", "renamed", "moved"],
)
def test_a_span_follows_its_definition(tmp_path, gate, change):
    write(tmp_path, {"billing.py": change(BILLING)})
    assert gate.leak(INVOICE) is None
    save(tmp_path, "for meter in usage)\n", "for meter in usage)\n" + FIRST)
    save(tmp_path, "history):\n", "history):\n" + SECOND)
    assert gate.leak(FIRST) is None
    assert gate.leak(SECOND) and gate.leak(FRAUD)


def test_a_span_follows_its_file(tmp_path, gate):
    os.rename(tmp_path / "billing.py", tmp_path / "invoices.py")
    save(tmp_path, OPENING, OPENING + FIRST, "invoices.py")
    assert gate.leak(FIRST) is None
    assert gate.leak(FRAUD)


@pytest.mark.parametrize(
    ("pasted", "sent"),
    [(PLAN, PLAN), (FRAUD, FRAUD), (f"# {' '.join(FRAUD.split())}\n", FRAUD), ("hunter2\n",) * 2],
    ids=["another file", "the same file", "on one line", "a password"],
)
def test_unserved_text_that_is_pasted_into_a_span_stays_in(tmp_path, gate, pasted, sent):
    save(tmp_path, OPENING, OPENING + pasted)
    assert gate.leak(sent)


def test_unserved_code_that_is_moved_into_a_span_stays_in(tmp_path, gate):
    write(tmp_path, {"billing.py": BILLING.replace(FRAUD, "").replace(OPENING, OPENING + FRAUD)})
    assert gate.leak(FRAUD)


LINES = st.lists(st.sampled_from(["", "}", "  x", *(f"  a telling line {n}" for n in range(6))]))


@given(LINES, LINES, st.frozensets(st.integers(1, 9)), st.booleans())
def test_any_edit_gives_lines_of_the_new_file(before, after, served, is_whole):
    old, new = ("".join(line + "\n" for line in lines).encode() for lines in (before, after))
    served &= set(range(1, len(before) + 1))
    followed = follow(Snapshot(line_hashes(old), served), new, is_whole)
    assert followed.kept.union(*followed.written) <= set(range(1, len(after) + 1))
    assert {after[n - 1] for n in followed.kept} <= {before[n - 1] for n in served}
    assert served or is_whole or not any(followed.written)


def test_a_quotation_may_run_over_several_short_spans(tmp_path):
    words = PLAN.split()
    index = indexed(tmp_path, {"plan.md": "\n\n".join(words)})
    spans = (f"plan.md:{line}-{line + 1}" for line in range(1, 2 * len(words), 2))
    assert Gate(index, *spans).leak(PLAN) is None


def test_an_anchor_that_is_gone_is_a_warning(tmp_path, capsys):
    gate = Gate(indexed(tmp_path, {"billing.py": BILLING}), anchor=("gone", "monthly_invoice"))
    assert "unknown anchor 'gone'" in capsys.readouterr().err
    assert gate.leak(INVOICE) is None


@pytest.mark.parametrize("anchor", ["fraud_score", "billing.py:fraud_score"])
def test_an_anchor_follows_renames_that_indexing_saw(tmp_path, capsys, anchor):
    indexed(tmp_path, {"billing.py": BILLING})
    indexed(tmp_path, {"billing.py": BILLING.replace("fraud_score", "risk")})
    moved = FRAUD.replace("fraud_score", "hazard")
    index = indexed(tmp_path, {"billing.py": BILLING.replace(FRAUD, ""), "risk.py": moved})
    assert Gate(index, anchor=(anchor,)).leak(moved) is None
    assert "is now risk.py:hazard" in capsys.readouterr().err


def test_a_new_definition_in_an_old_ones_place_is_no_rename(tmp_path):
    indexed(tmp_path, {"a.py": INVOICE})
    assert Gate(indexed(tmp_path, {"a.py": FRAUD}), anchor=("monthly_invoice",)).leak(FRAUD)


@pytest.mark.parametrize("name", ["docs/a/guide.md", "docs", "docs/**/*.md", "./docs/*/g*"])
def test_a_file_is_served_whole_by_its_name_its_folder_or_a_glob(tmp_path, name):
    files = {"docs/a/guide.md": GUIDE, "docs/a/g.env": "TOKEN=hunter2", "plan.md": PLAN}
    index = indexed(tmp_path, files)
    os.symlink("../../plan.md", tmp_path / "docs/a/go.md")
    gate = Gate(index, name)
    write(tmp_path, {"docs/a/guide.md": FIRST + GUIDE})
    assert gate.leak(FIRST + GUIDE) is None
    assert gate.leak(PLAN) and gate.leak("hunter2")


def test_a_glob_takes_in_new_files_but_no_copies(tmp_path, capsys):
    gate = Gate(indexed(tmp_path, {"plan.md": PLAN}), "docs/*.md")
    assert "no file matches docs/*.md" in capsys.readouterr().err
    write(tmp_path, {"docs/guide.md": GUIDE, "docs/copy.md": PLAN})
    assert gate.leak(GUIDE) is None
    assert gate.leak(PLAN)


@pytest.mark.parametrize("name", ["READNE.md", "../*.md", "plan.md:3"])
def test_a_mistyped_file_is_an_error(tmp_path, name):
    with pytest.raises(IndexingError, match=r"FILE:START-END|not in the indexed folder"):
        Gate(indexed(tmp_path, {"plan.md": PLAN}), name)
