class HerkosError(Exception):
    """A failure whose message tells the user the cause and the next step."""


class ServerNotApproved(HerkosError):
    """The managed policy at `path` does not let this server run."""

    def __init__(self, path: str) -> None:
        super().__init__(
            f"this server is not among the approved servers of the managed policy {path}; "
            "ask your administrator to add its launch line or URL"
        )
        self.path = path


def expected_failures() -> tuple[type[Exception], ...]:
    """Errors that are the user's to mend. For an `except` clause, which runs it only on failure."""
    from broker.errors import BrokerError
    from index.errors import IndexingError
    from receipts.errors import ReceiptsError
    from scanner.errors import ScanError

    return HerkosError, BrokerError, ReceiptsError, IndexingError, ScanError, OSError
