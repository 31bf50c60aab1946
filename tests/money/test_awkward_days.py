"""Real files on days when a source is late or wrong, or a share's units change."""

import gzip
import io
import zipfile
from decimal import Decimal

from ebenezer.runtime.jobs import Warned
from tests.money.books import NEW, OLD, buy, day, flags, sell

ITC, BSE_ONLY = "INE154A01025", "INE714B01016"
BSE_FILE = "BhavCopy_BSE_CM_0_0_0_20260818_F_0000.CSV"
NSE_FILE = "BhavCopy_NSE_CM_0_0_0_20260818_F_0000.csv.zip"


async def dated_price(jobs, portfolio):
    holding = await jobs.holding(portfolio)
    return str(holding.price), holding.price_date


async def test_a_ticker_is_priced_while_the_list_of_companies_is_ahead_of_the_closes(jobs):
    jobs.move_to(day("2024-01-04"))
    await jobs.run("prices")
    books = [await jobs.portfolio(buy("2023-12-01", 1, 1, name)) for name in ("NESTLEIND", "INE239A01024")]
    await jobs.chain()
    jobs.move_to(day("2024-01-05"))
    before = [(await jobs.past(portfolio))[day("2024-01-04")] for portfolio in books]
    await jobs.chain()
    assert before == [Decimal("27116.40")] * 2
    assert [(await jobs.figures(portfolio)).net_worth for portfolio in books] == [26664] * 2


async def test_a_split_seen_day_by_day_doubles_only_what_was_bought_before_it(jobs):
    trades = [("08-14", 10, 1520), ("08-17", 1, 1530), ("08-18", 5, 760), ("08-20", 2, 740)]
    books = [
        await jobs.portfolio(*(buy(*trade, name) for trade in trades), sell("08-20", 4, 740, name))
        for name in (OLD, NEW, "KIRLPNU")
    ]
    worth = {"08-14": "15247.00", "08-17": "16877.30", "08-18": "20525.40", "08-20": "18495.00"}
    for on, expected in worth.items():
        jobs.move_to(day(on))
        await jobs.run("prices")
        await jobs.run("snapshot")
        assert [str((await jobs.figures(portfolio)).net_worth) for portfolio in books] == [expected] * 3
    for portfolio in books:
        past = await jobs.past(portfolio)
        assert {on: str(past[day(on)]) for on in worth} == worth


async def test_a_bonus_on_bse_alone_comes_from_its_own_list(jobs):
    # Bonuses of 5:1, 3:1 and 1:2.
    portfolio = await jobs.portfolio(
        *(buy("08-03", 10, 100, isin) for isin in ("INE0OJ401014", "INE04T901017", "INE0MIO01019"))
    )
    jobs.move_to(day("08-20"))
    await jobs.chain()
    assert all("unchecked" in flags(holding) for holding in (await jobs.figures(portfolio)).holdings)

    answer, listed = jobs.mirror.answer, "corporate-actions/bse_corporate_actions.json"
    jobs.mirror.answer = lambda target, body: (
        jobs.mirror.file(listed, "application/json") if "DefaultData" in target else answer(target, body)
    )
    await jobs.run("prices")
    await jobs.run("snapshot")
    assert [(h.quantity, str(h.price), flags(h)) for h in (await jobs.figures(portfolio)).holdings] == [
        (60, "122.40", []),
        (15, "164.05", []),
        (40, "19.50", []),
    ]
    assert (await jobs.past(portfolio))[jobs.today] == Decimal("10584.75")


async def test_the_lists_of_small_companies_and_etfs_are_read_for_those_who_hold_one(jobs):
    jobs.move_to(day("2025-06-27"))
    await jobs.run("prices")
    small = await jobs.db.fetchval("SELECT min(isin) FROM listings WHERE code = 'SME'")
    portfolio = await jobs.portfolio(*(buy("2025-06-20", 1, 1, isin) for isin in (small, "INF204KB14I2")))
    recorded = jobs.mirror.corporate_actions
    split = '[{"symbol": "NIFTYBEES", "exDate": "23-Jun-2025", "subject": "Split From Rs 10 To Re 1"}]'
    jobs.mirror.corporate_actions = lambda query: (
        (200, "application/json", split.encode()) if query["index"] == "mf" else recorded(query)
    )
    await jobs.run("prices")
    assert jobs.asked("index=sme")
    holdings = (await jobs.figures(portfolio)).holdings
    assert {h.isin: (h.quantity, flags(h)) for h in holdings} == {small: (1, []), "INF204KB14I2": (10, [])}


async def test_the_good_file_is_taken_after_bad_ones_the_same_evening(jobs, shared, tmp_path):
    portfolio = await jobs.portfolio(buy("08-03", 1, 1, BSE_ONLY))
    whole = gzip.decompress((shared / f"sources/bse/{BSE_FILE}.gz").read_bytes())
    older = gzip.decompress((shared / f"sources/bse/{BSE_FILE.replace('0818', '0817')}.gz").read_bytes())
    cut = b"".join(whole.splitlines(keepends=True)[:3])

    # With no other file to measure it by, the first looks whole.
    (tmp_path / BSE_FILE).write_bytes(cut)
    await jobs.chain()
    before = await dated_price(jobs, portfolio)
    assert before[1] == day("08-17")
    for bad in (cut, cut, whole[:5000], b"", older, b"<html>Error</html>"):
        (tmp_path / BSE_FILE).write_bytes(bad)
        jobs.mirror.down = {"portal.amfiindia.com"}  # Only to save time.
        assert "BSE: " in (await jobs.run("prices")).message, bad[:80]
        assert await dated_price(jobs, portfolio) == before

    (tmp_path / BSE_FILE).unlink()
    await jobs.run("prices")
    await jobs.run("snapshot")
    assert (await jobs.past(portfolio))[jobs.today] == Decimal("43.98")


async def test_a_page_from_bse_on_a_trading_day_is_named_and_a_zero_is_no_price(jobs, shared, tmp_path):
    portfolio = await jobs.portfolio(buy("08-03", 1, 1, ITC))
    jobs.move_to(day("08-17"))
    assert not isinstance(await jobs.run("prices"), Warned)
    before = await dated_price(jobs, portfolio)

    with zipfile.ZipFile(shared / f"sources/nse/rebuilt/{NSE_FILE}") as packed:
        text = packed.read(packed.namelist()[0]).replace(b",270.00,", b",0.00,")
    with zipfile.ZipFile(zeroed := io.BytesIO(), "w") as packed:
        packed.writestr("closes.csv", text)
    (tmp_path / NSE_FILE).write_bytes(zeroed.getvalue())
    (tmp_path / BSE_FILE).write_bytes(b"<html>Error</html>")
    jobs.move_to(day("08-18"))
    assert (await jobs.run("prices")).message.startswith("BSE: no file for 18 Aug 2026")
    assert await dated_price(jobs, portfolio) == before


async def test_golds_first_rate_and_a_retail_price_are_no_gain(jobs):
    portfolio = await jobs.portfolio(buy("2020-01-02", 12, 4000, "GOLD", "gold", karat=Decimal(22)))
    jobs.mirror.down = {"ibjarates.com", "bullions.co.in", "cem.mmtcpamp.com"}
    await jobs.chain()
    assert set((await jobs.past(portfolio)).values()) == {48000}

    jobs.mirror.down = {"ibjarates.com"}
    assert "gold is from Bullions India, as IBJA gave no rate" in (await jobs.run("prices")).message
    await jobs.run("snapshot")
    assert set((await jobs.past(portfolio)).values()) == {11 * 13845}
    assert (await jobs.figures(portfolio)).change is None

    jobs.mirror.down.add("bullions.co.in")
    jobs.move_to(day("08-19"))
    assert "no gold rate" in (await jobs.run("prices")).message
    assert (await jobs.figures(portfolio)).net_worth == 11 * 13845
