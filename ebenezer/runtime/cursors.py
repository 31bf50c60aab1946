"""A schedule's row as a timetable and a cursor. The clock moves it with time, the coordinator with edits."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import structlog
from asyncpg import Record

from ebenezer.runtime.database import Queries
from ebenezer.runtime.step_store import columns
from ebenezer.timetable.cursor import Cursor, advance
from ebenezer.timetable.times import Timetable
from ebenezer.timetable.zones import INDIA, find_zone

log = structlog.get_logger()

COLUMNS = "next_due_at, owed_from, owed_at, fired_at, fired_wall, id, enabled, days, times, cron"

_SAVE = """
    UPDATE schedules s
    SET (next_due_at, owed_from, owed_at, fired_at, fired_wall)
        = (k.next_due_at, k.owed_from, k.owed_at, k.fired_at, k.fired_wall)
    FROM unnest($1::text[], $2::timestamptz[], $3::timestamptz[], $4::timestamptz[], $5::timestamptz[],
                $6::timestamp[]) AS k (id, next_due_at, owed_from, owed_at, fired_at, fired_wall)
    WHERE s.id = k.id
"""


def timetable_of(row: Record) -> Timetable:
    return Timetable(tuple(row["days"]), tuple(row["times"]), row["cron"])


def advanced(row: Record, zone: ZoneInfo, now: datetime) -> Cursor:
    cursor = Cursor(*row[:5])
    try:
        return advance(cursor, timetable_of(row), zone, now)
    except Exception:
        # Only SQL by hand can store such a row. It is put off, so that the others still fire.
        log.exception("schedule.unreadable", schedule=row["id"])
        return cursor._replace(next_due_at=now + timedelta(hours=1))


async def save(db: Queries, cursors: Iterable[tuple[str, Cursor]]) -> None:
    if arrays := columns((schedule_id, *cursor) for schedule_id, cursor in cursors):
        await db.execute(_SAVE, *arrays)


def chosen_zone(name: str | None) -> ZoneInfo:
    """The zone that `TZ` names."""
    zone = find_zone(name) if name else INDIA
    if zone is None:
        log.warning("time_zone.unknown", tz=name, using=INDIA.key)
    return zone or INDIA


async def stored_zone(db: Queries, *, lock: bool = False) -> ZoneInfo:
    """The lease holder's zone. With `lock` it cannot change before this transaction ends."""
    return chosen_zone(await db.fetchval("SELECT name FROM clock_zone" + (" FOR SHARE" if lock else "")))
