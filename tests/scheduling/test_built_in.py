from datetime import timedelta

from tests.scheduling.stage import august, instant, on_time

WEEK = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


async def test_the_six_schedules_have_their_chains_days_and_times(stage):
    await stage.open("coordinator")
    mine = await stage.portfolio()
    listed = (await stage.get("/api/schedules"))["items"]
    assert {s["id"]: (s["label"], s["steps"], s["days"], s["times"], s["enabled"]) for s in listed} == {
        "prices": ("Prices", ["prices", "benchmark", "snapshot", "notes"], WEEK[:5], ["18:45"], True),
        "crypto": ("Crypto", ["coins", "snapshot", "notes"], WEEK[5:], ["18:45"], True),
        "health": ("Health check", ["health"], WEEK, ["09:00"], True),
        "late-prices": ("Late prices", ["prices", "snapshot"], WEEK, ["23:30"], True),
        f"news:{mine}": ("News", ["news", "notes"], WEEK, ["07:00", "18:30"], True),
        f"report:{mine}": ("Email report", ["report"], WEEK, ["08:00"], False),
    }
    assert [instant(s["next_due_at"]) for s in listed] == [
        *map(august, ["18 18:45", "22 18:45", "19 09:00", "18 23:30", "18 18:30"]),
        None,
    ]
    assert all(s["last_run"] is None for s in listed)
    assert {label for s in listed for label in s["step_labels"]} == {
        *("Exchange and fund prices", "Benchmark history", "Coin prices", "Net worth snapshot"),
        *("Fetch and judge news", "Ebenezer's notes", "Email report", "Health check"),
    }


async def test_each_schedule_fires_at_its_time_for_its_own_portfolios(stage, puppets):
    await stage.open("clock coordinator prices benchmark snapshot notes news")
    a, b = await stage.portfolios("A", "B")
    await stage.change(b, news={"enabled": False})
    await stage.reach("18 18:30")
    assert await stage.history(f"news:{a}") == [on_time("18 18:30")]
    assert puppets.started == [("news", a), ("notes", a)]
    assert await stage.history("prices") == []

    await stage.reach("18 18:45")
    assert await stage.history("prices") == [on_time("18 18:45")]
    assert puppets.started[2:4] == [("prices", 0), ("benchmark", 0)]
    assert sorted(puppets.started[4:]) == [("notes", a), ("notes", b), ("snapshot", a), ("snapshot", b)]
    assert await stage.history("crypto") == []

    shown = await stage.schedule("prices")
    assert shown["last_run"]["status"] == "succeeded"
    assert [instant(at) for at in shown["next_times"]] == [august(f"{d} 18:45") for d in (19, 20, 21, 24, 25)]


async def test_crypto_follows_the_price_time_and_late_prices_can_be_switched_off(stage):
    await stage.open("coordinator")
    changed = await stage.change(prices_at="19:30", late_prices_at=None)
    assert changed == {
        "prices_at": "19:30",
        "late_prices_at": None,
        "health_at": "09:00",
        "time_zone": "Asia/Kolkata",
    }
    assert await stage.next_due("prices") == august("18 19:30")
    assert await stage.next_due("crypto") == august("22 19:30")
    assert await stage.next_due("late-prices") is None
    await stage.change(late_prices_at="00:00")
    assert await stage.next_due("late-prices") == august("19 00:00")


async def test_a_patch_of_a_portfolios_settings_merges_and_moves_only_its_schedules(stage):
    await stage.open("coordinator")
    a, b = await stage.portfolios("A", "B")
    await stage.change(a, report={"enabled": True, "to": ["me@example.com"]})
    assert await stage.next_due(f"report:{a}") == august("19 08:00")
    settings = await stage.change(a, report={"days": ["Sat", "fri"]}, news={"times": ["21:00", "6:15"]})
    assert settings["report"] == {
        "enabled": True,
        "days": ["fri", "sat"],
        "time": "08:00",
        "to": ["me@example.com"],
    }
    assert settings["news"]["times"] == ["06:15", "21:00"]
    assert await stage.next_due(f"report:{a}") == august("21 08:00")
    assert await stage.next_due(f"news:{a}") == august("18 21:00")
    assert await stage.next_due(f"news:{b}") == august("18 18:30")


async def test_the_list_of_schedules_pages_through_every_one_once(stage):
    await stage.open("coordinator")
    await stage.portfolios("A", "B")
    await stage.chain("mine", "health")
    seen, page = [], {"next": ""}
    while page["next"] is not None:
        page = await stage.get("/api/schedules", limit=2, cursor=page["next"])
        seen += [schedule["id"] for schedule in page["items"]]
    assert " ".join(seen) == "prices crypto health late-prices chain:mine news:1 report:1 news:2 report:2"


async def test_old_history_is_forgotten_but_never_a_schedules_last_run(stage):
    copy = await stage.open("coordinator health prices snapshot")
    old, last = await stage.run("health"), await stage.run("health")
    older = await stage.run("late-prices")
    await stage.pass_time(days=2)
    recent = [await stage.run("late-prices"), await stage.run("late-prices")]
    await copy.stop()

    await stage.set_time(instant(recent[0]["started_at"]) + timedelta(days=89))
    await stage.open("coordinator")
    await stage.true("SELECT NOT EXISTS (SELECT FROM runs WHERE id = $1)", older["id"])
    assert [run["id"] for run in await stage.runs("late-prices")] == [run["id"] for run in recent]
    assert [run["id"] for run in await stage.runs("health")] == [last["id"]]
    assert await stage.statuses(last) == {("health", 0): "succeeded"}
    await stage.call("GET", f"/api/runs/{old['id']}", 404)
    assert not await stage.db.fetchval("SELECT count(*) FROM steps WHERE run_id = $1", old["id"])
