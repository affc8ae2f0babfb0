"""Streamable HTTP on either side of a session, as adapters to its lines."""
