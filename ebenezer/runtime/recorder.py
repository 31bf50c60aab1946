"""Stores the results that are ready, together, and then announces them."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import structlog
from asyncpg import Record

from contracts.messages import Envelope, StepsEnded
from ebenezer.runtime import metrics, step_store
from ebenezer.runtime.context import Context
from ebenezer.runtime.database import insist
from ebenezer.runtime.logs import scrub
from ebenezer.runtime.step_store import Result, key_of

log = structlog.get_logger()

DELETED = Result("skipped", "the portfolio was deleted")

_MESSAGE_LENGTH = 1000
_PORTFOLIOS_LEFT = "SELECT id FROM portfolios WHERE id = ANY($1)"


@dataclass(slots=True, eq=False)
class Held:
    """A step that this worker has claimed."""

    job: str
    claim: Record
    cause: Envelope
    task: "asyncio.Task[None] | None" = None
    cut: Result | None = None  # Why it is being cancelled.
    result: Result | None = None
    saves: Sequence[tuple[str, tuple[Any, ...]]] = ()


def pause_after(recorded: int, still_held: int) -> float:
    """Seconds. Storing a crowd's results a few at a time would take the processor from the crowd."""
    return 0.02 if still_held > max(100, 10 * recorded) else 0


class Recorder:
    def __init__(self, context: Context, on_recorded: Callable[[Sequence[Held]], int]) -> None:
        """`on_recorded` answers how many steps the worker still holds."""
        self._db, self._bus, self._secrets = context.control, context.bus, context.settings.secrets()
        self._on_recorded = on_recorded
        self._ready: list[tuple[Held, Result]] = []
        self._wake = asyncio.Event()

    def add(self, held: Held, result: Result) -> None:
        if held.result is None:
            held.result = self._cleaned(result)
            self._ready.append((held, held.result))
            self._wake.set()

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            ready, self._ready = self._ready, []
            self._announce(await self._record(ready))
            still_held = self._on_recorded([held for held, _ in ready])
            if pause := pause_after(len(ready), still_held):
                await asyncio.sleep(pause)

    def _cleaned(self, result: Result) -> Result:
        if result.message is None:
            return result
        text = scrub(str(result.message), self._secrets)[:_MESSAGE_LENGTH]
        return result._replace(message=text.replace("\0", " ").encode(errors="replace").decode())

    async def _record(self, ready: list[tuple[Held, Result]]) -> list[tuple[Held, Result]]:
        try:
            return await insist(lambda: self._store(ready))
        except Exception as error:
            if len(ready) > 1:  # One step's bad statement must stay its own.
                half = len(ready) // 2
                return await self._record(ready[:half]) + await self._record(ready[half:])
            [(held, _)] = ready
            if not held.saves:
                log.exception("step.not_recorded", run_id=held.claim["run_id"])
                return []
            held.saves = ()
            failure = Result("failed", f"what it saved was refused: {error}")
            return await self._record([(held, self._cleaned(failure))])

    async def _store(self, ready: list[tuple[Held, Result]]) -> list[tuple[Held, Result]]:
        ready = await self._excuse_deleted(ready)
        results = [(held.claim, result) for held, result in ready]
        if not any(held.saves for held, _ in ready):
            await step_store.record(self._db, results)
            return ready
        async with self._db.transaction() as db:
            accepted = {tuple(row) for row in await step_store.record(db, results)}
            # By turn, so that each step's statements keep their order.
            statements: dict[tuple[int, str], list[tuple[Any, ...]]] = defaultdict(list)
            for held, _ in ready:
                if held.claim[:4] in accepted:
                    for turn, (statement, args) in enumerate(held.saves):
                        statements[turn, statement].append(args)
            for (_, statement), rows in sorted(statements.items(), key=lambda item: item[0][0]):
                await db.executemany(statement, rows)
        return ready

    async def _excuse_deleted(self, ready: list[tuple[Held, Result]]) -> list[tuple[Held, Result]]:
        """A step fails in all sorts of ways when its portfolio vanishes under it."""
        failed = {held.claim["portfolio_id"] for held, result in ready if result.status == "failed"} - {0}
        if not failed:
            return ready
        gone = failed - {row["id"] for row in await self._db.fetch(_PORTFOLIOS_LEFT, failed)}
        return [(held, DELETED if held.claim["portfolio_id"] in gone else result) for held, result in ready]

    def _announce(self, recorded: list[tuple[Held, Result]]) -> None:
        by_type: dict[Literal["step.completed", "step.failed"], list[Held]] = defaultdict(list)
        for held, result in recorded:
            done = result.status in ("succeeded", "skipped")
            by_type["step.completed" if done else "step.failed"].append(held)
            if not done:
                run_id, _, portfolio = key_of(held.claim)
                fields = {"run_id": run_id, "job": held.job, "portfolio": portfolio, "reason": result.message}
                log.warning(f"step.{result.status}", **fields)
        for kind, steps in by_type.items():
            groups = step_store.in_groups((key_of(held.claim), held.claim["schedule_id"]) for held in steps)
            event = StepsEnded(type=kind, steps=groups)
            event.caused_by(steps[0].cause)
            self._bus.publish([event])
        for labels, count in Counter((held.job, result.status) for held, result in recorded).items():
            metrics.STEPS.labels(*labels).inc(count)
