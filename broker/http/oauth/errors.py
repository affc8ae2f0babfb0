from broker.errors import BrokerError


class OAuthError(BrokerError):
    """Its message holds no token and no secret."""


class Declined(OAuthError):
    """The authorization server answered with an error. `code` is OAuth's name for it, if any."""

    def __init__(self, reason: str, status: int, code: str) -> None:
        super().__init__(reason)
        self.status = status
        self.code = code


class OutcomeUnknown(OAuthError):
    """The request was sent, and may have been acted on."""
