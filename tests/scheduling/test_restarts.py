"""Steps cut by a restart, and restarts that cut nothing."""

import asyncio

import aio_pika
import pytest

from contracts.topology import job_queue
from ebenezer.runtime.faults import ClaimLost
from ebenezer.runtime.jobs import Permanent, job
from tests.harness import until
from tests.proxy import Proxy
from tests.scheduling.stage import by_hand, caught_up
from tests.sources.stub import answering, reply


def answers_after(gate):
    async def answer(writer):
        await gate.wait()
        writer.write(reply())

    return answer


async def until_nobody_consumes(stage, name):
    async with await aio_pika.connect(stage.options["broker_url"]) as connection:
        channel = await connection.channel()

        async def unwatched():
            queue = await channel.declare_queue(job_queue(name).name, passive=True)
            return not queue.declaration_result.consumer_count

        await until(unwatched)


async def test_a_killed_service_stops_its_run_which_can_be_resumed_with_the_same_key(stage):
    await stage.open("coordinator", claim_seconds=2)
    worker = await stage.spawn("webhooks", claim_seconds=2)
    async with answering(answers_after(asyncio.Event()), reply()) as hook:
        run = await stage.run_now(await stage.chain("mine", {"job": "http", "with": {"url": hook.url}}))
        await until(lambda: hook.asked)
        worker.kill()
        await stage.open("webhooks", claim_seconds=2)
        run = await stage.finished(run)
        assert (run["status"], len(hook.asked)) == ("interrupted", 1)
        assert run["summary"].startswith("Stopped by a restart")
        assert (await stage.finished(await stage.resume(run)))["status"] == "succeeded"
    assert hook.asked[0].headers["idempotency-key"] == hook.asked[1].headers["idempotency-key"]


async def test_on_sigterm_a_service_finishes_what_it_holds_and_takes_nothing_new(stage):
    await stage.open("coordinator")
    worker = await stage.spawn("webhooks", grace_seconds=60)
    gate = asyncio.Event()
    async with answering(answers_after(gate)) as hook:
        chains = [await stage.chain(name, {"job": "http", "with": {"url": hook.url}}) for name in "ab"]
        held = await stage.run_now(chains[0])
        await until(lambda: hook.asked)
        stopping = asyncio.create_task(worker.stop())
        await until_nobody_consumes(stage, "http")
        new = await stage.run_now(chains[1])
        gate.set()
        assert await stopping == 0
    assert (await stage.finished(held))["status"] == "succeeded"
    assert await stage.statuses(new) == {("http", 0): "queued"}


async def test_a_cut_portfolio_step_stops_that_portfolios_part_and_outranks_a_failure(stage, puppets):
    await stage.open("coordinator prices benchmark notes")
    worker = await stage.open("snapshot")
    cut, bad, fine = await stage.portfolios("Cut", "Bad", "Fine")
    puppets.hold("snapshot", cut)
    puppets.plan("snapshot", bad, Permanent("no"))
    gate = puppets.hold("notes", fine)
    run = await stage.run_now("prices")
    await stage.started("notes", fine)
    await stage.step_becomes(run, "snapshot", bad, "failed")
    await worker.stop()
    await stage.step_becomes(run, "snapshot", cut, "interrupted")
    gate.set()
    run = await stage.finished(run)
    assert run["status"] == "interrupted"
    assert run["summary"].startswith("Stopped by a restart: Net worth snapshot for Cut; ")
    assert [portfolio for name, portfolio in puppets.ended if name == "notes"] == [fine]


async def test_restarting_the_clock_and_the_coordinator_cuts_no_step(stage, puppets):
    await stage.open("prices snapshot")
    copy = await stage.open("clock coordinator")
    mine = await stage.portfolio()
    gate = puppets.hold("prices")
    run = await stage.run_now("late-prices")
    await stage.started("prices")
    await copy.stop()
    gate.set()
    await stage.true("SELECT status = 'succeeded' FROM steps")
    await stage.pass_time(minutes=30)
    await stage.open("clock coordinator")
    assert (await stage.finished(run))["status"] == "succeeded"
    assert puppets.started == [("prices", 0), ("snapshot", mine)]


async def test_a_cut_run_is_resumed_by_itself_only_once(stage, puppets):
    await stage.open("coordinator prices", resume=True)
    mine = await stage.portfolio()
    puppets.hold("snapshot", mine)
    await stage.run_now("late-prices")
    for times in (1, 2):
        worker = await stage.open("snapshot")
        await stage.started("snapshot", mine, times)
        await worker.stop()
    assert await stage.history("late-prices") == [by_hand("interrupted"), by_hand("interrupted", "resume")]
    assert puppets.started.count(("prices", 0)) == 1


async def test_a_cut_run_is_not_resumed_when_a_catch_up_is_owed(stage, puppets):
    await stage.open("coordinator", resume=True)
    worker = await stage.open("health")
    gate = puppets.hold("health")
    run = await stage.run_now("health")
    await stage.started("health")
    await stage.go_to("19 10:00")
    await worker.stop()
    await stage.finished(run)
    gate.set()
    await stage.open("clock health")
    assert await stage.history("health", 2) == [by_hand("interrupted"), caught_up("19 09:00")]


async def test_a_worker_given_up_for_dead_can_neither_save_nor_complete(stage):
    steps, wakes = [], asyncio.Event()

    @job("health")
    async def sleeper(step):
        steps.append(step)
        step.save("INSERT INTO effects VALUES ('with its result')")
        try:
            await wakes.wait()
        except asyncio.CancelledError:
            await wakes.wait()

    await stage.db.execute("CREATE TABLE effects (what text)")
    await stage.open("coordinator", claim_seconds=2)
    with Proxy(stage.options["database_url"]) as link:
        worker = await stage.start(sleeper, database_url=link.url, claim_seconds=2, grace_seconds=30)
        run = await stage.run_now("health")
        [step] = await until(lambda: steps)
        link.refuse()
        assert (await stage.finished(run))["status"] == "interrupted"
        link.mend()
        with pytest.raises(ClaimLost):
            await step.write(lambda db: db.execute("INSERT INTO effects VALUES ('on its way')"))
        wakes.set()
        await worker.stop()
    assert await stage.db.fetch("SELECT * FROM effects") == []
    assert await stage.statuses(run) == {("health", 0): "interrupted"}
