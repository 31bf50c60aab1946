"""Run now, Stop and Resume."""

import asyncio
from contextlib import suppress

import pytest

from contracts.messages import RunSteps, StepsEnded
from ebenezer.runtime.jobs import Permanent, job
from tests.harness import until
from tests.proxy import Proxy
from tests.scheduling.stage import by_hand

PRICES = "coordinator prices benchmark snapshot notes"


async def test_run_now_works_while_the_schedule_is_off_and_leaves_it_off(stage, puppets):
    await stage.open("coordinator report")
    mine, _ = await stage.portfolios("Mine", "Other")
    await stage.run(f"report:{mine}")
    assert await stage.history(f"report:{mine}") == [by_hand()]
    assert puppets.started == [("report", mine)]
    assert await stage.next_due(f"report:{mine}") is None


async def test_a_single_step_runs_alone(stage, puppets):
    await stage.open(PRICES)
    a, b = await stage.portfolios("A", "B")
    await stage.run("prices", "snapshot")
    assert await stage.history("prices") == [by_hand(trigger="step")]
    assert sorted(puppets.started) == [("snapshot", a), ("snapshot", b)]


async def test_stop_cancels_what_runs_starts_nothing_more_and_keeps_what_was_done(stage, puppets):
    await stage.open(PRICES)
    slow, quick, bad = await stage.portfolios("Slow", "Quick", "Bad")
    await stage.stop("prices", 409)
    puppets.hold("snapshot", slow)
    puppets.plan("snapshot", bad, Permanent("no"))
    run = await stage.run_now("prices")
    await stage.step_becomes(run, "notes", quick, "succeeded")
    await stage.step_becomes(run, "snapshot", bad, "failed")

    assert (await stage.stop("prices"))["status"] == "stopped"
    await stage.true("SELECT bool_and(phase = 'settled') FROM steps")
    assert puppets.cancelled == [("snapshot", slow)]
    statuses = await stage.statuses(run)
    assert (statuses["snapshot", slow], statuses["notes", quick]) == ("stopped", "succeeded")
    assert ("notes", slow) not in statuses
    assert await stage.status(run) == "stopped"
    await stage.stop("prices", 409)


async def test_a_command_that_was_queued_before_stop_starts_nothing(stage, puppets):
    await stage.open("coordinator")
    stopped = await stage.run_now("health")
    await stage.stop("health")
    after = await stage.run_now("health")
    await stage.open("health")
    await stage.finished(after)
    assert [step.run_id for step in puppets.steps] == [after["id"]]
    assert await stage.statuses(stopped) == {("health", 0): "stopped"}


async def test_a_stopped_step_keeps_its_turn_and_its_late_completion_reopens_nothing(stage, puppets):
    attempts, told_to_stop, lets_go = [], asyncio.Event(), asyncio.Event()

    @job("prices")
    async def stubborn(step):
        attempts.append(step.run_id)
        try:
            await lets_go.wait()
        except asyncio.CancelledError:
            told_to_stop.set()
            await lets_go.wait()

    await stage.open("coordinator benchmark health", stubborn)
    stopped = await stage.run_now("prices")
    await until(lambda: attempts)
    await stage.stop("prices")
    await told_to_stop.wait()
    later = await stage.run_now("late-prices")
    await stage.run("health")
    assert await stage.statuses(later) == {("prices", 0): "waiting"}

    lets_go.set()
    assert (await stage.finished(later))["status"] == "succeeded"
    assert await stage.status(stopped) == "stopped"
    assert list(await stage.statuses(stopped)) == [("prices", 0)]


@pytest.mark.parametrize("exclusive", [True, False])
@pytest.mark.parametrize("resumes", [1, 2])
async def test_a_step_that_completes_after_its_resume_began_is_not_done_again(stage, exclusive, resumes):
    attempts, lets_go = [], asyncio.Event()

    @job("pay", exclusive=exclusive)
    async def stubborn(step):
        attempts.append(step.run_id)
        with suppress(asyncio.CancelledError):
            await lets_go.wait()
        await lets_go.wait()
        step.save("INSERT INTO paid VALUES ($1)", step.run_id)

    await stage.db.execute("CREATE TABLE paid (run_id bigint)")
    await stage.open("coordinator health", stubborn)
    await stage.call("PUT", "/api/chains/rent", json={"steps": [{"job": "pay"}, {"job": "health"}]})
    first = run = await stage.run_now("chain:rent")
    await until(lambda: attempts)
    for _ in range(resumes):
        await stage.stop("chain:rent")
        run = await stage.call("POST", f"/api/runs/{run['id']}/resume", 202)

    lets_go.set()
    assert (await stage.finished(run))["status"] == "succeeded"
    assert await stage.statuses(run) == {("pay", 0): "skipped", ("health", 0): "succeeded"}
    assert attempts == await stage.db.fetchval("SELECT array(TABLE paid)") == [first["id"]]


async def test_stop_racing_completions_always_ends_the_run_where_it_was(stage, puppets):
    await stage.open(PRICES)
    await stage.portfolios("A", "B", "C")
    for steps_first in range(8):
        before = len(puppets.started)
        run = await stage.run_now("prices")
        while len(puppets.started) < before + steps_first:  # noqa: ASYNC110
            await asyncio.sleep(0.001)
        answer = await stage.api.post("/api/schedules/prices/stop")
        at_stop = await stage.statuses(run)
        await stage.true("SELECT bool_and(phase = 'settled') FROM steps")
        assert await stage.status(run) == {200: "stopped", 409: "succeeded"}[answer.status_code]
        assert (await stage.statuses(run)).keys() == at_stop.keys()


async def test_a_worker_cut_off_from_the_broker_still_learns_of_a_stop(stage, puppets):
    await stage.open("coordinator")
    with Proxy(stage.options["broker_url"]) as link:
        await stage.open("health", broker_url=link.url)
        puppets.hold("health")
        run = await stage.run_now("health")
        await stage.started("health")
        link.refuse()
        await stage.stop("health")
        await stage.step_becomes(run, "health", 0, "stopped")
        assert puppets.cancelled == [("health", 0)]


async def test_messages_that_arrive_again_repeat_nothing(stage, puppets):
    bus = (await stage.open("coordinator prices snapshot")).context.bus
    mine = await stage.portfolio()
    gate = puppets.hold("snapshot", mine)
    run = await stage.run_now("late-prices")
    await stage.started("snapshot", mine)
    for position, (name, portfolio) in enumerate([("prices", 0), ("snapshot", mine)]):
        steps = [
            {"run": run["id"], "schedule": "late-prices", "position": position, "portfolios": [portfolio]}
        ]
        assert await bus.send(RunSteps(job=name, steps=steps))
        assert await bus.send(StepsEnded(type="step.completed", steps=steps))
    await stage.run("prices", "prices")  # Its messages queue behind those.
    assert await stage.status(run) == "running"
    gate.set()
    await stage.finished(run)
    assert [step.run_id for step in puppets.steps].count(run["id"]) == 2


async def test_resume_runs_only_what_did_not_finish(stage, puppets):
    await stage.open(PRICES)
    early, late, _ = await stage.portfolios("Early", "Late", "Fine")
    puppets.plan("snapshot", early, Permanent("no"))
    puppets.plan("notes", late, Permanent("no"), Permanent("still no"))
    run = await stage.run("prices")
    await stage.portfolio("New")

    second = await stage.finished(await stage.resume(run))
    assert await stage.statuses(second) == {
        ("snapshot", early): "succeeded",
        ("notes", early): "succeeded",
        ("notes", late): "failed",
    }
    third = await stage.finished(await stage.resume(second))
    assert await stage.statuses(third) == {("notes", late): "succeeded"}
    assert await stage.history("prices") == [
        by_hand("partial"),
        by_hand("partial", "resume"),
        by_hand(trigger="resume"),
    ]


async def test_only_a_latest_run_that_did_not_succeed_can_be_resumed(stage, puppets):
    await stage.open(PRICES)
    mine = await stage.portfolio()
    gate = puppets.hold("benchmark")
    stopped = await stage.run_now("prices")
    await stage.started("benchmark")
    await stage.resume(stopped, 409)
    await stage.stop("prices")
    await stage.step_becomes(stopped, "benchmark", 0, "stopped")
    gate.set()

    resumed = await stage.finished(await stage.resume(stopped))
    assert list(await stage.statuses(resumed)) == [("benchmark", 0), ("snapshot", mine), ("notes", mine)]
    await stage.resume(resumed, 409)
    await stage.resume(stopped, 409)
    await stage.resume({"id": 999}, 404)
