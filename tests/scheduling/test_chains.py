"""How a run goes: halting, advancing, retrying and taking turns."""

import asyncio
from datetime import timedelta

from ebenezer.runtime.jobs import Passing, Permanent, Skipped, Warned, job
from tests.scheduling.stage import by_hand, instant, on_time, resends

PRICES = "coordinator prices benchmark snapshot notes"


async def test_a_shared_step_that_fails_halts_the_run(stage, puppets):
    await stage.open(PRICES)
    await stage.portfolio()
    puppets.plan("prices", 0, Permanent("no source answered"))
    run = await stage.run("prices")
    assert run["status"] == "failed"
    assert "no source answered" in run["summary"]
    assert puppets.started == [("prices", 0)]


async def test_a_portfolio_that_fails_halts_alone_and_is_named(stage, puppets):
    await stage.open(PRICES)
    a, b, c = await stage.portfolios("Asha", "Bala", "Chitra")
    puppets.plan("snapshot", b, Permanent("its books do not add up"))
    run = await stage.run("prices")
    assert run["status"] == "partial"
    assert run["summary"] == "Net worth snapshot failed for Bala: its books do not add up"
    assert {portfolio for name, portfolio in puppets.ended if name == "notes"} == {a, c}


async def test_a_run_fails_when_every_portfolio_did(stage, puppets):
    await stage.open(PRICES)
    a, b = await stage.portfolios("A", "B")
    puppets.plan("snapshot", a, Permanent("one reason"))
    puppets.plan("notes", b, KeyError("another"))
    run = await stage.run("prices")
    assert run["status"] == "failed"
    assert "one reason" in run["summary"]
    assert "another" in run["summary"]


async def test_a_slow_portfolio_holds_up_no_other(stage, puppets):
    await stage.open(PRICES)
    slow, quick = await stage.portfolios("Slow", "Quick")
    gate = puppets.hold("snapshot", slow)
    run = await stage.run_now("prices")
    await stage.step_becomes(run, "notes", quick, "succeeded")
    assert await stage.status(run) == "running"
    gate.set()
    assert (await stage.finished(run))["status"] == "succeeded"


async def test_a_runs_portfolios_are_those_at_its_start_less_any_deleted(stage, puppets):
    await stage.open(PRICES)
    assert (await stage.run("prices"))["status"] == "succeeded"  # Having none is a success.

    kept, deleted = await stage.portfolios("Kept", "Deleted")
    gate = puppets.hold("prices")
    run = await stage.run_now("prices")
    await stage.portfolio("Too late")
    await stage.call("DELETE", f"/api/portfolios/{deleted}", 204)
    gate.set()
    assert (await stage.finished(run))["status"] == "succeeded"
    assert {portfolio for _, portfolio in puppets.started} == {0, kept}
    assert (await stage.statuses(run))["snapshot", deleted] == "skipped"


async def test_deleting_the_portfolio_that_failed_does_not_fail_the_one_that_finished(stage, puppets):
    await stage.open("coordinator prices snapshot")
    good, bad = await stage.portfolios("Good", "Bad")
    gate = puppets.hold("snapshot", good)
    puppets.plan("snapshot", bad, Permanent("no"))
    run = await stage.run_now("late-prices")
    await stage.step_becomes(run, "snapshot", bad, "failed")
    await stage.call("DELETE", f"/api/portfolios/{bad}", 204)
    gate.set()
    assert (await stage.finished(run))["status"] in ("partial", "succeeded")


async def test_a_skipped_step_counts_as_done_and_a_warning_reaches_the_summary(stage, puppets):
    await stage.open(PRICES)
    mine = await stage.portfolio()
    puppets.plan("prices", 0, Warned("BSE did not answer"))
    puppets.plan("snapshot", mine, Skipped("nothing changed"))
    run = await stage.run("prices")
    assert run["status"] == "succeeded"
    assert "BSE did not answer" in run["summary"]
    assert [(step["status"], step["message"]) for step in (await stage.steps(run))[2:]] == [
        ("skipped", "nothing changed"),
        ("succeeded", None),
    ]


async def test_a_run_that_is_only_a_skipped_step_says_why(stage, puppets):
    await stage.open("coordinator report")
    mine = await stage.portfolio()
    puppets.plan("report", mine, Skipped("no mail server"))
    run = await stage.run(f"report:{mine}")
    assert run["status"] == "succeeded"
    assert run["summary"] == "Email report was skipped for Mine: no mail server"


async def test_a_schedule_has_one_active_run_across_copies(stage, puppets):
    await stage.open("clock coordinator health")
    other = await stage.another_coordinator()
    gate = puppets.hold("health")
    asked = [stage.api.post(f"{url}/api/schedules/health/run") for url in (stage.url, other) * 4]
    assert sorted(answer.status_code for answer in await asyncio.gather(*asked)) == [202] + [409] * 7
    await stage.call("POST", "/api/schedules/health/steps/health/run", 409)

    await stage.started("health")
    await stage.change(health_at="12:05")
    await stage.reach("18 12:05")
    gate.set()
    assert await stage.history("health") == [by_hand(), on_time("18 12:05", "skipped")]
    assert "still active" in (await stage.runs("health"))[-1]["summary"]
    assert puppets.started == [("health", 0)]


async def test_a_job_never_runs_twice_at_once_whichever_chains_ask(stage, puppets):
    await stage.open(PRICES + " coins")
    busy, free = await stage.portfolios("Busy", "Free")
    shared, own = puppets.hold("prices"), puppets.hold("snapshot", busy)
    first, second = await stage.run_now("prices"), await stage.run_now("late-prices")
    crypto = await stage.run_now("crypto")
    await stage.step_becomes(crypto, "notes", free, "succeeded")
    assert await stage.statuses(second) == {("prices", 0): "waiting"}

    shared.set()
    for run in (first, second):
        await stage.step_becomes(run, "snapshot", free, "succeeded")
        assert (await stage.statuses(run))["snapshot", busy] == "waiting"
    assert puppets.started.count(("snapshot", busy)) == 1
    own.set()
    assert [(await stage.finished(run))["status"] for run in (first, second, crypto)] == ["succeeded"] * 3
    assert puppets.started.count(("snapshot", busy)) == 3
    assert not puppets.overlapped


async def test_a_passing_fault_is_retried_and_a_permanent_one_is_not(stage, puppets):
    await stage.open("coordinator health")
    for outcomes, status, attempts in [
        ([Passing("503"), TimeoutError()], "succeeded", 3),
        ([Passing("503")] * 3, "failed", 3),
        ([Permanent("404")], "failed", 1),
        ([ValueError("a bug")], "failed", 1),
    ]:
        puppets.plan("health", 0, *outcomes)
        [step] = await stage.steps(await stage.run("health"))
        assert (step["status"], step["attempts"]) == (status, attempts)


async def test_retries_back_off_and_honour_retry_after(stage, puppets):
    await stage.open("coordinator health", retry_seconds=100)
    puppets.plan("health", 0, Passing("503"), Passing("429", retry_after=1000))
    run = await stage.run_now("health")
    for attempt, wait in ((1, 100), (2, 1000)):
        retry_at = await stage.true("SELECT not_before FROM steps WHERE attempts = $1", attempt)
        assert retry_at - puppets.steps[-1].now >= timedelta(seconds=wait)
        await stage.set_time(retry_at)
    assert (await stage.finished(run))["status"] == "succeeded"
    assert puppets.steps[-1].now >= retry_at


async def test_a_step_is_ended_at_its_time_limit(stage, puppets):
    await stage.open("coordinator", *puppets.jobs("endless", time_limit_seconds=0.1))
    puppets.hold("endless")
    run = await stage.run(await stage.chain("mine", "endless"))
    assert run["status"] == "failed"
    assert "time limit of 0.1 s" in run["summary"]
    assert puppets.cancelled


async def test_a_step_with_no_service_fails_but_one_behind_a_backlog_waits(stage):
    gate = asyncio.Event()

    @job("narrow", per_portfolio=True, concurrency=1, group=1)
    async def narrow(step):
        await gate.wait()

    await stage.open("coordinator news", narrow, no_service_seconds=0.5, claim_seconds=4)
    a, _ = await stage.portfolios("A", "B")
    backlog = await stage.run_now(await stage.chain("mine", "narrow"))
    unserved = await stage.run(f"news:{a}")
    assert unserved["status"] == "failed"
    assert "no notes service is running" in unserved["summary"]
    assert instant(unserved["finished_at"]) - instant(unserved["started_at"]) >= timedelta(seconds=0.5)
    assert sorted((await stage.statuses(backlog)).values()) == ["queued", "running"]
    gate.set()
    assert (await stage.finished(backlog))["status"] == "succeeded"


async def test_without_faults_the_sweep_sends_nothing(stage, puppets):
    before = resends()
    await stage.open(PRICES + " clock news")
    await stage.portfolios(*map(str, range(45)))
    await stage.reach("18 18:30")
    await stage.quiet()
    await stage.reach("18 18:45")
    await stage.quiet()
    assert len(puppets.ended) == 4 * 45 + 2
    assert resends() == before
