from datetime import timedelta

from contracts.messages import RunsFinished
from ebenezer.demo import rates
from ebenezer.runtime.jobs import Permanent, job
from services.health.alerts import Standing, after_check, runs_alert
from tests.desk.office import NOW, TODAY, holder, only_step
from tests.harness import until

AMFI = "portal.amfiindia.com"


def titles(world):
    return [alert["title"] for alert in world.alerts]


async def failing(system):
    return [source["source"] for source in (await system.get("/api/health"))["items"] if not source["ok"]]


def test_alerts_come_at_the_second_failure_then_daily_then_on_mending():
    # Hours after 11:30 in India.
    checks = [
        *((0, False, None), (1, True, None), (2, False, None), (3, False, "failing"), (4, False, None)),
        *((13, False, None), (21.5, False, "failing"), (34, False, None), (45.49, False, "failing")),
        *((46, True, "mended"), (47, True, None), (48, False, None)),
    ]
    standing = Standing()
    for hours, ok, told in checks:
        change = after_check("AMFI", standing, ok, "", NOW + timedelta(hours=hours))
        assert change.tell == told, hours
        standing = change.standing


def test_a_thousand_different_failures_fit_one_message():
    alert = runs_alert([(f"News for {number}", f"Cause {number} " * 100) for number in range(1000)])
    assert alert.title == "1,000 scheduled runs did not succeed"
    assert alert.message.endswith("And 995 other runs.")
    assert len(alert.message.encode()) < 4096


async def test_a_frozen_file_alerts_on_the_second_check_and_no_alert_is_lost(office, world):
    answer = world.answer

    def frozen(request):
        return rates.latest_navs(request, TODAY - timedelta(30)) if AMFI in request.path else answer(request)

    options = world.options | {"ntfy_url": world.ntfy_url}
    await office.start("coordinator")
    health = await office.start("health", **options)
    world._server.answer = frozen
    assert (await office.run("health"))["status"] == "succeeded"
    assert (await failing(office), world.alerts) == (["AMFI"], [])
    preview = await office.api.get(f"/api/portfolios/{await holder(office, [])}/report/preview")
    assert "<b>AMFI</b>, since 19 Aug 2026" in preview.text

    world.down = {"ntfy"}
    assert "An alert is waiting" in (await only_step(office, await office.run("health")))["message"]
    await health.stop()
    # The stop may have cut a retry, whose hold takes a while to lapse.
    await office.db.execute("UPDATE alerts_owed SET held_until = '-infinity'")
    world.down = set()
    await office.start("health", **options)
    await until(lambda: world.alerts)

    world._server.answer = answer
    await office.run("health")
    await office.run("test-alerts")
    assert await failing(office) == []
    assert titles(world) == [
        "Ebenezer: AMFI is failing",
        "Ebenezer: AMFI is working again",
        "Ebenezer: a test",
    ]


async def test_failed_runs_that_end_apart_make_one_alert(office, world):
    portfolios, slow_one_may_end = [], False

    @job("news")
    async def news(step):
        await until(lambda: step.portfolio_id != portfolios[0] or slow_one_may_end)
        raise Permanent("Google News: answered 403")

    await office.start("coordinator", "health", news, ntfy_url=world.ntfy_url)
    portfolios += [await office.portfolio(f"Family {number}") for number in range(30)]
    await office.run(f"news:{portfolios[1]}")  # Whoever pressed the button can see that it failed.
    await office.set_time("2026-08-19T18:30:00+05:30")
    await office.start("clock")
    await until(lambda: office.db.fetchval("SELECT count(*) = 29 FROM run_alerts"))
    await until(lambda: office.db.fetchval("SELECT app_now() - max(raised_at) > '3 s' FROM run_alerts"))
    assert world.alerts == []

    slow_one_may_end = True
    await until(lambda: world.alerts)
    assert titles(world) == ["Ebenezer: 30 scheduled runs did not succeed"]
    assert "answered 403" in world.alerts[0]["message"]
    assert not await office.db.fetchval("SELECT count(*) FROM run_alerts WHERE sent_at IS NULL")


async def test_a_chain_that_keeps_failing_is_told_once_an_hour(office, world):
    await office.db.execute(
        """
        INSERT INTO runs
            (id, schedule_id, trigger, status, started_at, unattended, plan, portfolios, open_steps)
        SELECT id, 'any', 'schedule', 'failed', app_now(), true, '', '{}', 0 FROM generate_series(1, 3) id;
        INSERT INTO run_alerts (run_id, schedule_id, label, text, raised_at, sent_at) VALUES
            (1, 'chain:ping', 'ping', 'first', app_now() - '2 min'::interval, app_now() - '2 min'::interval),
            (2, 'chain:ping', 'ping', 'second', app_now() - '1 min'::interval, NULL),
            (3, 'prices', 'Prices', 'no source answers', app_now() - '1 min'::interval, NULL)
        """
    )
    health = await office.start("health", ntfy_url=world.ntfy_url)
    await until(lambda: world.alerts)
    assert titles(world) == ["Ebenezer: Prices did not succeed"]

    await office.pass_time(hours=1)
    await health.context.bus.send(
        RunsFinished(runs=[{"run": 2, "schedule": "chain:ping", "status": "failed"}])
    )
    await until(lambda: len(world.alerts) == 2)
    assert world.alerts[1]["message"] == "second"
