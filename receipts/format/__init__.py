"""How keys, signed lines, records and Merkle receipts are spelled."""
