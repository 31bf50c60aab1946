"""Days and times, or a cron expression, as a series of due times."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from functools import lru_cache
from itertools import count
from typing import Literal, NamedTuple, get_args
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from ebenezer.timetable.zones import first_instant, occurrences, wall_time

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)

_ANY_WALL = datetime.fromisoformat("2000-01-01")
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


class Timetable(NamedTuple):
    days: tuple[Day, ...] = ()
    times: tuple[time, ...] = ()
    cron: str | None = None


def check_cron(expression: str) -> str:
    """The expression to store, with a nickname spelt out."""
    expression = _NICKNAMES.get(expression.strip().lower(), expression)
    try:
        next(CronSim(expression, _ANY_WALL))
    except (CronSimError, StopIteration, ValueError) as error:
        raise ValueError(
            f"{expression!r} is not a usable cron expression ({str(error).lower() or 'no such day'}); "
            "give minute (0-59), hour (0-23), day of month (1-31), month (1-12) and day of week (0-7), "
            "such as '*/5 * * * *', with an optional first field for seconds"
        ) from None
    return expression


def _walls_after(timetable: Timetable, start: datetime) -> Iterator[datetime]:
    if timetable.cron:
        yield from CronSim(timetable.cron, start)
    elif timetable.times and set(timetable.days) & set(DAYS):
        for ahead in count():
            day = start.date() + timedelta(days=ahead)
            if DAYS[day.weekday()] in timetable.days:
                yield from (w for at in sorted(timetable.times) if (w := datetime.combine(day, at)) > start)


def _keeps_pace(timetable: Timetable) -> bool:
    return timetable.cron is not None and len(CronSim(timetable.cron, _ANY_WALL).hours) == 24


def _next_at_pace(timetable: Timetable, zone: ZoneInfo, after: datetime) -> datetime | None:
    def first_past(start: datetime) -> datetime | None:
        instants = (instant for wall in _walls_after(timetable, start) for instant in occurrences(wall, zone))
        return next((instant for instant in instants if instant > after), None)

    wall = wall_time(after, zone)
    found = first_past(wall)
    # When clocks go back before that time, times already passed on the wall come round again.
    back = occurrences(wall, zone)[-1] - after
    if back and not (found and wall_time(found, zone) - wall == found - after < back):
        return first_past(wall - back)
    return found


@lru_cache(maxsize=4096)  # Schedules that are due together mostly share a timetable.
def next_due(
    timetable: Timetable, zone: ZoneInfo, after: datetime, after_wall: datetime | None = None
) -> datetime | None:
    """The first due time later than `after`, and later on the wall than `after_wall`.

    A time that occurs twice is due at the first, and one in a gap when the gap ends. A cron
    expression for every hour is instead due whenever clocks match it, and so keeps its pace.
    """
    if _keeps_pace(timetable):
        return _next_at_pace(timetable, zone, after)
    start = wall_time(after, zone)
    instants = (
        first_instant(wall, zone) for wall in _walls_after(timetable, max(start, after_wall or start))
    )
    return next((instant for instant in instants if instant > after), None)


@lru_cache(maxsize=4096)
def latest_due(timetable: Timetable, zone: ZoneInfo, first: datetime, until: datetime) -> datetime:
    """The last due time from `first`, which is one, up to `until`. Halves the span, however long."""
    latest, bound = first, until
    while (following := next_due(timetable, zone, latest)) and following <= until:
        middle = following + (bound - following) / 2
        later = next_due(timetable, zone, middle)
        latest, bound = (later, bound) if later and later <= until else (following, middle)
    return latest


def preview(timetable: Timetable, zone: ZoneInfo, first: datetime | None, how_many: int) -> list[datetime]:
    found: list[datetime] = []
    while first and len(found) < how_many:
        found.append(first)
        first = next_due(timetable, zone, first)
    return found
