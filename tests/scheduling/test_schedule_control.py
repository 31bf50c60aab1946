"""Schedules in plain SQL."""

import asyncio
from datetime import timedelta

import asyncpg
import pytest

from ebenezer.local.programs import postgres
from ebenezer.runtime.jobs import Permanent
from tests.scheduling.stage import by_hand, instant

EXAMPLES = """
INSERT INTO scheduleControl(graphName,daysToAddOn,timeToSet) VALUES ('GraphName_DailyRun',1,'02:00:00')
INSERT INTO scheduleControl(graphName,monthsToAddOn,timeToSet,dayOfMonthToSet) VALUES ('GraphName_MonthlyRun',1,'06:00:00',1)
INSERT INTO scheduleControl (graphName, minutesToAddOn, secondsToSet, incrementTsFromNow) VALUES ('GraphName_RunOnEveryMinute', '1', '0', '1');
""".strip().splitlines()  # noqa: E501

NEVER = instant("1900-01-01T00:00Z")
FAILED = "failed - your graph failed"


async def insert(db, name="mine", **fields):
    places = ", ".join(f"${n}" for n in range(1, len(fields) + 2))
    statement = f"INSERT INTO scheduleControl ({', '.join(['graphName', *fields])}) VALUES ({places})"
    await db.execute(statement, name, *fields.values())


async def row_of(stage, name="mine", *, runs=0, state="notRunning"):
    """The row, once it has made that many runs and is in that state."""
    query = "SELECT c FROM scheduleControl c WHERE (graphName, runCount, currentState) = ($1, $2, $3)"
    return await stage.true(query, name, runs, state)


async def alerts(stage):
    return [row["text"] for row in await stage.db.fetch("SELECT text FROM run_alerts ORDER BY run_id")]


async def test_the_three_example_inserts_work_in_psql_and_fire_once_activated(stage):
    await stage.open("clock coordinator health")
    commands = [part for example in EXAMPLES for part in ("-c", example)]
    psql = await asyncio.create_subprocess_exec(
        postgres("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", *commands, stage.options["database_url"]
    )
    assert await psql.wait() == 0
    names = [f"GraphName_{name}" for name in ("DailyRun", "MonthlyRun", "RunOnEveryMinute")]
    for name in names:
        await stage.chain(name, "health")
    listed = [s for s in (await stage.get("/api/schedules"))["items"] if s["id"].startswith("control:")]
    assert [(s["id"], s["steps"], s["enabled"], s["next_due_at"]) for s in listed] == [
        (f"control:{name}", ["health"], False, None) for name in names
    ]

    await stage.db.execute("UPDATE scheduleControl SET nextRunTs = app_now()")
    daily, monthly, minutely = [await row_of(stage, name, runs=1) for name in names]
    assert daily["nextrunts"] == await stage.next_due(listed[0]["id"]) == instant("2026-08-19T02:00Z")
    assert monthly["nextrunts"] == instant("2026-09-01T06:00Z")
    assert minutely["nextrunts"] == (minutely["lastrunendts"] + timedelta(minutes=1)).replace(
        second=0, microsecond=0
    )


async def test_each_run_is_counted_and_timed_and_the_worked_case_gives_its_times(stage, puppets):
    await stage.set_time("2017-06-06T10:00Z")
    await stage.open("clock coordinator coins")
    await stage.chain("mine", "coins")
    gate = puppets.hold("coins")
    first = instant("2017-06-06T09:00Z")
    await insert(stage.db, nextRunTs=first, monthsToAddOn=1, timeToSet="09:00:00.000", dayOfWeekToSet=2)
    await stage.started("coins")
    before = await row_of(stage, state="running")
    assert before["lastrunts"] == NEVER
    gate.set()
    for runs, day in enumerate(["07-04", "08-01", "08-29"], 1):
        row = await row_of(stage, runs=runs)
        run = (await stage.runs("control:mine"))[runs - 1]
        assert row["nextrunts"] == instant(f"2017-{day}T09:00Z")
        assert (row["lastrunts"], row["lastrunendts"]) == (
            instant(run["started_at"]),
            instant(run["finished_at"]),
        )
        assert (row["secondlastrunts"], row["secondlastrunendts"]) == (
            before["lastrunts"],
            before["lastrunendts"],
        )
        before = row
        await stage.set_time(row["nextrunts"])
    await row_of(stage, runs=4)
    assert len(puppets.started) == 4


async def test_run_now_changes_no_column_and_a_row_that_comes_due_waits_for_it(stage, puppets):
    await stage.open("clock coordinator health coins")
    await stage.chain("mine", "health")
    await insert(stage.db, daysToAddOn=1)
    before = await row_of(stage)
    await stage.run("control:mine")
    assert await row_of(stage) == before

    gate = puppets.hold("health")
    await stage.run_now("control:mine")
    due_at = await stage.db.fetchval("UPDATE scheduleControl SET nextRunTs = app_now() RETURNING nextRunTs")
    await stage.chain("marker", "coins")
    await insert(stage.db, "marker", nextRunTs=due_at, daysToAddOn=1)
    await row_of(stage, "marker", runs=1)
    gate.set()
    await row_of(stage, runs=1)
    assert await stage.history("control:mine") == [by_hand(), by_hand(), ("schedule", due_at, "succeeded")]


async def test_a_next_time_edited_during_the_run_wins(stage, puppets):
    await stage.open("clock coordinator health")
    gate = puppets.hold("health")
    await insert(stage.db, "health", nextRunTs=await stage.now(), hoursToAddOn=40)  # A built-in chain.
    await stage.started("health")
    await stage.db.execute("UPDATE scheduleControl SET nextRunTs = '2026-12-25 00:00Z'")
    gate.set()
    assert (await row_of(stage, "health", runs=1))["nextrunts"] == instant("2026-12-25T00:00Z")


async def test_a_row_with_no_such_chain_halts_until_it_is_set_back(stage):
    await stage.open("clock coordinator health")
    await insert(stage.db, nextRunTs=await stage.now(), daysToAddOn=1)
    await row_of(stage, state="failed - incorrect graph name")
    [alert] = await alerts(stage)
    assert "failed - incorrect graph name" in alert
    await stage.chain("mine", "health")
    await stage.db.execute("UPDATE scheduleControl SET currentState = 'notRunning'")
    await row_of(stage, runs=1)
    assert [status for *_, status in await stage.history("control:mine")] == ["failed", "succeeded"]


async def test_a_run_that_fails_or_is_stopped_halts_its_row_with_the_time_left_as_it_was(stage, puppets):
    await stage.open("clock coordinator health")
    await stage.chain("mine", "health")
    puppets.plan("health", 0, Permanent("no"))
    due_at = await stage.now()
    await insert(stage.db, nextRunTs=due_at, daysToAddOn=1)
    assert (await row_of(stage, runs=1, state=FAILED))["nextrunts"] == due_at
    shown = await stage.schedule("control:mine")
    assert (shown["state"], shown["enabled"], shown["next_due_at"]) == (FAILED, False, None)

    gate = puppets.hold("health")
    await stage.call("POST", "/api/schedules/control:mine/reset")
    await stage.started("health", times=2)
    await stage.call("POST", "/api/schedules/control:mine/reset", 409)
    await stage.stop("control:mine")
    await row_of(stage, runs=2, state=FAILED)
    assert [FAILED in alert for alert in await alerts(stage)] == [True, True]

    gate.set()
    await stage.call("POST", "/api/schedules/control:mine/reset")
    assert (await row_of(stage, runs=3))["nextrunts"] == due_at + timedelta(days=1)


async def test_an_overdue_row_runs_once_and_halts_unless_it_counts_from_now(stage):
    await stage.open("clock coordinator health")
    long_ago = await stage.now() - timedelta(days=3)
    for name, from_now in (("mine", 0), ("other", 1)):
        await stage.chain(name, "health")
        await insert(stage.db, name, nextRunTs=long_ago, hoursToAddOn=1, incrementTsFromNow=from_now)
    await row_of(stage, runs=1, state="stopped - nextRunTs is earlier than lastRunTs")
    other = await row_of(stage, "other", runs=1)
    assert other["nextrunts"] == other["lastrunendts"] + timedelta(hours=1)
    [alert] = await alerts(stage)
    assert "nextRunTs is earlier" in alert

    await stage.db.execute(
        "UPDATE scheduleControl SET nextRunTs = app_now(), currentState = 'notRunning' "
        "WHERE graphName = 'mine'"
    )
    await row_of(stage, runs=2)
    assert len(await stage.history("control:mine")) == 2


async def test_a_row_can_be_renamed_and_deleted_while_it_runs(stage, puppets):
    await stage.open("clock coordinator health")
    gate = puppets.hold("health")
    for name in ("mine", "gone"):
        await stage.chain(name, "health")
        await insert(stage.db, name, nextRunTs=await stage.now(), daysToAddOn=1)
    await stage.true("SELECT count(*) = 2 FROM runs")
    await stage.db.execute("UPDATE scheduleControl SET graphName = 'a/b' WHERE graphName = 'mine'")
    await stage.db.execute("DELETE FROM scheduleControl WHERE graphName = 'gone'")
    gate.set()
    await row_of(stage, "a/b", runs=1)
    await stage.quiet()
    assert (await stage.schedule("control:a/b"))["state"] == "notRunning"
    for name in ("mine", "gone"):
        await stage.call("GET", f"/api/schedules/control:{name}", 404)


async def test_constraints_refuse_an_impossible_row(db):
    impossible = [
        {"daysToAddOn": 0},
        {"daysToAddOn": None},
        {"hoursToAddOn": -1},
        {"timeToSet": "24:00:00"},
        {"timeToSet": "noon"},
        {"secondsToSet": 60},
        {"minutesToSet": 60},
        {"hoursToSet": 24},
        {"dayOfWeekToSet": 7},
        {"dayOfMonthToSet": 0},
        {"dayOfMonthToSet": 32},
        {"dayOfWeekToSet": 1, "dayOfMonthToSet": 1},
        {"incrementTsFromNow": 2},
        {"weeksToAddOn": 2**31 - 1},
    ]
    for fields in impossible:
        with pytest.raises(asyncpg.CheckViolationError):
            await insert(db, **{"daysToAddOn": 1} | fields)
