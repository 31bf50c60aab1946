"""The kinds of failure that the runtime tells apart."""


class Passing(Exception):
    """A fault that may be gone on the next attempt: a time-out, a 429, a 5xx."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Permanent(Exception):
    """A fault that another attempt would only repeat."""


class DatabaseAway(Exception):
    """The database cannot be reached just now. Whether a commit went through is unknown."""


class ClaimLost(Exception):
    """This worker was given up for dead, and may neither save nor complete."""


class CannotStart(Exception):
    """Something that the operator must fix; the message says what."""
