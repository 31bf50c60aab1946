"""The step runner: claims, heartbeats, cancellation and results, once, for every service.

While the database is away it keeps what it holds and stores it later. While the broker is away
it finishes what it holds, and learns of a Stop from the run's row.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from math import ceil
from typing import Any

from contracts.catalogue import JOBS
from contracts.messages import RunSteps, RunStopped
from contracts.topology import STOPS, job_queue
from ebenezer.runtime import step_store
from ebenezer.runtime.context import Context
from ebenezer.runtime.database import insist
from ebenezer.runtime.jobs import Job, Workshop
from ebenezer.runtime.loops import in_background, repeat
from ebenezer.runtime.recorder import Held, Recorder
from ebenezer.runtime.slots import Slots
from ebenezer.runtime.step_store import Result

STOPPED = Result("stopped", "Stopped by hand")
INTERRUPTED = Result("interrupted", "Stopped by a restart")


class Runner:
    def __init__(self, context: Context, jobs: Sequence[tuple[Job, Workshop[Any]]]) -> None:
        self._context, self._id = context, secrets.randbits(63)
        self._recorder = Recorder(context, self._let_go)
        self._slots = {
            job.spec.name: Slots(job, workshop, context.control, self._id, self._recorder)
            for job, workshop in jobs
        }
        self._check_now = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On leaving, finish what is held within the grace period. Stop consuming first."""
        bus = self._context.bus
        for name, slots in self._slots.items():
            spec = slots.job.spec
            if name not in JOBS:
                await insist(lambda: step_store.register(self._context.control, spec))  # noqa: B023
            # Few enough that replicas share the work; small commands are merged when claimed.
            prefetch = min(ceil(spec.concurrency / spec.group) + 1, 100)
            bus.subscribe(job_queue(name), RunSteps, slots.accept, prefetch=prefetch)
        bus.subscribe(STOPS, RunStopped, self._on_stop, prefetch=10)
        beat_seconds = min(1, self._context.settings.claim_seconds / 5)
        heartbeat = repeat("heartbeat", self._beat, beat_seconds, self._check_now)
        async with in_background(heartbeat, self._recorder.run()):
            try:
                yield
            finally:
                await self._drain()

    async def _on_stop(self, _: RunStopped) -> None:
        self._check_now.set()

    async def _beat(self) -> None:
        backlog = [name for name, slots in self._slots.items() if slots.commands]
        working = {h.claim[:4]: h for slots in self._slots.values() for h in slots.held if h.result is None}
        async with asyncio.timeout(3), self._context.control.connection() as db:
            await step_store.heartbeat(db, self._id, list(self._slots), backlog)
            unwanted = await step_store.unwanted(db, [held.claim for held in working.values()])
        for row in unwanted:
            held = working[tuple(row)]
            self._slots[held.job].cut(held, STOPPED)

    def _let_go(self, recorded: Sequence[Held]) -> int:
        for held in recorded:
            self._slots[held.job].held.discard(held)
        for slots in self._slots.values():
            slots.fill()
        return sum(len(slots.held) for slots in self._slots.values())

    async def _drain(self) -> None:
        for slots in self._slots.values():
            slots.commands.clear()
        await self._until_idle(self._context.settings.grace_seconds)
        for slots in self._slots.values():
            for held in slots.held:
                slots.cut(held, INTERRUPTED)
        await self._until_idle(2)
        for slots in self._slots.values():
            slots.abandon()

    async def _until_idle(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not all(slots.idle for slots in self._slots.values()):  # noqa: ASYNC110
                    await asyncio.sleep(0.02)
