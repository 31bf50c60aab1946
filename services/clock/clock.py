"""The clock's tick: take or keep the lease, record what is due, and say so."""

import asyncio
import os
import socket
from contextlib import suppress
from datetime import datetime, timedelta
from time import monotonic
from zoneinfo import ZoneInfo

import structlog

from contracts.messages import DueTime, SchedulesDue
from ebenezer.runtime import cursors, metrics
from ebenezer.runtime.bus import Bus
from ebenezer.runtime.database import Connection, Database
from ebenezer.runtime.faults import DatabaseAway
from ebenezer.timetable.catch_up import is_missed
from ebenezer.timetable.cursor import retime
from services.clock import lease, store

log = structlog.get_logger()

# Short, so that a row changed in SQL, a free lease and a corrected clock are all seen in time.
TICK_SECONDS = 0.5
_RENEW_SECONDS = 0.9
_ASLEEP = timedelta(seconds=10)
# A frozen holder's lock must be gone by the time its lease is.
_IDLE_SECONDS = 4


class Clock:
    def __init__(self, db: Database, bus: Bus, zone: ZoneInfo) -> None:
        self._db, self._bus, self._zone = db, bus, zone
        self._term: int | None = None
        self._zone_is_stored = False
        self._renewed = 0.0
        self._seen_at: datetime | None = None
        self._awake_since: datetime | None = None

    async def tick(self) -> float | None:
        """Returns the seconds until something is due."""
        async with asyncio.timeout(lease.LEASE.total_seconds()):
            if not await self._lead():
                return None
            ahead = await store.look_ahead(self._db)
        if not self._zone_is_stored:
            await self._store_zone()
            return 0
        now = ahead["now"]
        wake_at = min(filter(None, (ahead["schedule_at"], ahead["control_at"])), default=None)
        self._awake(now)
        if wake_at is None or wake_at > now:
            return wake_at and max((wake_at - now).total_seconds(), 0.001)
        events = await self._record_dues(
            control=ahead["control_at"] is not None and ahead["control_at"] <= now
        )
        self._bus.publish(events)
        return 0 if events else 0.05  # What is due may be locked by an edit.

    async def resign(self) -> None:
        if self._term is not None:
            with suppress(DatabaseAway, TimeoutError):
                await asyncio.wait_for(lease.resign(self._db, self._term), 1)
            self._stand_down()

    async def _lead(self) -> bool:
        if self._term is None:
            self._term = await lease.acquire(self._db, f"{socket.gethostname()}:{os.getpid()}")
            if self._term is not None:
                log.info("lease.acquired", term=self._term, time_zone=self._zone.key)
                metrics.LEASE_HELD.set(1)
                self._renewed = monotonic()
        elif monotonic() - self._renewed > _RENEW_SECONDS:
            await self._fence(self._db)
        return self._term is not None

    async def _fence(self, db: Database | Connection) -> datetime | None:
        asked = monotonic()
        now = None if self._term is None else await lease.renew(db, self._term)
        if now is None:
            self._stand_down()
        self._renewed = asked
        return now

    def _stand_down(self) -> None:
        log.info("lease.ended", term=self._term)
        metrics.LEASE_HELD.set(0)
        self._term, self._zone_is_stored, self._seen_at = None, False, None

    def _awake(self, now: datetime) -> datetime:
        """Since when this clock has been ticking without a break."""
        if self._awake_since is None or self._seen_at is None or abs(now - self._seen_at) > _ASLEEP:
            self._awake_since = now
        self._seen_at = now
        return self._awake_since

    async def _record_dues(self, *, control: bool) -> list[SchedulesDue]:
        async with self._db.transaction(idle_seconds=_IDLE_SECONDS) as db:
            if (now := await self._fence(db)) is None:
                return []
            awake_since = self._awake(now)
            moved = [
                (row["id"], cursors.advanced(row, self._zone, now)) for row in await store.lock_due(db, now)
            ]
            dues = [
                (schedule_id, cursor.owed_at, cursor.owed_from, is_missed(cursor.owed_at, awake_since))
                for schedule_id, cursor in moved
                if cursor.owed_at and cursor.owed_from
            ]
            await store.record_dues(db, dues)
            await cursors.save(db, ((schedule_id, cursor.paid()) for schedule_id, cursor in moved))
            fired = await store.fire_control_rows(db, now) if control else []
        on_time = [DueTime(schedule=s, due_at=at) for s, at, _, missed in dues if not missed]
        on_time += [DueTime(schedule=row["schedule_id"], due_at=row["due_at"]) for row in fired]
        slept_through = [DueTime(schedule=s, due_at=at) for s, at, _, missed in dues if missed]
        events = [
            SchedulesDue(type="schedule.due", dues=on_time),
            SchedulesDue(type="schedule.catch_up", dues=slept_through),
        ]
        return [event for event in events if event.dues]

    async def _store_zone(self) -> None:
        """Make our zone everyone's. What the old zone owed stays owed, and nothing else becomes so."""
        async with self._db.transaction(idle_seconds=_IDLE_SECONDS) as db:
            if (now := await self._fence(db)) is None:
                return
            before = cursors.chosen_zone(await store.swap_zone(db, self._zone.key) or self._zone.key)
            after_id = ""
            while before.key != self._zone.key and (rows := await store.lock_timed(db, after_id)):
                moved = []
                for row in rows:
                    cursor = cursors.advanced(row, before, now)
                    with suppress(Exception):  # An unreadable row is logged whenever it comes due.
                        cursor = retime(cursor, cursors.timetable_of(row), self._zone, now)
                    moved.append((row["id"], cursor))
                await cursors.save(db, moved)
                after_id = rows[-1]["id"]
            await self._fence(db)
        self._zone_is_stored = True
