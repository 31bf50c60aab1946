"""The demo, with every real service."""

from datetime import date, timedelta
from decimal import Decimal

from ebenezer.demo import market, sample
from ebenezer.demo.main import Demo
from ebenezer.demo.simulator import Simulator
from ebenezer.runtime.service import service_names
from tests.harness import TOKEN

TODAY = date(2026, 8, 18)


async def test_all_six_schedules_succeed_and_seeding_twice_adds_nothing(system):
    await system.set_time("2026-08-18T12:00:00+05:30")
    async with Demo(Simulator(TODAY)) as demo:
        options = {name.removeprefix("EBENEZER_").lower(): value for name, value in demo.environment.items()}
        await system.start(*service_names(), **options)
        await demo.seed(system.url, TOKEN)
        await system.quiet(300)  # A year of files, perhaps on a busy machine.

        (portfolio,) = (await system.get("/api/portfolios"))["items"]
        path = f"/api/portfolios/{portfolio['id']}"
        own = [f"{kind}:{portfolio['id']}" for kind in ("news", "report")]
        for schedule in ("prices", "crypto", "health", "late-prices", *own):
            run = (await system.get(f"/api/schedules/{schedule}"))["last_run"]
            assert run["status"] == "succeeded", await system.steps(run)

        holdings = (await system.get(f"{path}/holdings"))["items"]
        assert {holding["price_date"] for holding in holdings} == {str(TODAY)}
        assert not any(holding["flags"] for holding in holdings)
        bought = {row[3]: row[5] for line in sample.trades(TODAY).split() if (row := line.split(","))}
        for share in (market.SPLITS[2], market.BONUSES[1]):
            (held,) = (holding for holding in holdings if holding["isin"] == share.isin_on(TODAY))
            assert Decimal(held["value"]) == 2 * int(bought[share.symbol]) * market.close(share, TODAY)

        past = (await system.get(f"{path}/snapshots", limit=1000))["items"]
        assert [point["date"] for point in past] == [str(TODAY - timedelta(n)) for n in range(364, -1, -1)]
        verdicts = {story["verdict"] for story in (await system.get(f"{path}/news"))["items"]}
        assert {"signal", "humbug", "routine"} <= verdicts
        assert None not in verdicts
        assert {note["page"] for note in (await system.get(f"{path}/notes"))["items"]} == {
            "today",
            "portfolio",
        }
        assert all(source["ok"] for source in (await system.get("/api/health"))["items"])
        assert [mail["to"] for mail in demo.inbox.mails.values()] == [sample.REPORT_TO]
        assert len(demo.simulator.alerts) == 1

        async def everything():
            lists = ("/api/portfolios", "/api/runs", f"{path}/trades", f"{path}/balances")
            return [await system.get(listed, limit=1000) for listed in lists]

        before = await everything()
        demo.simulator.today += timedelta(1)
        await demo.seed(system.url, TOKEN)
        assert await everything() == before
