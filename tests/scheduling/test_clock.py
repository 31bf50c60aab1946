"""Time zones, the lease, and once for each due time."""

import re
from datetime import timedelta

import pytest
from structlog.testing import capture_logs

from contracts.messages import SchedulesDue
from ebenezer.runtime.database import Database
from services.clock import lease, store
from tests.harness import until
from tests.scheduling.stage import august, by_hand, instant, on_time

ZONE_IS = "SELECT name = $1 FROM clock_zone"
HELD = "SELECT term FROM clock_lease WHERE renewed_at IS NOT NULL"


async def test_times_are_read_in_the_lease_holders_zone_and_market_days_in_indias(stage, puppets):
    await stage.open("coordinator prices benchmark", tz="Europe/London")
    await stage.open("clock", tz="America/New_York")
    await stage.true(ZONE_IS, "America/New_York")
    await stage.open("clock", tz="Asia/Tokyo")
    assert (await stage.get("/api/settings"))["time_zone"] == "America/New_York"
    evening = instant("2026-08-18T18:45-04:00")
    assert await stage.next_due("prices") == evening
    await stage.set_time(evening)
    assert await stage.history("prices", 1) == [("schedule", evening, "succeeded")]
    assert str(puppets.steps[0].today) == "2026-08-19"


@pytest.mark.parametrize(("tz", "warned"), [(None, False), ("Mars/Olympus", True)])
async def test_an_unset_or_unknown_zone_is_indias(stage, tz, warned):
    with capture_logs() as logs:
        await stage.open("clock coordinator", tz=tz)
    assert (await stage.get("/api/settings"))["time_zone"] == "Asia/Kolkata"
    assert any(log["log_level"] == "warning" and log.get("tz") == "Mars/Olympus" for log in logs) == warned


@pytest.mark.parametrize(
    ("day", "daily", "hourly"),
    [
        ("2026-10-25", "00:30Z", ["00:30Z", "01:30Z", "02:30Z"]),  # 02:30 occurs twice.
        ("2027-03-28", "01:00Z", ["00:30Z", "01:30Z", "02:30Z"]),  # 02:30 does not exist.
    ],
)
async def test_summer_time_runs_a_daily_time_once_and_keeps_an_hourly_pace(stage, day, daily, hourly):
    await stage.set_time(f"{day}T00:00Z")
    await stage.open("clock coordinator health coins", tz="Europe/Berlin")
    await stage.change(health_at="02:30")
    chain = await stage.chain("hourly", "coins", cron="30 * * * *")
    expected = {"health": [instant(f"{day}T{daily}")], chain: [instant(f"{day}T{at}") for at in hourly]}
    for schedule, times in expected.items():
        previewed = (await stage.schedule(schedule))["next_times"]
        assert [instant(at) for at in previewed[: len(times)]] == times
    for at in ("00:30Z", "01:00Z", "01:30Z", "02:30Z"):
        await stage.set_time(f"{day}T{at}")
        await stage.taken_up()
        await stage.quiet()
    for schedule, times in expected.items():
        assert await stage.history(schedule) == [("schedule", at, "succeeded") for at in times]


async def test_two_clocks_and_two_coordinators_make_one_run(stage, puppets):
    bus = (await stage.open("clock coordinator health")).context.bus
    await stage.another_coordinator("clock health")
    await stage.reach("19 09:00")
    await stage.quiet()
    for kind in ("schedule.due", "schedule.catch_up"):
        assert await bus.send(
            SchedulesDue(type=kind, dues=[{"schedule": "health", "due_at": august("19 09:00")}])
        )
    await stage.reach("20 09:00")
    assert await stage.history("health") == [on_time("19 09:00"), on_time("20 09:00")]
    assert len(puppets.started) == 2


async def test_a_clock_set_back_repeats_nothing_even_with_history_gone(stage, puppets):
    await stage.open("clock coordinator health")
    await stage.reach("19 09:00")
    await stage.quiet()
    await stage.db.execute("DELETE FROM steps; DELETE FROM runs; DELETE FROM dues")
    await stage.reach("19 08:00")
    await stage.change(health_at="08:30")
    await stage.change(health_at="09:00")
    await stage.reach("19 09:00")
    await stage.reach("20 09:00")
    assert await stage.history("health") == [on_time("20 09:00")]


@pytest.mark.parametrize(
    ("zone", "following"),
    [("America/New_York", "2026-08-20T08:00-04:00"), ("Pacific/Auckland", "2026-08-20T08:00+12:00")],
)
async def test_a_new_zone_neither_repeats_todays_report_nor_invents_a_catch_up(stage, zone, following):
    copy = await stage.open("clock coordinator report")
    mine = await stage.portfolio()
    await stage.change(mine, report={"enabled": True})
    await stage.reach("19 08:00")
    await stage.quiet()
    await copy.stop()

    await stage.open("clock coordinator report", tz=zone)
    await stage.true(ZONE_IS, zone)
    assert await stage.next_due(f"report:{mine}") == instant(following)
    await stage.set_time(following)
    await stage.taken_up()
    assert await stage.history(f"report:{mine}") == [
        on_time("19 08:00"),
        ("schedule", instant(following), "succeeded"),
    ]


async def test_a_clean_stop_frees_the_lease_at_once(stage):
    await stage.open("coordinator health")
    first = await stage.open("clock")
    term = await stage.true(HELD)
    await first.stop()
    assert await lease.acquire(stage.db, "another") == term + 1


async def test_a_lease_is_taken_over_only_once_it_has_lapsed(db):
    term = await lease.acquire(db, "first")
    assert await lease.acquire(db, "second") is None
    await db.execute("UPDATE clock_lease SET renewed_at = renewed_at - '5 s'::interval")
    assert await lease.acquire(db, "second") == term + 1
    assert await lease.renew(db, term) is None
    await lease.resign(db, term)
    assert await db.fetchval(HELD) == term + 1


async def test_a_holder_that_freezes_before_a_due_time_is_replaced_and_stands_down(stage):
    await stage.open("coordinator health")
    holder = await stage.spawn("clock")
    term = await stage.true(HELD)
    await stage.open("clock")
    holder.freeze()
    await stage.go_to("19 09:00")
    assert await stage.history("health", 1) == [on_time("19 09:00")]

    holder.thaw()
    await until(lambda: "lease.ended" in holder.log.read_text())
    assert await stage.db.fetchval(HELD) > term
    await stage.taken_up()
    assert await stage.history("health") == [on_time("19 09:00")]


async def test_a_copy_with_the_scheduler_off_fires_nothing_and_works_for_any_other(stage):
    await stage.open("clock coordinator health", scheduler=False)
    await stage.go_to("19 09:00")
    await stage.run("health")
    assert await stage.db.fetchval("SELECT term FROM clock_lease") == 0
    assert await stage.history("health") == [by_hand()]
    await stage.open("clock")
    assert await stage.history("health", 2) == [by_hand(), on_time("19 09:00")]


async def test_a_bad_or_locked_row_delays_no_other_schedule(stage):
    await stage.open("clock coordinator health")
    bad, locked, good = [
        await stage.chain(name, "health", times=["13:00"]) for name in ("bad", "locked", "good")
    ]
    await stage.db.execute("UPDATE schedules SET cron = 'nonsense' WHERE id = $1", bad)
    async with stage.db.transaction(idle_seconds=60) as editing:
        await editing.execute("SELECT FROM schedules WHERE id = $1 FOR UPDATE", locked)
        await stage.go_to("18 13:00")
        assert await stage.history(good, 1) == [on_time("18 13:00")]
    assert await stage.history(locked, 1) == [on_time("18 13:00")]
    assert (await stage.schedule(bad))["last_run"] is None
    await stage.chain("bad", "health", times=["14:00"])
    assert await stage.next_due(bad) == august("18 14:00")


async def test_an_idle_tick_reads_as_little_with_100_000_schedules_as_with_10(db, database_url):
    clocks = await Database.open(database_url, by_index=True)

    async def cost_with(first, last):
        await db.execute(
            """INSERT INTO schedules (id, kind, chain, next_due_at)
               SELECT n, 'chain', n, app_now() + $3::interval * n FROM generate_series($1::int, $2) n""",
            *(first, last, timedelta(minutes=1)),
        )
        await db.execute(
            """INSERT INTO scheduleControl (graphName, daysToAddOn)
               SELECT n, 1 FROM generate_series($1::int, least($2, 2000)) n""",
            *(first, last),
        )
        await store.look_ahead(clocks)
        lines = [row[0] for row in await clocks.fetch(f"EXPLAIN (ANALYZE, BUFFERS) {store.LOOK_AHEAD}")]
        plan = "\n".join(lines)
        assert "Removed by" not in plan
        buffers = next(line for line in lines if "Buffers:" in line)
        rows = sum(float(n) for n in re.findall(r"actual time=\S+ rows=([\d.]+)", plan))
        return rows, sum(map(int, re.findall(r"(?:hit|read)=(\d+)", buffers)))

    (few_rows, few_pages), (many_rows, many_pages) = await cost_with(1, 10), await cost_with(11, 100_000)
    await clocks.close()
    assert many_rows == few_rows
    assert many_pages <= few_pages + 4  # Two indexes, each at most two levels deeper.
