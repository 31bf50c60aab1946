"""How a source can fail. Every message names the source and is safe to show."""

from http.client import responses

from ebenezer.runtime.faults import Passing, Permanent


class SourceError(Exception):
    def __init__(self, source: str, reason: str) -> None:
        super().__init__(f"{source}: {reason}")
        self.source = source
        self.reason = reason


class NoFile(SourceError, Permanent):
    """Nothing for that day: a holiday, a weekend, or not yet published."""


class Unavailable(SourceError, Passing):
    """A fault that may pass: a time-out, a cut connection, 429 or 5xx."""


class Refused(SourceError, Permanent):
    """Asking again would get the same answer. It says nothing about whether the market was open."""


class Unreadable(Refused):
    """An error page, another day's file, or a reply that is empty, cut or too large."""


def for_status(source: str, status: int, words: str = "") -> Unavailable | Refused:
    """The fault that an HTTP status stands for, with the source's own `words` if it gave any."""
    reason = f"answered {status} ({words or responses.get(status, 'unknown status')})"
    if status in (408, 425, 429) or status >= 500:
        return Unavailable(source, reason)
    return Refused(source, reason)
