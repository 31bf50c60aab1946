"""The jobs on the exchanges' and AMFI's real files."""

import csv
import gzip
import json
from datetime import datetime
from decimal import Decimal

import pytest

from ebenezer.figures.read import index_names, load_companies, load_latest
from ebenezer.runtime.jobs import Passing, Warned
from tests.money.books import NEW, OLD, buy, day, flags, sell

NSE, NSE_SITE, BSE = "nsearchives.nseindia.com", "www.nseindia.com", "www.bseindia.com"
EVERY_HOST = {
    NSE,
    NSE_SITE,
    BSE,
    "portal.amfiindia.com",
    "ibjarates.com",
    "bullions.co.in",
    "cem.mmtcpamp.com",
}
RELIANCE, ITC, PENNY, FLEXI_CAP = "INE002A01018", "INE154A01025", "INE890C01046", "INF879O01027"


async def prices_of(jobs, portfolio):
    return {h.isin or h.name: (str(h.price), h.price_date) for h in (await jobs.figures(portfolio)).holdings}


async def test_each_kind_of_holding_is_priced_from_its_own_source(jobs):
    named = {FLEXI_CAP: "fund", "INE714B01016": "share", "INF204KB14I2": "fund", "INE000X01019": "share"}
    mixed = await jobs.portfolio(*(buy("08-03", 1, 50, isin, kind) for isin, kind in named.items()))
    vague = await jobs.portfolio(
        buy("08-03", 1, 1, "RELIANCE"),
        buy("08-03", 2, 1, "500325"),
        buy("08-03", 4, 1, RELIANCE),
        buy("2025-01-02", 1, 1, "ZOMATO"),
        buy("08-03", 1, 1, "PARAG PARIKH FLEXI CAP FUND DIRECT GROWTH", "fund"),
    )
    chain = await jobs.portfolio(buy("08-03", 12, 9000, "GOLD", "gold", karat=Decimal(22)))

    outcomes = await jobs.chain()

    assert not any(isinstance(outcome, Warned) for outcome in outcomes), outcomes
    assert await prices_of(jobs, mixed) == {
        FLEXI_CAP: ("90.4982", jobs.today),
        "INE714B01016": ("43.98", jobs.today),
        "INF204KB14I2": ("276.10", jobs.today),
        "INE000X01019": ("None", None),
    }
    assert (await jobs.past(mixed))[jobs.today] == Decimal("460.58")
    assert [(h.isin, h.quantity) for h in (await jobs.figures(vague)).holdings] == [
        (RELIANCE, 7),
        ("INE758T01015", 1),
        (FLEXI_CAP, 1),
    ]
    assert (await load_companies(jobs.db, [vague], jobs.today))[vague][0] == (
        RELIANCE,
        "RELIANCE",
        "Reliance Industries Limited",
        "500325",
    )
    pure = await jobs.db.fetchval("SELECT price FROM closes WHERE instrument = 'GOLD' ORDER BY day DESC")
    assert (await jobs.holding(chain)).value == round(pure * 11, 2)
    assert (await load_latest(jobs.db, [mixed]))[mixed].unpriced == 1
    assert "NIFTY 50" in await index_names(jobs.db)

    await jobs.run("prices")
    assert not jobs.asked("BhavCopy") + jobs.asked("ind_close")
    await jobs.run("benchmark")
    assert not [path for path in jobs.mirror.requests if "20260813" not in path and "13082026" not in path]


async def test_two_classes_of_one_companys_shares_are_not_taken_for_a_split(jobs):
    classes = {"INE224E01028": "GATECH", "INE224E01036": "GATECHDVR"}
    portfolio = await jobs.portfolio(*(buy("08-03", 1, 1, isin) for isin in classes))
    await jobs.run("prices")
    assert {h.isin: h.symbol for h in (await jobs.figures(portfolio)).holdings} == classes


async def test_a_merger_is_flagged_on_a_share_that_no_longer_trades(jobs):
    portfolio = await jobs.portfolio(buy("2024-01-02", 10, 100, "INE000X01019", symbol="SEMAC"))
    await jobs.run("prices")
    assert flags(await jobs.holding(portfolio)) == ["no_price", "action"]


async def test_a_split_doubles_the_shares_under_the_new_isin_with_no_false_loss(jobs):
    books = [await jobs.portfolio(buy("08-03", 10, 1500, name)) for name in (OLD, NEW, "KIRLPNU")]
    await jobs.chain()
    for portfolio in books:
        figures = await jobs.figures(portfolio)
        [holding] = figures.holdings
        assert (holding.isin, holding.quantity, holding.cost, flags(holding)) == (NEW, 20, 15000, [])
        assert (figures.change.day, figures.change.amount) == (jobs.today, Decimal("-139.00"))
        assert list((await jobs.past(portfolio)).values()) == [15247, 15247, 15247, 15343, 15204]


async def test_a_split_is_not_guessed_while_the_list_of_actions_is_down(jobs):
    portfolio = await jobs.portfolio(buy("08-03", 10, 1500))
    jobs.mirror.down = {NSE_SITE}
    warned, *_ = await jobs.chain()
    assert "NSE corporate actions" in warned.message
    holding = await jobs.holding(portfolio)
    assert (holding.quantity, holding.price_date, holding.value) == (10, day("08-17"), 15343)
    assert "unconfirmed" in flags(holding)
    assert (await jobs.past(portfolio))[jobs.today] == 15343

    jobs.mirror.down = set()
    await jobs.chain()
    assert (await jobs.past(portfolio))[jobs.today] == 15204


async def test_a_bonus_counts_once_whether_or_not_the_file_shows_it(jobs, tmp_path):
    bonus = {"symbol": "RELIANCE", "series": "EQ", "subject": "Bonus 1:1", "exDate": "28-Oct-2024"}
    (tmp_path / "corporate-actions").mkdir()
    (tmp_path / "corporate-actions/nse_bonus.json").write_text(json.dumps([bonus]))
    bought = buy("2024-09-03", 10, 3000, RELIANCE)
    books = [await jobs.portfolio(bought), await jobs.portfolio(bought, buy("2024-10-28", 10, 0, RELIANCE))]
    # Its ISIN changed that day too, and this list does not say why.
    unlisted = await jobs.portfolio(buy("2024-09-03", 1, 6800, "INE089A01023"))
    jobs.move_to(day("2024-10-28"))
    await jobs.chain()
    for portfolio in books:
        assert list((await jobs.past(portfolio)).values()) == [26557, 26557, 26557, 26687]
    assert flags(await jobs.holding(unlisted)) == ["unconfirmed"]
    assert len(set((await jobs.past(unlisted)).values())) == 1


async def test_bse_stands_in_for_a_late_nse_file_only_where_the_two_agree(jobs):
    portfolio = await jobs.portfolio(buy("08-03", 100, 1, ITC), buy("08-03", 100, 1, PENNY))
    jobs.move_to(day("08-17"))
    await jobs.run("prices")
    before = await prices_of(jobs, portfolio)

    jobs.move_to(day("08-18"))
    jobs.mirror.down = {NSE}
    warned, *_ = await jobs.chain()
    assert warned.message.startswith("NSE: answered 503")
    assert await prices_of(jobs, portfolio) == {ITC: ("270.10", jobs.today), PENNY: before[PENNY]}

    jobs.mirror.down = set()
    await jobs.chain()
    assert await prices_of(jobs, portfolio) == {ITC: ("270.00", jobs.today), PENNY: ("0.19", jobs.today)}
    assert (await jobs.past(portfolio))[jobs.today] == 27019


async def test_the_step_fails_when_no_source_answers_even_with_the_files_stored(jobs):
    portfolio = await jobs.portfolio(buy("08-03", 1, 1, ITC))
    await jobs.run("prices")
    jobs.mirror.down = EVERY_HOST
    with pytest.raises(Passing, match=r"No source answered.*AMFI"):
        await jobs.run("prices")
    assert (await jobs.holding(portfolio)).price == 270


async def test_an_error_page_or_a_cut_file_is_named_and_asked_for_again(jobs, shared, tmp_path):
    portfolio = await jobs.portfolio(buy("08-03", 1, 1, FLEXI_CAP, "fund"))
    jobs.move_to(day("08-17"))
    await jobs.run("prices")
    before = await prices_of(jobs, portfolio)
    name = "BhavCopy_BSE_CM_0_0_0_20260818_F_0000.CSV"
    whole = gzip.decompress((shared / f"sources/bse/{name}.gz").read_bytes())
    (tmp_path / name).write_bytes(b"".join(whole.splitlines(keepends=True)[:1500]))
    jobs.mirror.latest_navs = lambda: jobs.mirror.file("amfi/2025-09-16/NAVAll.txt", "text/html")

    jobs.move_to(day("08-18"))
    message = (await jobs.run("prices")).message
    assert "AMFI: " in message
    assert "BSE: the file for 18 Aug 2026 looks cut" in message
    assert await prices_of(jobs, portfolio) == before

    (tmp_path / name).unlink()
    assert "BSE of 18 Aug 2026" in (await jobs.run("prices")).message


async def test_a_nav_dated_ahead_waits_for_its_day(jobs):
    liquid = await jobs.portfolio(buy("08-03", 1, 1, "INF761K01785", "fund"))
    jobs.move_to(day("08-20"))
    await jobs.run("prices")
    jobs.move_to(day("08-21"))
    await jobs.run("prices")
    assert (await jobs.holding(liquid)).price_date <= day("08-21")
    jobs.move_to(day("08-23"))
    assert (await jobs.holding(liquid)).price_date == day("08-23")


async def test_a_weekend_session_and_a_block_deal_are_read_as_the_market_closed(jobs):
    portfolio = await jobs.portfolio(buy("2025-01-02", 1, 1, "INE367G01038"))
    jobs.move_to(day("2025-02-02"))
    await jobs.run("prices")
    assert (await jobs.holding(portfolio)).price_date == day("2025-02-01")
    jobs.move_to(day("2025-06-27"))
    await jobs.run("prices")
    assert (await jobs.holding(portfolio)).price == Decimal("136.83")


def rate_by_bisection(flows):
    low, high = -0.99, 10.0
    for _ in range(80):
        rate = (low + high) / 2
        present = sum(float(amount) / (1 + rate) ** ((on - flows[0][0]).days / 365) for on, amount in flows)
        low, high = (rate, high) if present > 0 else (low, rate)
    return pytest.approx(rate * 100, abs=0.006)


async def test_xirr_and_the_index_match_a_separate_sum_on_the_real_nifty_50(jobs, shared):
    [path] = shared.glob("sources/indices/NIFTY_50_Historical_*.csv")
    nifty = {
        datetime.strptime(row["DATE"].strip(), "%d-%b-%Y").date(): Decimal(row["CLOSE"])  # noqa: DTZ007
        for row in csv.DictReader(path.read_text("utf-8-sig").splitlines())
    }
    trades = [buy("2021-03-23", 40, 440, "INE467B01029"), buy("2023-07-03", 5, 3300, "INE467B01029")]
    trades.append(sell("2024-06-04", 3, 3700, "INE467B01029"))
    portfolio = await jobs.portfolio(*trades)
    # The recorded index history ends in May 2026.
    in_the_gap = await jobs.portfolio(*trades, buy("07-01", 1, 2300, "INE467B01029"))
    await jobs.chain()

    flows = [(t.day, t.amount if t.side == "sell" else -t.amount) for t in trades]
    today = await jobs.db.fetchval("SELECT level FROM index_levels WHERE name = 'NIFTY 50' ORDER BY day DESC")
    in_index = round(sum(-amount / nifty[on] for on, amount in flows) * today, 2)
    figures = await jobs.figures(portfolio)
    assert figures.value == 42 * 2280
    assert float(figures.xirr) == rate_by_bisection([*flows, (jobs.today, figures.value)])
    assert (figures.index.value, figures.index.ahead) == (in_index, figures.value - in_index)
    assert float(figures.index.xirr) == rate_by_bisection([*flows, (jobs.today, in_index)])
    assert (await jobs.figures(in_the_gap)).index is None
