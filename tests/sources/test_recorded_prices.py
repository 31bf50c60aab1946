"""Every recorded price file is read to the right figures, or refused by name."""

import csv
import json
import re
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from ebenezer.sources import amfi, bse, coingecko, indices, metals, nse
from ebenezer.sources.errors import NoFile, Refused, Unavailable, Unreadable
from tests.sources.stub import answering, recorded, reply

AUGUST_18 = date(2026, 8, 18)


@pytest.fixture(scope="module")
def files(shared):
    return shared / "sources"


def one(files, pattern):
    (path,) = files.glob(pattern)
    return recorded(path)


def nse_day(files, day):
    return {q.isin: q for q in nse.parse_closes(one(files, f"nse/**/*_{day:%Y%m%d}_*"), day)}


def test_every_bhavcopy_agrees_with_a_plain_reading(files):
    paths = list(files.glob("[nb]se/**/BhavCopy*"))
    assert len(paths) >= 24
    for path in paths:
        day = date.fromisoformat(re.search(r"\d{8}", path.name)[0])
        if path.suffix == ".zip":
            quotes, text = nse.parse_closes(recorded(path), day), zipfile.Path(path, path.stem).read_text()
        else:
            quotes, text = bse.parse_closes(recorded(path), day), recorded(path).decode()
        rows = [row for row in csv.DictReader(text.splitlines()) if row["SctySrs"] not in ("BL", "T0")]
        expected = [(row["ISIN"], Decimal(row["ClsPric"])) for row in rows if Decimal(row["ClsPric"])]
        assert [(quote.isin, quote.close) for quote in quotes] == expected, path.name


def test_known_closes(files):
    on_nse = nse_day(files, AUGUST_18)
    on_bse = {q.isin: q for q in bse.parse_closes(one(files, "bse/*20260818*"), AUGUST_18)}
    assert on_nse["INF204KB14I2"].close == Decimal("276.10")
    assert "INE714B01016" not in on_nse
    assert on_bse["INE714B01016"].close == Decimal("43.98")
    assert on_bse["INE002A01018"].code == "500325"
    assert {"RR", "IV", "GB", "SM"} <= {q.series for q in nse_day(files, date(2025, 6, 27)).values()}


def test_a_block_deal_is_not_the_close(files):
    assert nse_day(files, date(2025, 6, 27))["INE367G01038"].close == Decimal("136.83")


async def test_another_days_file_is_refused(files):
    async with answering(reply(one(files, "nse/rebuilt/*20260817*"))) as site:
        with pytest.raises(Unreadable, match="NSE: the file for 18 Aug 2026 is dated '2026-08-17' inside"):
            await nse.closes(site.web, AUGUST_18)


async def test_the_look_alike_file_is_refused(files):
    async with answering(reply(one(files, "nse/sec_bhavdata*"))) as site:
        with pytest.raises(Unreadable, match="BSE: the file has no column 'TradDt'"):
            await bse.closes(site.web, date(2026, 1, 26))


async def test_bses_site_shell_means_no_file(files):
    async with answering(reply(one(files, "bse/written/*"))) as site:
        with pytest.raises(NoFile, match=r"^BSE: "):
            await bse.closes(site.web, AUGUST_18)
    assert site.asked[0].path.endswith(
        "bseindia.com/download/BhavCopy/Equity/BhavCopy_BSE_CM_0_0_0_20260818_F_0000.CSV"
    )
    assert site.asked[0].headers["referer"] == "https://www.bseindia.com/"


def test_the_share_list_and_symbol_changes(files):
    listings = {listing.symbol: listing for listing in nse.parse_listings(one(files, "nse/EQUITY_L.csv"))}
    assert listings["RELIANCE"] == ("RELIANCE", "Reliance Industries Limited", "EQ", "INE002A01018")
    body = one(files, "corporate-actions/symbolchange.csv")
    changes = nse.parse_symbol_changes(body)
    assert len(changes) == 1029
    assert ("IIFLWAM", "360ONE", date(2023, 1, 23)) in changes
    assert (
        nse.parse_symbol_changes(b"SM_NAME,SM_KEY_SYMBOL,SM_NEW_SYMBOL,SM_APPLICABLE_FROM\n" + body)
        == changes
    )


def test_every_nav_file_agrees_with_a_plain_reading(files):
    paths = list(files.glob("amfi/*/NAVAll.txt.gz"))
    assert len(paths) >= 7
    for path in paths:
        body = recorded(path)
        rows = {row[0]: row for line in body.decode().splitlines() if len(row := line.split(";")) > 1}
        navs = amfi.parse_latest(body)
        priced = [row for row in rows.values() if re.fullmatch(r"[\d.]*[1-9][\d.]*", row[-2].strip())]
        isins = {isin for row in priced for isin in re.findall(r"\bIN\w{9}\d\b", " ".join(row[1:3]).upper())}
        assert {nav.isin for nav in navs} == isins, path
        assert all(nav.nav == Decimal(rows[nav.code][-2]) for nav in navs)
        assert all(f"{nav.day:%d-%b-%Y}" == rows[nav.code][-1] for nav in navs)


def test_known_navs(files):
    before = {nav.isin: nav for nav in amfi.parse_latest(one(files, "amfi/2026-08-19/*"))}
    assert (before["INF879O01027"].nav, before["INF879O01027"].day) == (Decimal("90.4982"), AUGUST_18)
    assert before["INF204KB1XN0"].nav == Decimal("13.5859")  # The later of its two rows.
    now = {nav.isin: nav for nav in amfi.parse_latest(one(files, "amfi/2026-08-22/*"))}
    assert now["INF209K01YN0"].name == "Aditya Birla Sun Life Banking & PSU Debt Fund - Direct Plan - GROWTH"
    assert now["INF209KA12Z1"].nav == now["INF209KA13Z9"].nav == Decimal("106.8821")
    assert max(nav.day for nav in now.values()) == date(2026, 8, 23)


async def test_amfis_redirect_page_is_refused(files):
    async with answering(reply(one(files, "amfi/2025-09-16/*"))) as site:
        with pytest.raises(Unreadable, match="AMFI: sent a web page"):
            await amfi.latest(site.web)
        with pytest.raises(Unreadable, match="AMFI: sent a web page"):
            await amfi.history(site.web, AUGUST_18, AUGUST_18)


def test_nav_history_in_both_layouts(files):
    day = date(2025, 6, 27)
    old = {nav.isin: nav.nav for nav in amfi.parse_history(one(files, "amfi/history_27*"), day, day)}
    assert (len(old), old["INF209KB1Y49"], old["INF277KA1687"]) == (13, Decimal("21.07"), Decimal("14.9319"))
    new = amfi.parse_history(one(files, "amfi/history_05*"), date(2026, 11, 5), date(2026, 11, 6))
    assert [(nav.day.day, str(nav.nav)) for nav in new] == [(5, "22.77"), (6, "22.83")]
    held = amfi.parse_history(one(files, "amfi/rebuilt/*"), date(2026, 8, 14), AUGUST_18, {"INF879O01027"})
    assert sorted(nav.day.day for nav in held) == [14, 17, 18]
    assert max(held, key=lambda nav: nav.day).nav == Decimal("90.4982")
    with pytest.raises(ValueError, match="only other days"):
        amfi.parse_history(one(files, "amfi/history_27*"), AUGUST_18, AUGUST_18)


async def test_nav_history_is_asked_for_a_week_at_a_time_and_may_be_empty(files):
    async with answering(reply(one(files, "amfi/written/*"))) as site:
        assert await amfi.history(site.web, date(2026, 8, 10), AUGUST_18) == []
    spans = [(asked.query["frmdt"], asked.query["todt"]) for asked in site.asked]
    assert spans == [("10-Aug-2026", "16-Aug-2026"), ("17-Aug-2026", "18-Aug-2026")]


@pytest.mark.parametrize(("day", "healthy"), [(19, True), (23, True), (24, False)])
async def test_a_frozen_nav_file_fails_its_probe(files, day, healthy):
    async with answering(reply(one(files, "amfi/2026-08-19/*"))) as site:
        probe = amfi.probe(site.web, datetime(2026, 8, day, 3, 30, tzinfo=UTC))
        if healthy:
            assert "NAVs" in await probe
        else:
            with pytest.raises(Unreadable, match="AMFI: the file is frozen"):
                await probe


def test_every_daily_index_file_agrees_with_the_long_history(files):
    rows = csv.DictReader(one(files, "indices/NIFTY_50_Historical*").decode("utf-8-sig").splitlines())
    known = {datetime.strptime(row["DATE"], "%d-%b-%Y").date(): Decimal(row["CLOSE"]) for row in rows}  # noqa: DTZ007
    compared = 0
    for path in files.glob("indices/**/ind_close_all_*"):
        day = datetime.strptime(path.stem[-8:], "%d%m%Y").date()  # noqa: DTZ007
        levels = {level.index: level for level in indices.parse_closes(recorded(path), day)}
        assert all(level.close > 0 and level.day == day for level in levels.values())
        assert levels["NIFTY 50"].close == known.get(day, levels["NIFTY 50"].close)
        compared += day in known
        with pytest.raises(ValueError, match="is dated"):
            indices.parse_closes(recorded(path), date(2019, 1, 15))
    assert compared >= 13


async def test_index_history_is_asked_for_a_year_at_a_time(files):
    body = one(files, "indices/rebuilt/niftyindices*")
    async with answering(reply([]), reply(body)) as site:
        levels = await indices.history(site.web, "cnx nifty", date(2024, 1, 1), date(2025, 6, 30))
    assert levels[-1] == ("NIFTY 50", date(2025, 6, 27), Decimal("25637.8"))
    assert [level.day for level in levels] == sorted(level.day for level in levels)
    assert json.loads(site.asked[1].body) == {
        "cinfo": "{'name':'NIFTY 50','startDate':'31-Dec-2024','endDate':'30-Jun-2025',"
        "'indexName':'NIFTY 50'}"
    }
    as_numbers = re.sub(rb'"([\d.]+)"', rb"\1", body)
    assert indices.parse_history(as_numbers, "NIFTY 50", date(2025, 1, 1), date(2025, 6, 30)) == levels


@pytest.mark.parametrize("pattern", ["indices/nse_indicesHistory_row.json", "yahoo/rebuilt/*", "yahoo/resp*"])
async def test_other_sites_index_replies_are_refused(files, pattern):
    async with answering(reply(one(files, pattern))) as site:
        with pytest.raises(Unreadable, match="NSE indices: the reply has an unexpected shape"):
            await indices.history(site.web, "Nifty 50", AUGUST_18, AUGUST_18)


NOVEMBER_12 = date(2026, 11, 12)


def newest(rates):
    return {rate.metal: (rate.source, rate.day.day, rate.per_gram) for rate in rates}


async def test_ibja_gives_today_and_earlier_days_per_gram(files):
    page = one(files, "metals/ibja.html")
    async with answering(reply(page)) as site:
        rates = await metals.rates(site.web, NOVEMBER_12)
    assert len(site.asked) == 1
    assert [str(r.per_gram) for r in rates] == ["14242", "14080.5", "13829.4", "186", "186.495", "181.999"]
    evening = page.replace(b'lblGold999_PM">', b'lblGold999_PM">139000')
    assert newest(metals.parse_ibja(evening, NOVEMBER_12))["gold"] == ("IBJA", 12, 13900)


async def test_ibja_with_no_rate_today_gives_its_last_day_until_that_is_old(files):
    holiday = re.sub(rb'(_AM">)\d+', rb"\1", one(files, "metals/ibja.html"))
    async with answering(reply(holiday), reply(holiday), reply(one(files, "metals/written/bull*"))) as site:
        assert newest(await metals.rates(site.web, NOVEMBER_12))["gold"] == ("IBJA", 11, Decimal("14080.5"))
        assert newest(await metals.rates(site.web, date(2026, 11, 20)))["gold"][0] == "Bullions India"


async def test_the_other_bullion_sources_stand_in(files):
    blocked = reply(status=403)
    async with answering(blocked, reply(one(files, "metals/written/bull*"))) as site:
        assert newest(await metals.rates(site.web, NOVEMBER_12)) == {
            "gold": ("Bullions India", 12, 13845),
            "silver": ("Bullions India", 12, Decimal("182.12")),
        }
    async with answering(blocked, reply(b"<html></html>"), reply(one(files, "metals/written/mmtc*"))) as site:
        assert newest(await metals.rates(site.web, NOVEMBER_12)) == {"gold": ("MMTC-PAMP", 12, 14712.5)}
    assert site.asked[2].headers["referer"] == "https://www.mmtcpamp.com/"
    async with answering(blocked) as site:
        with pytest.raises(Refused, match=r"IBJA: .*Bullions India: .*MMTC-PAMP: "):
            await metals.rates(site.web, NOVEMBER_12)


@pytest.mark.parametrize("last", [{"gold": Decimal(14000)}, {}])
async def test_a_rate_out_of_scale_with_the_last_is_passed_over(files, last):
    per_gram_by_mistake = one(files, "metals/ibja.html").replace(b"138294", b"13829")
    async with answering(reply(per_gram_by_mistake), reply(one(files, "metals/written/bull*"))) as site:
        rates = newest(await metals.rates(site.web, NOVEMBER_12, last))
    assert (rates["gold"][0], rates["silver"][0]) == ("Bullions India", "IBJA")


async def test_coin_prices_are_exact_and_asked_for_fifty_at_a_time(files):
    ids = ["bitcoin", "pepe", "bitcoin"] + [f"unknown-{number}" for number in range(60)]
    async with answering(reply(one(files, "coingecko/written/*"))) as site:
        prices = await coingecko.prices(site.web, ids, "a-key")
    assert {coin: str(found.price) for coin, found in prices.items()} == {
        "bitcoin": "7328023",
        "pepe": "0.00034",
    }
    assert prices["bitcoin"].at == datetime(2026, 8, 18, 11, tzinfo=UTC)
    assert [len(asked.query["ids"].split(",")) for asked in site.asked] == [50, 12]
    assert site.asked[0].headers["x-cg-demo-api-key"] == "a-key"


def test_a_dollar_price_is_never_taken_for_rupees(files):
    assert coingecko.parse_prices(one(files, "coingecko/simple_price_usd.json")) == {}
    assert coingecko.parse_prices(b'{"a": {}, "b": null, "c": {"inr": null}, "d": {"inr": 0}}') == {}


def test_a_ticker_means_its_largest_coin(files):
    assert coingecko.parse_search(one(files, "coingecko/search*"), "btc") == ("bitcoin", "BTC", "Bitcoin")
    assert coingecko.parse_search(one(files, "coingecko/search*"), "nothing") is None
    ranks = {"unranked": None, "small": 900, "large": 12}
    coins = [{"id": id, "symbol": "X", "name": id, "market_cap_rank": rank} for id, rank in ranks.items()]
    assert coingecko.parse_search(json.dumps({"coins": coins}).encode(), "X").id == "large"


def test_coin_history_dates_each_point_the_day_before_and_drops_the_live_one(files):
    closes = coingecko.parse_history(one(files, "coingecko/market_chart*"))
    assert closes[-1] == (date(2021, 5, 14), Decimal("49913.26314398822"))
    assert len(closes) == (closes[-1][0] - closes[0][0]).days + 1


@pytest.mark.parametrize(
    ("name", "status", "fault", "words"),
    [
        ("error_401", 401, Refused, "EBENEZER_COINGECKO_KEY"),
        ("error_401", 200, Refused, "EBENEZER_COINGECKO_KEY"),
        ("error_429", 429, Unavailable, "429"),
        ("error_429", 200, Unavailable, "429"),
        ("coins_markets_usd", 200, Unreadable, "unexpected shape"),
        ("coins_bitcoin_history_30-12-2017", 200, Unreadable, "unexpected shape"),
    ],
)
async def test_coingeckos_errors(files, name, status, fault, words):
    async with answering(reply(one(files, f"coingecko/{name}.json"), status)) as site:
        with pytest.raises(fault, match=f"CoinGecko: .*{words}"):
            await coingecko.prices(site.web, ["bitcoin"])
