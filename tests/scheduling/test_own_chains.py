from ebenezer.runtime.jobs import Permanent
from tests.scheduling.stage import august, by_hand, caught_up, on_time


async def test_a_chain_runs_on_days_and_times_or_on_cron_and_is_caught_up(stage):
    await stage.open("clock coordinator health coins")
    weekly = await stage.chain("weekly", "health", days=["wed"], times=["10:00", "16:00"])
    often = await stage.chain("often", "coins", cron="*/5 * * * *")
    manual = await stage.chain("manual", "coins")
    assert (weekly, await stage.next_due(weekly)) == ("chain:weekly", august("19 10:00"))
    await stage.reach("18 12:05")
    await stage.quiet()
    await stage.reach("19 10:00")
    await stage.quiet()
    await stage.reach("21 10:12")
    assert await stage.history(weekly) == [on_time("19 10:00"), caught_up("19 16:00")]
    assert await stage.history(often) == [on_time("18 12:05"), on_time("19 10:00"), caught_up("21 10:10")]
    assert (await stage.next_due(manual), await stage.history(manual)) == (None, [])


async def test_a_chain_can_be_put_back_replaced_and_deleted_without_touching_its_run(stage, puppets):
    await stage.open("coordinator health coins")
    chain = await stage.chain("mine", "health", "coins", cron="0 13 * * *")
    shown = await stage.get("/api/chains/mine")
    assert await stage.call("PUT", "/api/chains/mine", json=shown) == shown
    gate = puppets.hold("health")
    run = await stage.run_now(chain)
    await stage.chain("mine", "coins")
    assert await stage.next_due(chain) is None
    await stage.call("DELETE", "/api/chains/mine", 409)
    gate.set()
    assert list(await stage.statuses(await stage.finished(run))) == [("health", 0), ("coins", 0)]
    await stage.call("DELETE", "/api/chains/mine", 204)
    await stage.call("GET", f"/api/schedules/{chain}", 404)
    assert await stage.history(chain) == [by_hand()]


async def test_a_job_may_appear_twice_and_is_known_by_position(stage, puppets):
    await stage.open("coordinator", *puppets.jobs("say"))
    chain = await stage.chain("twice", *({"job": "say", "with": {"word": word}} for word in ("one", "two")))
    puppets.plan("say", 0, None, Permanent("no"))
    await stage.finished(await stage.resume(await stage.run(chain)))
    await stage.finished(await stage.call("POST", f"/api/schedules/{chain}/steps/say/run?position=1", 202))
    assert [step.params["word"] for step in puppets.steps] == ["one", "two", "two", "two"]


async def test_a_shared_step_waits_for_every_portfolio_and_runs_unless_all_failed(stage, puppets):
    await stage.open("coordinator snapshot health notes")
    slow, bad = await stage.portfolios("Slow", "Bad")
    chain = await stage.chain("mine", "snapshot", "health", "notes")
    gate = puppets.hold("snapshot", slow)
    puppets.plan("snapshot", bad, Permanent("no"), Permanent("no"))
    run = await stage.run_now(chain)
    await stage.true("SELECT bool_or(phase = 'settled') FROM steps")
    assert ("health", 0) not in await stage.statuses(run)
    gate.set()
    assert (await stage.finished(run))["status"] == "partial"
    assert puppets.ended[-3:] == [("snapshot", slow), ("health", 0), ("notes", slow)]

    puppets.plan("snapshot", slow, Permanent("no"))
    run = await stage.run(chain)
    assert run["status"] == "failed"
    assert {name for name, _ in await stage.statuses(run)} == {"snapshot"}
