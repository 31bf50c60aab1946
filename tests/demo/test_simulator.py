"""The real clients, against the simulator."""

from datetime import UTC, date, datetime, timedelta
from email.message import EmailMessage
from urllib.parse import urlsplit

import aiosmtplib
import httpx
import pytest

from ebenezer.demo import market
from ebenezer.demo.inbox import Inbox
from ebenezer.demo.simulator import Simulator
from ebenezer.runtime.settings import Settings
from ebenezer.sources import actions, amfi, bse, coingecko, indices, metals, nse, ntfy, probes
from ebenezer.sources.errors import NoFile, SourceError, Unavailable
from ebenezer.sources.fetcher import Fetcher

TODAY = date(2026, 8, 18)
NOW = datetime(2026, 8, 18, 3, 30, tzinfo=UTC)


@pytest.fixture
def simulator():
    with Simulator(TODAY) as running:
        yield running


@pytest.fixture
async def web(simulator):
    async with Fetcher(simulator.url) as fetcher:
        yield fetcher


async def failing(simulator, web, now):
    failed = set()
    checks = probes.all_of(Settings(_env_file=None, ai_url=simulator.ai_url, ai_model="simulated"))
    assert len(checks) == 9
    for source, probe in checks.items():
        try:
            assert await probe(web, now)
        except SourceError as fault:
            assert fault.source == source
            failed.add(source)
    return failed


async def test_every_probe_passes_on_a_weekday_and_a_sunday(simulator, web):
    assert await failing(simulator, web, NOW) == set()
    simulator.today = lambda: TODAY - timedelta(2)
    assert await failing(simulator, web, NOW - timedelta(2)) == set()


async def test_files_that_have_stopped_coming_fail_their_probes(simulator, web):
    assert await failing(simulator, web, NOW + timedelta(6)) == {"NSE", "BSE", "NSE indices", "AMFI"}


async def test_a_host_can_be_made_to_fail_and_requests_are_logged(simulator, web):
    simulator.down.add("portal.amfiindia.com")
    with pytest.raises(Unavailable):
        await amfi.latest(web)
    assert simulator.requests == ["/portal.amfiindia.com/spages/NAVAll.txt"] * 3


@pytest.mark.parametrize("day", [date(2026, 8, 16), date(2026, 8, 19)])
async def test_weekends_and_days_to_come_have_no_file(web, day):
    for source in (nse, bse, indices):
        with pytest.raises(NoFile):
            await source.closes(web, day)


async def test_days_before_2024_come_by_the_older_route(simulator, web):
    day = date(2023, 12, 29)
    quotes = await nse.closes(web, day)
    assert simulator.requests[0].endswith("/historical/EQUITIES/2023/DEC/cm29DEC2023bhav.csv.zip")
    assert (quotes[0].isin, quotes[0].close) == (market.SHARES[0].isin, market.close(market.SHARES[0], day))


async def test_a_year_holds_a_split_with_a_new_isin_and_a_bonus_without(web):
    bonus, split = await actions.between(web, TODAY - timedelta(365), TODAY)
    assert [(action.kind, action.factor) for action in (bonus, split)] == [("bonus", 2), ("split", 2)]
    for action in (bonus, split):
        before, after = [
            {quote.symbol: quote for quote in await nse.closes(web, day)}[action.symbol]
            for day in (action.ex_date - timedelta(3), action.ex_date)
        ]
        assert 1.8 < before.close / after.close < 2.2
        assert (before.isin != after.isin) == (action is split)


async def test_history_agrees_with_each_days_own_answer(simulator, web):
    monday, fund = TODAY - timedelta(1), market.FUNDS[0]
    (nav,) = await amfi.history(web, monday, monday, {fund.isin})
    (level,) = await indices.history(web, "Nifty Bank", monday, monday)
    coin = dict(await coingecko.history(web, "bitcoin", 5))[monday]
    gold = next(rate for rate in await metals.rates(web, TODAY) if rate.day == monday)
    simulator.today = monday
    assert nav in await amfi.latest(web)
    assert level in await indices.closes(web, monday)
    assert coin == (await coingecko.prices(web, ["bitcoin"]))["bitcoin"].price
    assert gold in await metals.rates(web, monday)


def test_no_two_instruments_share_a_name_symbol_or_isin():
    shares = market.COMPANIES + market.ETFS
    assert len({share.symbol for share in shares}) == len(shares)
    for field in ("name", "isin", "code"):
        assert len({getattr(item, field) for item in shares + market.FUNDS}) == len(shares + market.FUNDS)


async def test_the_inbox_shows_mail_and_alerts_inert_and_only_at_its_own_address(simulator, web):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "a@example.com", "b@example.com", "<i>₹1 lakh</i>"
    mail.set_content("In plain words")
    mail.add_alternative("<p>₹1 lakh</p><script>alert(1)</script>", subtype="html")
    async with Inbox(simulator.alerts) as inbox, httpx.AsyncClient(verify=False) as browser:
        await aiosmtplib.send(
            mail, hostname="127.0.0.1", port=urlsplit(inbox.smtp_url).port, local_hostname="test"
        )
        await ntfy.publish(web, simulator.ntfy_url, None, title="<u>Gold ₹</u>", message="Failing")
        listing, html, plain = [await browser.get(inbox.url + page) for page in ("", "1", "1.txt")]
        assert (await browser.get(httpx.URL(inbox.url).join("/1"))).status_code == 404
    assert "&lt;i&gt;₹1 lakh" in listing.text
    assert "&lt;u&gt;Gold ₹" in listing.text
    assert "<p>₹1 lakh</p>" in html.text
    assert html.headers["content-security-policy"].startswith("sandbox; default-src 'none'")
    assert plain.text.strip() == "In plain words"
