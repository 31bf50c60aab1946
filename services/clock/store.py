"""The clock's SQL."""

from collections.abc import Sequence
from datetime import datetime

from asyncpg import Record

from ebenezer.runtime import cursors
from ebenezer.runtime.database import Queries
from ebenezer.runtime.step_store import columns

BATCH = 1000

# A row waits until its last run has ended, so that each change to `running` makes exactly one run.
_CONTROL_ROWS_FREE = """
    FROM scheduleControl c
    WHERE c.currentState = 'notRunning'
      AND NOT EXISTS (SELECT FROM control_firings f WHERE f.graph_name = c.graphName)
      AND NOT EXISTS (
          SELECT FROM runs r WHERE r.schedule_id = 'control:' || c.graphName AND r.status = 'running'
      )
"""

# Two index probes, however many schedules there are.
LOOK_AHEAD = f"""
    SELECT app_now() AS now,
        (SELECT wake_at FROM schedules WHERE wake_at IS NOT NULL ORDER BY wake_at LIMIT 1) AS schedule_at,
        (SELECT nextRunTs {_CONTROL_ROWS_FREE} ORDER BY nextRunTs LIMIT 1) AS control_at
"""

# A row that someone is editing is left for the next tick, so it delays no other.
_LOCK_DUE = f"""
    SELECT {cursors.COLUMNS} FROM schedules WHERE wake_at <= $1
    ORDER BY wake_at LIMIT {BATCH} FOR NO KEY UPDATE SKIP LOCKED
"""

_LOCK_TIMED = f"""
    SELECT {cursors.COLUMNS} FROM schedules WHERE id > $1 AND next_due_at IS NOT NULL
    ORDER BY id LIMIT {BATCH} FOR NO KEY UPDATE
"""

_RECORD_DUES = """
    INSERT INTO dues (schedule_id, due_at, first_at, missed)
    SELECT * FROM unnest($1::text[], $2::timestamptz[], $3::timestamptz[], $4::boolean[])
    ON CONFLICT DO NOTHING
"""

# A row that is set going again keeps its nextRunTs, so its second due time is the moment it fires.
_FIRE_CONTROL_ROWS = f"""
    WITH due AS (
        SELECT c.graphName, c.nextRunTs, 'control:' || c.graphName AS schedule_id
        {_CONTROL_ROWS_FREE} AND c.nextRunTs <= $1
        ORDER BY c.nextRunTs LIMIT {BATCH} FOR NO KEY UPDATE SKIP LOCKED
    ), set_running AS (
        UPDATE scheduleControl c SET currentState = 'running' FROM due WHERE c.graphName = due.graphName
    ), fired AS (
        INSERT INTO control_firings (graph_name, next_run_at, schedule_id, due_at)
        SELECT graphName, nextRunTs, schedule_id,
            CASE WHEN nextRunTs <= last.at THEN greatest($1, last.at + '1 microsecond') ELSE nextRunTs END
        FROM due, LATERAL (
            SELECT greatest(
                (SELECT max(due_at) FROM dues d WHERE d.schedule_id = due.schedule_id),
                (SELECT max(due_at) FROM runs r WHERE r.schedule_id = due.schedule_id)
            ) AS at
        ) last
        RETURNING schedule_id, due_at
    )
    INSERT INTO dues (schedule_id, due_at, first_at, missed)
    SELECT schedule_id, due_at, due_at, false FROM fired
    RETURNING schedule_id, due_at
"""


async def look_ahead(db: Queries) -> Record:
    [row] = await db.fetch(LOOK_AHEAD)
    return row


async def lock_due(db: Queries, now: datetime) -> list[Record]:
    return await db.fetch(_LOCK_DUE, now)


async def lock_timed(db: Queries, after_id: str) -> list[Record]:
    return await db.fetch(_LOCK_TIMED, after_id)


async def record_dues(db: Queries, dues: Sequence[tuple[str, datetime, datetime, bool]]) -> None:
    if dues:
        await db.execute(_RECORD_DUES, *columns(dues))


async def fire_control_rows(db: Queries, now: datetime) -> list[Record]:
    return await db.fetch(_FIRE_CONTROL_ROWS, now)


async def swap_zone(db: Queries, name: str) -> str | None:
    """Store the zone, and return the one before it."""
    before: str | None = await db.fetchval("SELECT name FROM clock_zone FOR UPDATE")
    await db.execute("UPDATE clock_zone SET name = $1", name)
    return before
