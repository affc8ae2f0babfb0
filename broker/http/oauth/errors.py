from broker.errors import BrokerError


class OAuthError(BrokerError):
    """Its message holds no token and no secret."""


class Declined(OAuthError):
    """The authorization server answered with an error. `code` is OAuth's name for it."""

    def __init__(self, reason: str, status: int, code: str) -> None:
        super().__init__(reason)
        self.status = status
        # Otherwise it is busy or down, or something that stands before it answered.
        self.is_final = (
            status < 500
            and status not in (408, 429)
            and code not in ("temporarily_unavailable", "server_error")
            and (bool(code) or status in (400, 401, 404))
        )


class OutcomeUnknown(OAuthError):
    """The request was sent, and may have been acted on."""
