class ScanError(Exception):
    """A failure whose message tells the user the cause and the next step."""
