"""Keys, the chained log, Merkle receipts, verification and reading history."""
