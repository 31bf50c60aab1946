"""Spans of days to ask a source for, and how old its newest may be."""

from collections.abc import Awaitable, Callable, Iterator
from datetime import date, datetime, timedelta
from typing import TypeVar

from ebenezer.sources.errors import NoFile
from ebenezer.timetable.zones import market_day

T = TypeVar("T")

# A weekend with a holiday on each side, seen the morning after. Anything older is frozen.
RECENT = timedelta(days=5)


def windows(first: date, last: date, days: int) -> Iterator[tuple[date, date]]:
    """Cover `first` to `last`, both included, in spans of at most `days`."""
    while first <= last:
        end = min(first + timedelta(days=days - 1), last)
        yield first, end
        first = end + timedelta(days=1)


async def newest_file(fetch: Callable[[date], Awaitable[T]], now: datetime) -> tuple[date, T]:
    """The newest dated file, if there is a recent one."""
    for back in range(RECENT.days + 1):
        day = market_day(now) - timedelta(days=back)
        try:
            return day, await fetch(day)
        except NoFile as missing:
            source = missing.source
    raise NoFile(source, f"no file in the last {RECENT.days} days")
