"""Where a schedule stands in its timetable, and how time and edits move it."""

from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ebenezer.timetable.times import Timetable, latest_due, next_due
from ebenezer.timetable.zones import wall_time


class Cursor(NamedTuple):
    next_due_at: datetime | None = None
    # The first and the latest of the due times that have come and are not yet recorded.
    owed_from: datetime | None = None
    owed_at: datetime | None = None
    fired_at: datetime | None = None
    fired_wall: datetime | None = None

    def paid(self) -> "Cursor":
        return Cursor(self.next_due_at, None, None, self.fired_at, self.fired_wall)


def advance(cursor: Cursor, timetable: Timetable, zone: ZoneInfo, now: datetime) -> Cursor:
    """Move past every due time up to `now`, and owe them."""
    if cursor.next_due_at is None or cursor.next_due_at > now:
        return cursor
    latest = latest_due(timetable, zone, cursor.next_due_at, now)
    return Cursor(
        next_due_at=next_due(timetable, zone, latest),
        owed_from=cursor.owed_from or cursor.next_due_at,
        owed_at=latest,
        fired_at=latest,
        fired_wall=wall_time(latest, zone),
    )


def retime(cursor: Cursor, timetable: Timetable | None, zone: ZoneInfo, now: datetime) -> Cursor:
    """Follow a new timetable or zone from `now`. Advance first, to keep what the old one owed.

    No timetable means switched off, which drops what was owed.
    """
    if timetable is None:
        return cursor.paid()._replace(next_due_at=None)
    after = max(now, cursor.fired_at or now)
    return cursor._replace(next_due_at=next_due(timetable, zone, after, cursor.fired_wall))
