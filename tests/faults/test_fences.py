"""A process that wakes from a freeze, and a message that comes twice, change nothing."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from contracts.messages import RunSteps
from ebenezer.runtime.faults import ClaimLost
from ebenezer.runtime.jobs import job
from ebenezer.runtime.recorder import Recorder
from ebenezer.runtime.runner import Runner
from services.clock import lease, store
from services.clock.clock import Clock
from tests.harness import until
from tests.puppets import Puppets

SAVE = "INSERT INTO chains VALUES ('saved', '[]')"


async def test_a_clock_that_froze_after_checking_its_lease_records_nothing(system, monkeypatch):
    await system.set_time("2026-08-18T08:00:00+05:30")
    await system.start("coordinator")
    published = []
    clock = Clock(system.db, SimpleNamespace(publish=published.extend), ZoneInfo("Asia/Kolkata"))
    await clock.tick()
    look_ahead = store.look_ahead

    async def after_a_freeze(db):
        await system.set_time("2026-08-18T09:00:00+05:30")
        assert await lease.acquire(db, "its successor")
        return await look_ahead(db)

    monkeypatch.setattr(store, "look_ahead", after_a_freeze)
    await clock.tick()
    assert await system.db.fetchval("SELECT wake_at <= app_now() FROM schedules WHERE id = 'health'")
    assert not await system.db.fetch("SELECT FROM dues")
    assert not published


@pytest.mark.parametrize("how", ["in a transaction", "with its result"])
async def test_a_worker_given_up_for_dead_neither_saves_nor_completes(system, monkeypatch, how):
    thawed, recorded = asyncio.Event(), asyncio.Event()

    @job("health")
    async def frozen(step):
        await thawed.wait()
        if how == "with its result":
            step.save(SAVE)
            return
        with suppress(ClaimLost):
            async with step.transaction() as db:
                await db.execute(SAVE)

    async def no_heartbeat(_):
        pass

    monkeypatch.setattr(Runner, "_beat", no_heartbeat)
    monkeypatch.setattr(Recorder, "_announce", lambda *_: recorded.set())
    await system.start("coordinator", frozen, claim_seconds=2)
    run = await system.run("health")
    thawed.set()
    await asyncio.wait_for(recorded.wait(), 40)
    assert run["status"] == "interrupted"
    assert [step["status"] for step in await system.steps(run)] == ["interrupted"]
    assert not await system.db.fetch("SELECT FROM chains")


async def test_a_command_that_comes_again_during_or_after_its_step_starts_nothing(system):
    puppets, portfolios = Puppets(), []
    copy = await system.start("coordinator", *puppets.jobs("report"))
    for name in ("first", "second", "third"):
        portfolios.append(await system.portfolio(name))
    first, *others = portfolios
    gate = puppets.hold("report", first)
    run = await system.run_now(f"report:{first}")
    await until(lambda: puppets.started)
    again = {"run": run["id"], "schedule": run["schedule"], "position": 0, "portfolios": [first]}
    for other in others:
        assert await copy.context.bus.send(RunSteps(job="report", steps=[again]))
        await system.run(f"report:{other}")  # Its command is behind the copy, in the same queue.
        gate.set()
        await system.finished(run)
    assert puppets.started == [("report", portfolio) for portfolio in portfolios]
