"""The loops that connect a session, or a tool listing, to real peers."""
