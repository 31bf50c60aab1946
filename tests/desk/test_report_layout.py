import shutil
from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest
from playwright.async_api import async_playwright

from ebenezer.desk.health import SourceHealth
from ebenezer.desk.stories import Story
from ebenezer.figures.read import load_figures
from ebenezer.report.load import Report
from ebenezer.report.render import render
from tests.desk.office import NOW, SHARES, TODAY, buy, close_at, list_shares

UNBROKEN = "W" * 100


@pytest.fixture
async def figures(db):
    await list_shares(db, SHARES[:2])
    portfolio = await db.fetchval("INSERT INTO portfolios (name) VALUES ('Mine') RETURNING id")
    await buy(db, [portfolio], SHARES[:1], quantity=9_000_000)
    await buy(db, [portfolio], SHARES[1:2], quantity=1)
    await close_at(db, SHARES[1:2], 111, date(2026, 8, 28))

    async def on(day):
        return (await load_figures(db, [portfolio], day))[portfolio]

    return on


async def test_one_fresh_price_does_not_hide_how_old_the_rest_are(figures):
    mail = render(Report("Mine", await figures(date(2026, 8, 28))))
    assert "These figures are 10 days old" in mail.html
    assert "Prices as of 18 Aug 2026 (10 days old)" in mail.text


async def test_a_loss_in_the_note_keeps_its_sign_and_the_note_stays_text(figures):
    html = render(Report("Mine", await figures(TODAY), "M&M lost <i>-₹4,210. Then +₹5.")).html
    assert 'M&amp;M lost &lt;i&gt;<span style="white-space:nowrap">-₹4,210</span>.' in html
    assert '<span style="white-space:nowrap">+₹5</span>.' in html


async def test_crores_and_long_words_fit_a_phone_and_a_desktop(figures):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    today = await figures(TODAY)
    mover = replace(today.movers[0], name=UNBROKEN, change_percent=Decimal("-99.99"))
    words = dict.fromkeys(("company", "isin", "title", "publisher", "summary", "reason"), UNBROKEN)
    story = Story(id=1, source="google", url="https://a.example", published_at=NOW, verdict="signal", **words)
    source = SourceHealth(
        source="NSE", ok=False, detail=UNBROKEN, checked_at=NOW, failures=1, failing_since=NOW
    )
    mail = render(Report(UNBROKEN, replace(today, movers=(mover,)), UNBROKEN, (story,), (source,)))
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        page = await browser.new_page()
        await page.set_content(mail.html)
        for width in (340, 1200):
            await page.set_viewport_size({"width": width, "height": 800})
            assert await page.evaluate("document.documentElement.scrollWidth") == width
            assert (await page.locator(".worth").bounding_box())["height"] < 60
        await browser.close()
