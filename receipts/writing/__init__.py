"""Writing logs and the ledger, and deleting old sessions."""
