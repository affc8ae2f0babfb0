"""Checking logs, the ledger, whole folders and receipts."""
