"""Requests that many portfolios want, made once.

A step takes the turn for each errand that is still open and waits for those that another step has,
in this process or any other. A turn is only a saving: if it lapses, a request is repeated, and unique
keys keep the results single. A failure is shared too, so a source that is down is not asked by everyone.
"""

import asyncio
import secrets
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from ebenezer.runtime.faults import DatabaseAway
from ebenezer.runtime.jobs import Step
from ebenezer.runtime.loops import in_background
from ebenezer.sources.errors import SourceError, Unavailable, Unreadable
from services.news import store

AT_ONCE = 4
# After this many failures in a row, a source is not asked again in the same step.
PATIENCE = 6


class Errand(NamedTuple):
    key: str
    source: str
    company: str
    run: Callable[[], Awaitable[None]]
    # For a fetch, the days back. 0 for an errand that is open until its caller stops listing it.
    reach: int = 0


class Fault(NamedTuple):
    source: str
    company: str
    reason: str
    retry_after: float | None  # None when asking again would not help.


class Errands:
    """One step's errands. Others' results count from `fresh_since`, and failures from `failed_since`."""

    def __init__(self, step: Step[Any], fresh_since: datetime, failed_since: datetime) -> None:
        self._step, self._db = step, step.db
        self._fresh_since, self._failed_since = fresh_since, failed_since
        self._holder = secrets.randbits(63)
        self._slots: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(AT_ONCE))
        self._streaks: Counter[str] = Counter()
        self._given_up: dict[str, SourceError] = {}
        self._ended: dict[str, Fault | None] = {}

    async def see_to(self, wanted: Callable[[], Awaitable[Sequence[Errand]]]) -> list[Fault]:
        """Return once each wanted errand has been run, by this step or another."""
        self._ended = {}
        while keys := [errand.key for errand in await self._open(wanted)]:
            await self._db.execute(store.DROP_LAPSED_TURNS)
            seconds = self._step.settings.claim_seconds
            if taken := {
                row[0] for row in await self._db.fetch(store.TAKE_TURNS, keys, self._holder, seconds)
            }:
                await self._take_turn(taken, wanted)
            else:
                await self._wait_for(keys)
        return [fault for fault in self._ended.values() if fault]

    async def _open(self, wanted: Callable[[], Awaitable[Sequence[Errand]]]) -> list[Errand]:
        errands = {errand.key: errand for errand in await wanted() if errand.key not in self._ended}
        for last in await self._db.fetch(store.ERRANDS, list(errands)) if errands else ():
            errand = errands[last["key"]]
            if last["fault"] is None:
                if 0 < errand.reach <= last["reach"] and last["done_at"] > self._fresh_since:
                    self._ended[errand.key] = None
            elif last["done_at"] > self._failed_since:
                self._ended[errand.key] = Fault(
                    errand.source, errand.company, last["fault"], last["retry_after"]
                )
        return [errand for key, errand in errands.items() if key not in self._ended]

    async def _take_turn(self, taken: set[str], wanted: Callable[[], Awaitable[Sequence[Errand]]]) -> None:
        try:
            # Asked again, because the last holder may have finished since we looked.
            errands = [errand for errand in await self._open(wanted) if errand.key in taken]
            for key in taken - {errand.key for errand in errands}:
                await self._db.execute(store.RELEASE_TURN, key, self._holder)
            async with in_background(self._renew()), asyncio.TaskGroup() as tasks:
                for errand in errands:
                    tasks.create_task(self._run(errand))
        except BaseException as error:
            with suppress(DatabaseAway, TimeoutError):
                await asyncio.wait_for(self._db.execute(store.RELEASE_TURNS, self._holder), 1)
            raise error.exceptions[0] if isinstance(error, ExceptionGroup) else error from None

    async def _run(self, errand: Errand) -> None:
        async with self._slots[errand.source]:
            error = self._given_up.get(errand.source) or await self._attempt(errand)
        retry_after = (error.retry_after or 0.0) if isinstance(error, Unavailable) else None
        fault = Fault(errand.source, errand.company, error.reason, retry_after) if error else None
        self._ended[errand.key] = fault
        await self._db.execute(
            store.RECORD_ERRAND, errand.key, errand.reach, fault and fault.reason, retry_after
        )
        await self._db.execute(store.RELEASE_TURN, errand.key, self._holder)

    async def _attempt(self, errand: Errand) -> SourceError | None:
        try:
            await errand.run()
        except Unreadable as error:  # It may be this company's alone, and must not starve the others.
            return error
        except SourceError as error:
            self._streaks[errand.source] += 1
            if self._streaks[errand.source] >= PATIENCE:
                self._given_up[errand.source] = error
            return error
        self._streaks[errand.source] = 0
        return None

    async def _renew(self) -> None:
        seconds = self._step.settings.claim_seconds
        while True:
            await asyncio.sleep(seconds / 4)
            with suppress(DatabaseAway):
                await self._db.execute(store.RENEW_TURNS, self._holder, seconds)

    async def _wait_for(self, keys: list[str]) -> None:
        pause = 0.05
        while await self._db.fetchval(store.ANY_TURN_HELD, keys):
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, 1)
