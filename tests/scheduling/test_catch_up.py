"""Missed times, whatever it was that was away."""

import re

import pytest

from ebenezer.runtime.jobs import Permanent
from tests.proxy import Proxy
from tests.scheduling.stage import august, by_hand, caught_up, on_time

THREE_MORNINGS = ["19 09:00", "20 09:00", "21 09:00"]


async def recorded(stage, *mornings):
    """Pass these due times of the health check, with a clock there to record each."""
    for morning in mornings:
        await stage.go_to(morning)
        await stage.true(
            "SELECT true FROM dues WHERE schedule_id = 'health' AND due_at = $1", august(morning)
        )


async def one_catch_up_for_the_latest(stage):
    await stage.taken_up()
    assert await stage.history("health") == [by_hand(), caught_up("21 09:00")]
    summary = (await stage.schedule("health"))["last_run"]["summary"]
    assert re.fullmatch(r"Missed 09:00 on 21 Aug; caught up at 11:0\d", summary)
    assert await stage.next_due("health") == august("22 09:00")


async def test_three_days_without_the_clock_make_one_catch_up(stage):
    await stage.open("coordinator health")
    await stage.run("health")
    await stage.go_to("21 11:00")
    await stage.open("clock")
    await one_catch_up_for_the_latest(stage)


async def test_three_days_without_the_coordinator_make_one_catch_up(stage):
    await stage.open("clock health")
    coordinator = await stage.open("coordinator")
    await stage.run("health")
    await coordinator.stop()
    await recorded(stage, *THREE_MORNINGS)
    await stage.go_to("21 11:00")
    await stage.open("coordinator")
    await one_catch_up_for_the_latest(stage)


async def test_three_days_without_the_broker_make_one_catch_up(stage):
    with Proxy(stage.options["broker_url"]) as link:
        await stage.open("clock coordinator health", broker_url=link.url)
        await stage.run("health")
        link.refuse()
        await recorded(stage, *THREE_MORNINGS)
        await stage.go_to("21 11:00")
        link.mend()
        await one_catch_up_for_the_latest(stage)


async def test_three_days_without_the_database_make_one_catch_up(stage):
    with Proxy(stage.options["database_url"]) as link:
        copy = await stage.open("clock coordinator health", database_url=link.url)
        await stage.run("health")
        link.refuse()
        await stage.go_to("21 11:00")
        link.mend()
        await one_catch_up_for_the_latest(stage)
        await copy.stop()


async def test_a_due_time_found_within_its_minute_is_on_time(stage):
    await stage.open("coordinator health")
    await stage.go_to("19 09:00:20")
    await stage.open("clock")
    assert await stage.history("health", 1) == [on_time("19 09:00")]


async def test_a_jump_to_monday_catches_each_schedule_up_for_its_own_last_day(stage, puppets):
    await stage.open("clock coordinator prices benchmark coins snapshot notes news")
    a, b = await stage.portfolios("A", "B")
    for schedule in ("prices", "crypto", f"news:{a}", f"news:{b}"):
        await stage.run(schedule)
    await stage.reach("24 08:30")
    assert await stage.history("prices") == [by_hand(), caught_up("21 18:45")]
    assert await stage.history("crypto") == [by_hand(), caught_up("23 18:45")]
    for portfolio in (a, b):
        assert await stage.history(f"news:{portfolio}") == [by_hand(), caught_up("24 07:00")]
    steps = await stage.steps((await stage.runs("prices"))[-1])
    assert [step["job"] for step in steps] == ["prices", "benchmark", *["snapshot"] * 2, *["notes"] * 2]


async def test_only_a_schedule_whose_whole_chain_has_run_is_caught_up(stage, puppets):
    await stage.open("clock coordinator prices health")
    puppets.plan("prices", 0, Permanent("a failed run counts"))
    await stage.run("late-prices")
    await stage.run("prices", "prices")
    await stage.reach("19 10:00")
    assert await stage.history("late-prices") == [by_hand("failed"), caught_up("18 23:30")]
    assert await stage.history("prices") == [by_hand(trigger="step")]
    assert await stage.history("health") == []
    await stage.reach("20 09:00")
    assert await stage.history("health") == [on_time("20 09:00")]


async def test_run_now_after_the_missed_time_settles_it_and_a_single_step_does_not(stage):
    await stage.open("coordinator prices health")
    for schedule in ("health", "late-prices"):
        await stage.run(schedule)
    await stage.go_to("19 10:00")
    await stage.run("health")
    await stage.run("late-prices", "prices")
    await stage.open("clock")
    await stage.taken_up()
    assert await stage.history("health") == [by_hand(), by_hand()]
    assert await stage.history("late-prices") == [by_hand(), by_hand(trigger="step"), caught_up("18 23:30")]


async def test_a_leftover_run_with_no_live_step_makes_way_for_the_catch_up(stage):
    copy = await stage.open("clock coordinator", resume=True)
    await stage.run_now("health")
    await copy.stop()
    await stage.go_to("21 11:00")
    await stage.open("clock coordinator", resume=True)
    await stage.taken_up()
    await stage.open("health")
    assert await stage.history("health") == [by_hand("interrupted"), caught_up("21 09:00")]
    assert (await stage.runs("health"))[0]["summary"].startswith("Stopped by a restart")


async def test_a_catch_up_stays_owed_until_a_live_leftover_ends(stage, puppets):
    await stage.open("clock coordinator health")
    gate = puppets.hold("health")
    await stage.run_now("health")
    await stage.started("health")
    await stage.reach("21 11:00")
    assert len(await stage.runs("health")) == 1
    gate.set()
    assert await stage.history("health", 2) == [by_hand(), caught_up("21 09:00")]


async def test_a_time_moved_earlier_waits_for_its_next_day_even_after_a_restart(stage):
    copy = await stage.open("clock coordinator health")
    await stage.run("health")
    await stage.change(health_at="11:00")
    await copy.stop()
    await stage.go_to("18 13:00")
    await stage.open("clock coordinator health")
    await stage.taken_up()
    assert await stage.next_due("health") == august("19 11:00")
    await stage.reach("19 11:00")
    assert await stage.history("health") == [by_hand(), on_time("19 11:00")]

    await stage.change(health_at="15:00")  # Later today runs today.
    await stage.reach("19 15:00")
    assert (await stage.history("health"))[2:] == [on_time("19 15:00")]


@pytest.mark.parametrize("away", ["clock", "broker"])
async def test_an_edit_keeps_what_was_owed_unless_it_switches_the_schedule_off(stage, away):
    with Proxy(stage.options["broker_url"]) as link:
        await stage.open("coordinator prices health", broker_url=link.url)
        for schedule in ("health", "late-prices"):
            await stage.run(schedule)
        if away == "broker":
            link.refuse()
            await stage.open("clock")
            await recorded(stage, "19 09:00")
        await stage.go_to("19 10:00")
        await stage.change(health_at="20:00", late_prices_at=None)
        await stage.change(late_prices_at="23:30")
        link.mend()
        if away == "clock":
            await stage.open("clock")
        await stage.taken_up()
        assert await stage.history("health") == [by_hand(), caught_up("19 09:00")]
    assert await stage.history("late-prices") == [by_hand()]
    assert await stage.next_due("health") == august("19 20:00")


async def test_the_label_stays_until_the_next_run_on_time(stage, puppets):
    await stage.open("clock coordinator health")
    await stage.run("health")
    puppets.plan("health", 0, Permanent("NSE is down"))
    await stage.reach("19 11:00")
    await stage.history("health", 2)
    shown = await stage.schedule("health")
    label = shown["catch_up"]
    assert label.startswith("Missed 09:00 on 19 Aug; caught up at 11:0")
    assert shown["last_run"]["summary"] == f"{label}. Health check failed: NSE is down"

    await stage.run("health")
    assert (await stage.schedule("health"))["catch_up"] == label
    await stage.reach("20 09:00")
    shown = await stage.schedule("health")
    assert shown["catch_up"] is None
    assert "Missed" not in shown["last_run"]["summary"]
