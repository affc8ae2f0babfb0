"""Reading and checking the ledger: what it says of each session."""

from typing import BinaryIO, NamedTuple

from receipts.format.lines import LEDGER_DOMAIN
from receipts.format.records import Entry
from receipts.verification.blocks import Blocks
from receipts.verification.chain import LineChain
from receipts.verification.trust import Trust
from receipts.verification.verdict import Fault, Note, Verdict, tip_not_found
from receipts.writing.ledger import LEDGER_FORMAT


class Listing(NamedTuple):
    """A session's first and last entry so far. The last's type is opened, sealed or pruned."""

    first: Entry
    last: Entry


class Ledger:
    """The entries up to the first bad line, by the name of their session's file."""

    def __init__(self, file: BinaryIO, trust: Trust, sought_tip: str | None = None) -> None:
        self.listings: dict[str, Listing] = {}
        self.strangers: dict[str, Fault] = {}  # Each key that is not trusted, at its first line.
        self.blocks = Blocks()
        self.chain = LineChain(Entry, LEDGER_DOMAIN, one_signer=False, sought_tip=sought_tip)
        self.fault: Fault | None = None
        self._seals_sought_tip = False
        for lines in self.blocks.read(file):
            for entry in self.chain.check(lines):
                if entry.format != LEDGER_FORMAT:
                    self.fault = Fault(entry.seq + 1, "its format needs a newer herkos")
                    return
                self._take(entry, trust, sought_tip)
            self.fault = self.chain.fault
            if self.fault:
                return

    @property
    def has_sought_tip(self) -> bool:
        """A sealed session's tip, which `serve` prints, pins the ledger up to that seal."""
        return self.chain.has_sought_tip or self._seals_sought_tip

    def notes(self, name: str) -> list[Note]:
        notes = [Note("FAILED", "untrusted", name, str(fault)) for fault in self.strangers.values()]
        if self.fault:
            notes.append(Note("FAILED", "tampered", name, str(self.fault)))
        elif self.blocks.torn:
            detail = f"line {self.chain.length + 1} was cut by a crash; the next session mends it"
            notes.append(Note("INCOMPLETE", "torn", name, detail))
        return notes

    def _take(self, entry: Entry, trust: Trust, sought_tip: str | None) -> None:
        is_trusted = trust.accepts(entry.pubkey)
        if is_trusted:
            self._seals_sought_tip |= entry.tip == sought_tip
        elif entry.pubkey not in self.strangers:
            self.strangers[entry.pubkey] = Fault(entry.seq + 1, trust.why_not(entry.pubkey))
        first = self.listings.get(entry.file, Listing(entry, entry)).first
        # Anyone can append. A stranger's word counts only for the sessions that it opened.
        if is_trusted or entry.pubkey == first.pubkey:
            self.listings[entry.file] = Listing(first, entry)


def verify_ledger(file: BinaryIO, trust: Trust, tip: str | None) -> Verdict:
    ledger = Ledger(file, trust, tip)
    fault = next(iter(ledger.strangers.values()), ledger.fault)
    if fault or not ledger.chain.length:
        return (fault or Fault(1, "not a record")).verdict("ledger")
    facts: dict[str, str | int] = {"entries": ledger.chain.length, "tip": ledger.chain.tip}
    if not ledger.has_sought_tip:
        return tip_not_found("ledger", facts)
    if ledger.blocks.torn:
        return Verdict("INCOMPLETE", "ledger", facts, "its last line is torn")
    return Verdict(
        "VERIFIED", "ledger", facts, "the ledger alone: name its folder to check the logs"
    )
