"""Time zones, and what a time on the wall means when the clocks change."""

from bisect import bisect_left
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

INDIA = ZoneInfo("Asia/Kolkata")


def find_zone(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name.strip().removeprefix(":"))
    except (KeyError, ValueError, OSError):
        return None


def market_day(instant: datetime) -> date:
    return instant.astimezone(INDIA).date()


def wall_time(instant: datetime, zone: ZoneInfo) -> datetime:
    return instant.astimezone(zone).replace(tzinfo=None, fold=0)


def _readings(wall: datetime, zone: ZoneInfo) -> list[datetime]:
    return sorted({wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)})


def occurrences(wall: datetime, zone: ZoneInfo) -> list[datetime]:
    """The instants at which clocks read `wall`: none in a gap, two when they go back."""
    return [instant for instant in _readings(wall, zone) if wall_time(instant, zone) == wall]


def first_instant(wall: datetime, zone: ZoneInfo) -> datetime:
    """The first instant at which clocks read `wall` or later."""
    if found := occurrences(wall, zone):
        return found[0]
    before, after = _readings(wall, zone)
    seconds = range(int((after - before).total_seconds()) + 1)
    into = bisect_left(seconds, wall, key=lambda second: wall_time(before + timedelta(seconds=second), zone))
    return before + timedelta(seconds=into)
