"""A turn: one transaction that changes runs, and the messages that follow its commit.

Coordinators take turns under one lock. Each turn works on whole sets of steps, so the lock costs
little, and Stop, results and due times cannot interleave.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

import asyncpg
import structlog

from contracts.catalogue import JobSpec
from contracts.messages import Envelope, RunSteps
from ebenezer.runtime.context import Context
from ebenezer.runtime.database import Connection, insist
from ebenezer.runtime.settings import Settings
from ebenezer.runtime.step_store import StepKey, in_groups

log = structlog.get_logger()

T = TypeVar("T")

_TURN_LOCK = 0xEBE_0002


class Turn:
    def __init__(self, db: Connection, settings: Settings) -> None:
        self.db, self.settings = db, settings
        self.events: list[Envelope] = []
        self.after_commit: list[Callable[[], None]] = []
        self.made_waiters = False
        self.commands = Commands()


class Commands:
    """Steps to send, gathered by job."""

    def __init__(self) -> None:
        self._steps: dict[tuple[str, int], list[tuple[StepKey, str]]] = defaultdict(list)

    def add(self, job: JobSpec, key: StepKey, schedule_id: str) -> None:
        self._steps[job.name, job.group].append((key, schedule_id))

    def messages(self) -> Iterable[RunSteps]:
        for (job, size), steps in self._steps.items():
            for start in range(0, len(steps), size):
                yield RunSteps(job=job, steps=in_groups(steps[start : start + size]))


class Engine:
    def __init__(self, context: Context) -> None:
        self.context = context
        # Set when something that was waiting may now go ahead.
        self.release_now = asyncio.Event()
        self.has_waiters = False
        self._mine = asyncio.Lock()  # Waiting for the database's lock would hold a connection.

    async def turn(self, action: Callable[[Turn], Awaitable[T]], cause: Envelope | None = None) -> T:
        async with self._mine:
            turn, result = await self._commit(action)
        messages = [*turn.events, *turn.commands.messages()]
        for message in messages:
            message.caused_by(cause)
            if cause is None:
                message.correlation_id = messages[0].correlation_id
        self.context.bus.publish(messages)  # If we die first, the sweep sends these.
        for callback in turn.after_commit:
            callback()
        if turn.made_waiters:
            self.release_now.set()
        return result

    async def for_all(
        self,
        action: Callable[[Turn, Sequence[T]], Awaitable[None]],
        items: Sequence[T],
        cause: Envelope | None,
    ) -> None:
        """One turn for all the items. If it fails, one bad item must not hold up the others."""
        try:
            await insist(lambda: self.turn(lambda turn: action(turn, items), cause))
        except Exception:
            if len(items) <= 1:
                log.exception("turn.failed", item=repr(items))
                return
            for half in (items[: len(items) // 2], items[len(items) // 2 :]):
                await self.for_all(action, half, cause)
        if self.has_waiters:
            self.release_now.set()

    async def _commit(self, action: Callable[[Turn], Awaitable[T]]) -> tuple[Turn, T]:
        while True:
            try:
                async with self.context.control.transaction(lock=_TURN_LOCK) as db:
                    turn = Turn(db, self.context.settings)
                    return turn, await action(turn)
            except asyncpg.DeadlockDetectedError:
                log.info("turn.repeated")  # It crossed a worker's claim, which has now gone ahead.
