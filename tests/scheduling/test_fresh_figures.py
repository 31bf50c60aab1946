"""A report waits for the steps that are about to change its figures."""

import pytest

from tests.scheduling.stage import by_hand, caught_up

JOBS = "prices benchmark snapshot notes news report"


@pytest.mark.parametrize(
    ("schedule", "held"), [("prices", ("prices", 0)), ("prices", ("snapshot", 1)), ("news:1", ("news", 1))]
)
async def test_a_report_waits_for_other_runs_steps_for_its_portfolio(stage, puppets, schedule, held):
    await stage.open(f"coordinator health {JOBS}")
    mine = await stage.portfolio()
    gate = puppets.hold(*held)
    await stage.run_now(schedule)
    await stage.started(*held)
    report = await stage.run_now(f"report:{mine}")
    await stage.run("health")
    assert await stage.statuses(report) == {("report", mine): "waiting"}
    gate.set()
    await stage.finished(report)
    assert puppets.ended[-2:] == [("notes", mine), ("report", mine)]


async def test_a_report_does_not_wait_for_another_portfolios_steps(stage, puppets):
    await stage.open(f"coordinator {JOBS}")
    mine, slow = await stage.portfolios("Mine", "Slow")
    puppets.hold("snapshot", slow)
    await stage.run_now("prices")
    assert (await stage.run(f"report:{mine}"))["status"] == "succeeded"


async def test_a_report_waits_for_its_step_beyond_a_shared_one(stage, puppets):
    await stage.open("coordinator news health snapshot report")
    mine, slow = await stage.portfolios("Mine", "Slow")
    gate = puppets.hold("news", slow)
    run = await stage.run_now(await stage.chain("mine", "news", "health", "snapshot"))
    await stage.true("SELECT bool_or(phase = 'settled') FROM steps WHERE run_id = $1", run["id"])
    report = await stage.run_now(f"report:{mine}")
    await stage.run("health")
    gate.set()
    await stage.finished(report)
    assert ("snapshot", mine) in puppets.ended[: puppets.ended.index(("report", mine))]


async def test_a_report_goes_out_anyway_after_its_wait(stage, puppets):
    await stage.open(f"coordinator {JOBS}", fresh_wait_seconds=0.3)
    mine = await stage.portfolio()
    puppets.hold("prices")
    prices = await stage.run_now("prices")
    assert (await stage.run(f"report:{mine}"))["status"] == "succeeded"
    assert await stage.status(prices) == "running"


async def test_chains_that_both_report_and_refresh_do_not_wait_for_each_other(stage):
    await stage.open("coordinator snapshot report")
    await stage.portfolio()
    chains = [await stage.chain(name, "snapshot", "report", "snapshot") for name in ("one", "two")]
    runs = [await stage.run_now(chain) for chain in chains]
    assert [(await stage.finished(run))["status"] for run in runs] == ["succeeded"] * 2


async def test_after_downtime_the_report_follows_the_price_catch_up(stage, puppets):
    copy = await stage.open(f"clock coordinator {JOBS}")
    mine = await stage.portfolio()
    await stage.change(mine, report={"enabled": True})
    await stage.run("prices")
    await stage.run(f"report:{mine}")
    await copy.stop()

    await stage.go_to("21 10:00")
    puppets.ended.clear()
    await stage.open(f"clock coordinator {JOBS}")
    assert await stage.history(f"report:{mine}", 2) == [by_hand(), caught_up("21 08:00")]
    assert [name for name, _ in puppets.ended] == ["prices", "benchmark", "snapshot", "notes", "report"]
