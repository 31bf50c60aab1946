"""Filling in the past, on the simulated sources."""

import asyncio
from collections import Counter
from datetime import timedelta

import pytest

from ebenezer.demo import market
from ebenezer.demo.simulator import Simulator
from ebenezer.figures.read import load_past
from ebenezer.runtime.jobs import Skipped, Warned
from ebenezer.sources import amfi
from ebenezer.sources.errors import Unavailable
from services.prices import files, tracking
from services.prices.days import Fetched, backwards, missing_navs, never_coming
from tests.money.books import buy, day, flags
from tests.money.jobs import Jobs, LoneStep

NSE = "nsearchives.nseindia.com"
SHARE, OTHER = market.SHARES[20], market.SHARES[21]


@pytest.fixture
def jobs(db):
    with Simulator(day("03-02")) as simulator:
        yield Jobs(db, simulator, day("03-02"), backfill_days=4)


def closes_of(share, first, last):
    """The last close by each calendar day."""
    return {
        on: market.close(share, market.trading_days(on - timedelta(days=7), on)[-1])
        for on in backwards(last, first)
    }


async def test_downtime_is_filled_once_and_dropped_closes_come_back_for_a_later_import(jobs):
    portfolio = await jobs.portfolio(buy("01-05", 1, 100, SHARE.isin))
    await jobs.chain()
    start, back = min(await jobs.past(portfolio)), jobs.today + timedelta(days=45)

    jobs.move_to(back)
    asked = Counter()
    for job in ("prices", "benchmark", "benchmark", "snapshot"):
        await jobs.run(job)
        asked.update(path.split("_")[-3] for path in jobs.asked("BhavCopy_NSE"))
    missed = market.trading_days(day("03-03"), back)
    assert [asked[f"{on:%Y%m%d}"] for on in missed] == [1] * len(missed)
    assert asked["20260307"] == 1  # A Saturday, remembered.
    assert await jobs.past(portfolio) == closes_of(SHARE, start, back)
    assert all(point.in_index for point in await load_past(jobs.db, portfolio, back))

    jobs.move_to(day("04-29"))
    await jobs.run("prices")
    oldest = "SELECT min(day) FROM closes WHERE instrument = $1"
    assert await jobs.db.fetchval(oldest, SHARE.isin) == start
    assert await jobs.db.fetchval(oldest, OTHER.isin) == day("03-02")

    newcomer = await jobs.portfolio(buy("01-05", 1, 100, OTHER.isin))
    await jobs.chain()
    assert await jobs.past(newcomer) == closes_of(OTHER, start, jobs.today)


async def test_an_import_while_old_navs_are_fetched_still_gets_its_history(jobs, monkeypatch):
    jobs = Jobs(jobs.db, jobs.mirror, jobs.today, backfill_days=63)
    monkeypatch.setattr(files, "DAILY", ())
    first, second = market.FUNDS[3:5]
    await jobs.portfolio(buy("2025-12-01", 1, 100, first.isin, "fund"))
    fetch, oldest = amfi.history, jobs.today - timedelta(days=63)

    async def with_an_import(web, start, *rest):
        if start == oldest:
            monkeypatch.setattr(amfi, "history", fetch)
            await jobs.portfolio(buy("2025-12-01", 1, 100, second.isin, "fund"))
            step = LoneStep(jobs.workshop, jobs.claim())
            await tracking.track(step, await tracking.named_in_books(step))
        return await fetch(web, start, *rest)

    monkeypatch.setattr(amfi, "history", with_an_import)
    await jobs.run("benchmark")
    assert await jobs.db.fetchval("SELECT count(*) FROM tracked") == 2
    await jobs.run("benchmark")
    assert await jobs.db.fetchval("SELECT min(day) FROM closes WHERE instrument = $1", second.isin) == oldest


async def test_two_jobs_may_load_the_same_files_at_once(jobs):
    portfolio = await jobs.portfolio(buy("01-05", 1, 100, SHARE.isin))
    await asyncio.gather(jobs.run("prices"), jobs.run("benchmark"))
    await jobs.run("snapshot")
    assert await jobs.past(portfolio) == closes_of(SHARE, day("02-26"), jobs.today)


async def test_only_the_days_that_changed_are_written_again(jobs):
    portfolio = await jobs.portfolio(buy("02-27", 1, 100, SHARE.isin))
    await jobs.chain()

    async def rewritten(*names):
        query = "SELECT day, xmin::text FROM snapshots"
        before = set(map(tuple, await jobs.db.fetch(query)))
        for name in names:
            await jobs.run(name)
        return sorted(on for on, _ in set(map(tuple, await jobs.db.fetch(query))) - before)

    assert await rewritten("prices", "benchmark", "snapshot") == []
    jobs.move_to(day("03-03"))
    assert await rewritten("prices", "benchmark", "snapshot") == [day("03-03")]

    await jobs.add(portfolio, buy("01-05", 1, 100, SHARE.isin))
    await jobs.run("snapshot")
    closes = closes_of(SHARE, day("02-26"), jobs.today)
    assert await jobs.past(portfolio) == {on: p * (1 + (on >= day("02-27"))) for on, p in closes.items()}

    await jobs.db.execute("DELETE FROM portfolios")
    assert await jobs.db.fetchval("SELECT count(*) FROM snapshots") == 0


async def test_a_refusing_source_is_no_holiday_and_its_days_are_corrected_later(jobs):
    fund = market.FUNDS[3]
    portfolio = await jobs.portfolio(
        buy("01-05", 1, 100, SHARE.isin), buy("01-05", 1, 100, fund.isin, "fund")
    )
    await jobs.chain()
    jobs.move_to(day("03-13"))
    jobs.mirror.down = {NSE, "www.bseindia.com", "portal.amfiindia.com"}
    assert [type(outcome) for outcome in await jobs.chain()] == [Warned, Warned, type(None)]
    past = await jobs.past(portfolio)
    assert past[day("03-13")] == past[day("03-02")]
    assert all("old_price" in flags(holding) for holding in (await jobs.figures(portfolio)).holdings)

    jobs.mirror.down = set()
    await jobs.chain()
    past = await jobs.past(portfolio)
    for on in market.trading_days(day("03-03"), day("03-13")):
        assert abs(past[on] - market.close(SHARE, on) - market.nav(fund, on)) < 0.01


async def test_every_job_succeeds_with_nothing_in_the_books(jobs):
    empty = await jobs.portfolio()
    assert not any(isinstance(outcome, Warned) for outcome in await jobs.chain())
    assert isinstance(await jobs.run("coins"), Skipped)
    assert await jobs.past(empty) == {jobs.today: 0}


async def test_coins_are_looked_up_once_and_priced_in_one_request(jobs):
    first, second = market.COINS[:2]
    portfolio = await jobs.portfolio(
        buy("01-05", 1, 100, first.symbol.upper(), "coin"),
        buy("01-05", 1, 100, "ANYTHING", "coin", coin_id=second.id),
        buy("01-05", 1, 100, "NOSUCHCOIN", "coin"),
    )
    assert "no price for 1 of the coins" in (await jobs.run("coins")).message
    await jobs.run("coins")
    assert len(jobs.mirror.requests) == 1
    assert {h.symbol: h.price for h in (await jobs.figures(portfolio)).holdings} == {
        first.symbol.upper(): market.coin_price(first, jobs.today),
        "ANYTHING": market.coin_price(second, jobs.today),
        "NOSUCHCOIN": None,
    }

    await jobs.chain()
    assert {point.unpriced for point in await load_past(jobs.db, portfolio, jobs.today)} == {1}
    await jobs.run("benchmark")
    assert not jobs.asked("coingecko")

    jobs.mirror.down = {"api.coingecko.com"}
    with pytest.raises(Unavailable, match="CoinGecko"):
        await jobs.run("coins")


@pytest.mark.parametrize(
    ("absent", "nse_files", "bse_files", "today", "settled"),
    [
        ("08-15", ["08-17"], [], "08-17", True),
        ("08-15", ["08-14"], [], "08-31", False),
        ("08-18", ["08-19"], [], "08-21", False),
        ("08-18", ["08-19"], [], "08-22", True),
        ("08-18", ["08-19"], ["08-18"], "09-18", False),
        ("08-18", ["08-19"], ["08-18"], "09-19", True),
    ],
    ids=["weekend", "no later file", "may be late", "holiday", "BSE traded", "given up"],
)
def test_a_late_file_is_not_taken_for_a_holiday(absent, nse_files, bse_files, today, settled):
    stored = Fetched(3000, day(today), complete=True)
    record = {"nse": {day(on): stored for on in nse_files}, "bse": {day(on): stored for on in bse_files}}
    assert bool(never_coming("nse", [day(absent)], record, day(today))) == settled


def test_recent_navs_are_read_again_once_a_day_for_the_funds_that_report_late():
    fetched = {on: Fetched(9000, day("08-18"), complete=True) for on in backwards(day("08-18"), day("08-15"))}
    assert missing_navs(fetched, day("08-15"), day("08-18")) == []
    assert missing_navs(fetched, day("08-15"), day("08-19")) == [day("08-19"), day("08-18"), day("08-17")]
