"""Creating and editing schedules."""

from collections.abc import Mapping, Sequence
from datetime import datetime, time
from typing import NamedTuple

from contracts.catalogue import CHAINS
from ebenezer.runtime import cursors
from ebenezer.runtime.database import Connection, Database, Queries, read_now
from ebenezer.timetable.catch_up import GRACE
from ebenezer.timetable.cursor import retime
from ebenezer.timetable.times import DAYS, Day, Timetable, next_due
from services.coordinator.engine.dues import SWITCHED_OFF


class Timing(NamedTuple):
    timetable: Timetable = Timetable()
    enabled: bool = True


INSTANCE_WIDE = {
    "prices": Timing(Timetable(DAYS[:5], (time(18, 45),))),
    "crypto": Timing(Timetable(DAYS[5:], (time(18, 45),))),
    "health": Timing(Timetable(DAYS, (time(9),))),
    "late-prices": Timing(Timetable(DAYS, (time(23, 30),))),
}
PER_PORTFOLIO = {
    "news": Timing(Timetable(DAYS, (time(7), time(18, 30)))),
    "report": Timing(Timetable(DAYS, (time(8),)), enabled=False),
}
# Chains that are only ever asked for. Each has a schedule for its runs to belong to, which no list shows.
UNLISTED = [name for name in CHAINS if name not in INSTANCE_WIDE and name not in PER_PORTFOLIO]

_ADD = """
    INSERT INTO schedules (id, kind, chain, portfolio_id, enabled, days, times, cron, next_due_at)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (id) DO NOTHING
"""

_LOCK = f"SELECT {cursors.COLUMNS} FROM schedules WHERE id = $1 FOR NO KEY UPDATE"
_SET = "UPDATE schedules SET enabled = $2, days = $3, times = $4, cron = $5 WHERE id = $1"
_DROP_OWED = "UPDATE dues SET outcome = $2 WHERE schedule_id = $1 AND outcome IS NULL"

_LAST_SUCCESSES = """
    SELECT s.id, r.finished_at FROM schedules s CROSS JOIN LATERAL (
        SELECT finished_at FROM runs WHERE schedule_id = s.id AND status = 'succeeded'
        ORDER BY id DESC LIMIT 1
    ) r WHERE s.portfolio_id IS NULL
"""


async def add(
    db: Connection,
    kind: str,
    timings: Mapping[str, Timing],
    *,
    portfolio_id: int | None = None,
    since: datetime | None = None,
) -> None:
    """Give each chain its schedule, unless it has one."""
    zone, since = await cursors.stored_zone(db, lock=True), since or await read_now(db)
    rows = []
    for chain, (timetable, enabled) in timings.items():
        schedule_id = (
            f"chain:{chain}" if kind == "chain" else f"{chain}:{portfolio_id}" if portfolio_id else chain
        )
        first = next_due(timetable, zone, since) if enabled else None
        rows.append((schedule_id, kind, chain, portfolio_id, enabled, *timetable, first))
    await db.executemany(_ADD, rows)


async def add_built_in(database: Database, tz: str | None) -> None:
    async with database.transaction() as db:
        # Until a clock takes the lease and stores its own.
        await db.execute("UPDATE clock_zone SET name = $1 WHERE name IS NULL", cursors.chosen_zone(tz).key)
        timings = INSTANCE_WIDE | dict.fromkeys(UNLISTED, Timing())
        # A first start within the minute of a due time is still on time for it.
        await add(db, "builtin", timings, since=await read_now(db) - GRACE)


async def edit(
    db: Connection,
    schedule_id: str,
    *,
    enabled: bool | None = None,
    days: Sequence[Day] | None = None,
    times: Sequence[time] | None = None,
    timetable: Timetable | None = None,
) -> None:
    """Keep any due time already owed, and compute the next from now: no edit makes a run for the past."""
    zone = await cursors.stored_zone(db, lock=True)
    if (row := await db.fetchrow(_LOCK, schedule_id)) is None:
        return
    before = Timing(cursors.timetable_of(row), row["enabled"])
    timetable = timetable or before.timetable
    timetable = timetable._replace(days=tuple(days or timetable.days), times=tuple(times or timetable.times))
    after = Timing(timetable, before.enabled if enabled is None else enabled)
    if after == before:
        return
    now = await read_now(db)  # After the lock: the clock may have fired it while we waited.
    cursor = retime(cursors.advanced(row, zone, now), after.timetable if after.enabled else None, zone, now)
    await db.execute(_SET, schedule_id, after.enabled, *after.timetable)
    await cursors.save(db, [(schedule_id, cursor)])
    if not after.enabled:
        await db.execute(_DROP_OWED, schedule_id, SWITCHED_OFF)


async def timings(db: Queries, *schedule_ids: str) -> dict[str, Timing]:
    rows = await db.fetch(f"SELECT {cursors.COLUMNS} FROM schedules WHERE id = ANY($1)", schedule_ids)
    return {row["id"]: Timing(cursors.timetable_of(row), row["enabled"]) for row in rows}


async def last_successes(db: Queries) -> list[tuple[str, datetime]]:
    return [(row[0], row[1]) for row in await db.fetch(_LAST_SUCCESSES)]
