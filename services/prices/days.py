"""Which dated files to ask for, and which days had no market. Pure."""

from calendar import SATURDAY
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date, timedelta
from typing import NamedTuple

DAY = timedelta(days=1)
# Closes of instruments in nobody's books are kept this long.
KEPT = timedelta(days=60)
# How long a weekday's files may all be late, and how long one source's may be when another has the day's.
ALL_LATE = timedelta(days=3)
ONE_LATE = timedelta(days=31)


class Fetched(NamedTuple):
    prices: int  # 0: there is no file.
    fetched_on: date
    complete: bool


# By source, then by day.
Record = Mapping[str, Mapping[date, Fetched]]


def backwards(last: date, first: date) -> Iterator[date]:
    return (last - n * DAY for n in range((last - first).days + 1))


def missing(fetched: Mapping[date, Fetched], first: date, today: date) -> list[date]:
    """Newest first, since those matter most if the job is stopped."""
    return [day for day in backwards(today, first) if day not in fetched or not fetched[day].complete]


def missing_navs(fetched: Mapping[date, Fetched], first: date, today: date) -> list[date]:
    """Some funds report the next morning, so a day is read again until two days have passed."""
    early = {day for day, was in fetched.items() if was.fetched_on < min(today, day + 2 * DAY)}
    return sorted(early.union(missing(fetched, first, today)), reverse=True)


def runs(days: Iterable[date], longest: int) -> list[tuple[date, date]]:
    """Days that come newest first, as (first, last) runs without a gap."""
    found: list[tuple[date, date]] = []
    for day in days:
        if found and found[-1][0] - day == DAY and (found[-1][1] - day).days < longest:
            found[-1] = (day, found[-1][1])
        else:
            found.append((day, day))
    return found


def never_coming(source: str, absent: Collection[date], record: Record, today: date) -> list[date]:
    """Of the days for which a source has just said "no file", those that it need not be asked about again."""
    with_file = {name: {day for day, was in days.items() if was.prices} for name, days in record.items()}
    # BSE says "no file" in an outage too. A later file shows that the source has moved on.
    newest = max(with_file.get(source, ()), default=date.min)
    traded = {day for name, days in with_file.items() if name != "amfi" for day in days}

    def is_settled(day: date) -> bool:
        if day in traded:
            return today - day > ONE_LATE
        return day.weekday() >= SATURDAY or today - day > ALL_LATE

    return [day for day in absent if day < newest and is_settled(day)]
