from datetime import date

from playwright.async_api import expect

from ebenezer.demo import market
from ebenezer.demo.simulator import Simulator
from tests.harness import TOKEN, until
from tests.pages.people import add_member
from tests.puppets import Puppets

TODAY = date(2026, 8, 18)


def a_file(*rows):
    text = "\n".join(("date,kind,isin,symbol,side,quantity,price", *rows))
    return {"name": "trades.csv", "mimeType": "text/csv", "buffer": text.encode()}


async def press(scope, name):
    button = scope.get_by_role("button", name=name, exact=True)
    await button.wait_for()
    await button.page.wait_for_load_state()  # A button does nothing until the scripts have arrived.
    await button.click()


async def follow(scope, name):
    await scope.get_by_role("link", name=name, exact=True).click()


async def save(page, button, said):
    await press(page, button)
    await expect(page.locator("#toast")).to_have_text(said)


async def test_from_sign_in_through_import_and_a_stopped_run_to_the_chart_and_the_report(system, page):
    share, puppets = market.SHARES[0], Puppets()
    await system.set_time(f"{TODAY}T20:00+05:30")
    with Simulator(today=TODAY) as sources:
        await system.start(
            "coordinator", "prices", *puppets.jobs("notes"), sources_url=sources.url, backfill_days=4
        )

        await page.goto("/")
        await page.get_by_label("Token").fill(TOKEN)
        await page.keyboard.press("Enter")
        await press(page, "Create portfolio")

        await page.wait_for_url("**/holdings")
        await page.get_by_label("Choose a file").set_input_files(
            a_file(f"2026-08-03,share,{share.isin},,buy,ten,100")
        )
        await expect(page.locator("#import")).to_contain_text('"ten"')
        await page.get_by_label("Choose a file").set_input_files(
            a_file(f"03/08/2026,share,{share.isin},,buy,1000,100")
        )
        await page.locator("[name=date_order]").first.check()
        await press(page, "Continue")
        await expect(page.locator("#import")).to_contain_text(
            "This adds 1 trade. The file runs from 3 Aug 2026"
        )
        assert (await system.get("/api/portfolios/1/trades"))["items"] == []
        await press(page, "Import 1 trade")
        await expect(page.locator("#holdings")).to_contain_text("18 Aug 2026")  # Its price, with no reload.
        await system.quiet()

        notes = puppets.hold("notes", 1)
        await follow(page, "Admin")
        prices = page.locator("[data-schedule=prices]")
        await expect(prices).to_contain_text("tomorrow 18:45")
        await page.evaluate("window.neverReloaded = true")
        await press(prices, "Run now")
        await expect(prices).to_contain_text("Net worth snapshot: Succeeded")
        await expect(prices).to_contain_text("Ebenezer's notes: Running")
        await expect(prices.get_by_role("button", name="Stop")).to_be_focused()
        await page.keyboard.press("Enter")
        await expect(prices).to_contain_text("Stopped by hand")
        await until(lambda: puppets.cancelled == [("notes", 1)])
        notes.set()
        await press(prices, "Resume")
        await expect(prices).to_contain_text("Succeeded today")
        await press(prices, "Run only Net worth snapshot")
        await expect(prices).to_contain_text("Last run, of one step")
        assert await page.evaluate("window.neverReloaded")
        assert [run["trigger"] for run in await system.runs("prices")] == ["manual", "resume", "step"]

    await follow(page, "Today")
    worth = await page.locator(".figure").inner_text()
    assert int(worth.lstrip("₹").replace(",", "")) == 1000 * market.close(share, TODAY)
    await expect(page.locator(".chart path.worth")).to_be_visible()
    await expect(page.locator(".chart figcaption")).to_contain_text(
        f"18 Aug 2026 Net worth {worth} Same money in"
    )
    await page.locator(".chart > svg").press("ArrowLeft")
    await expect(page.locator(".chart figcaption")).to_contain_text("17 Aug 2026")

    await follow(page, "Settings")
    await follow(page, "Preview the report")
    await expect(page.frame_locator("iframe").locator("body")).to_contain_text(worth)

    await page.set_viewport_size({"width": 340, "height": 700})
    for path in ("/portfolios/1", "/portfolios/1/holdings", "/portfolios/1/settings", "/admin", "/runs/2"):
        await page.goto(path)
        assert await page.evaluate("document.documentElement.scrollWidth") == 340, path

    await page.goto("/portfolios/1/holdings")
    await save(page, "Undo", "The import is undone.")
    await expect(page.locator("#holdings")).to_have_count(0)
    await press(page, "Sign out")
    await page.wait_for_url("**/sign-in")


async def test_a_members_entries_and_settings_reach_the_api(system, page):
    await system.start("coordinator", *Puppets().jobs())
    api = f"/api/portfolios/{await system.portfolio()}"
    await page.goto((await add_member(system, 1))["link"])
    await follow(page, "Add your trades")
    form = page.locator("details[open]")

    await page.get_by_text("A balance:").click()
    await form.get_by_label("Account").fill("Car loan")
    await form.get_by_label("Amount").fill("12,5")
    await press(form, "Set balance")
    await expect(form.locator("output")).to_contain_text("'12,5' is not allowed")
    await form.get_by_label("Amount").fill("-₹2,72,000.50")
    await save(page, "Set balance", "The balance is saved.")
    await page.get_by_text("Gold or silver").click()
    await form.get_by_label("Metal").select_option("silver")
    await form.get_by_label("Grams").fill("500")
    await form.get_by_label("Whole amount").fill("60,000")
    await save(page, "Add metal", "The purchase or sale is saved.")
    await page.get_by_text("A trade", exact=True).click()
    for label, value in (("Ticker", "INFY"), ("Quantity", "10"), ("Price of one", "1500")):
        await form.get_by_label(label).fill(value)
    await save(page, "Add trade", "The trade is saved.")
    await expect(page.locator("#kinds")).to_contain_text("-₹1,97,001")
    assert (await system.get(f"{api}/summary"))["net_worth"] == "-197000.50"

    await follow(page, "Settings")
    before = await system.get(f"{api}/settings")
    await page.locator("[name='news.times']").fill("6:15, 21:00")
    await page.get_by_label("Judge each story").uncheck()
    await save(page, "Save news settings", "The news settings are saved.")
    await page.get_by_label("Email a report").check()
    await page.get_by_label("Sun").uncheck()
    await save(page, "Save report settings", "The report settings are saved.")
    await expect(page.locator("[data-schedule='report:1']")).to_contain_text("Mon to Sat at 08:00")
    news = before["news"] | {"times": ["06:15", "21:00"], "judge": False}
    assert (await system.get(f"{api}/settings"))["news"] == news


async def test_the_owners_chains_rows_times_and_members_reach_the_api(system, page):
    await system.start("coordinator", *Puppets().jobs("test-mail"))
    await system.portfolio("Amma")
    await system.db.execute(
        "INSERT INTO scheduleControl (graphName, currentState, daysToAddOn) "
        "VALUES ('a/b?', 'failed - incorrect graph name', 1)"
    )
    await page.goto(f"/sign-in?token={TOKEN}&next=/admin")
    await save(page, "Reset", "The row is set to notRunning.")
    await expect(page.locator("#control")).to_contain_text("notRunning")

    await page.get_by_label("Name of a new chain").fill("ping")
    await press(page, "New chain")
    await page.wait_for_url("**/admin/chain?name=ping")
    await press(page, "Add a step")
    step = page.locator("[data-item]").last
    await step.get_by_label("Job").select_option("http")
    await step.get_by_label("URL", exact=True).fill("http://127.0.0.1:9/hook")
    await step.get_by_label("Headers").fill("X-From: a: b")
    await step.locator("[name=_body]").select_option("json")
    await step.locator("[data-as=json]").fill('{"say": "<hi> & \'bye\'"}')
    await press(step, "Move up")
    await page.get_by_label("It runs").select_option("cron")
    await page.locator("[name=cron]").fill("0 9 * * mon")
    await press(page, "Save chain")
    await expect(page.locator("main")).to_contain_text("Coming up")
    call = {"url": "http://127.0.0.1:9/hook", "method": "GET", "timeout_seconds": 30}
    call |= {"headers": {"X-From": "a: b"}, "body": {"say": "<hi> & 'bye'"}}
    chain = await system.get("/api/chains/ping")
    assert chain["steps"] == [{"job": "http", "with": call}, {"job": "prices", "with": {}}]
    assert (chain["cron"], chain["times"]) == ("0 9 * * mon", None)
    await follow(page, "Edit")
    await page.wait_for_url("**/admin/chain?name=ping")
    await press(page, "Save chain")
    await expect(page.locator("main")).to_contain_text("Coming up")
    assert await system.get("/api/chains/ping") == chain

    await follow(page, "Prices and data")
    await page.get_by_label("Fetch prices at").fill("19:10")
    await page.get_by_label("Fetch late prices at").fill("")
    await save(page, "Save times", "The times are saved.")
    await expect(page.locator("[data-schedule=crypto]")).to_contain_text("Sat, Sun at 19:10")
    await expect(page.locator("[data-schedule=late-prices]")).to_contain_text("Off")

    await page.goto("/admin/connections")
    await press(page, "Test mail")
    await expect(page.locator("#mail")).to_contain_text("Test succeeded")

    await page.goto("/admin/people")
    await page.get_by_label("Name").fill("Meera")
    await page.get_by_label("Amma").check()
    await press(page, "Add member")
    await expect(page.get_by_label("Sign-in link")).to_be_focused()
    await page.goto(await page.get_by_label("Sign-in link").input_value())
    await expect(page.locator("footer")).to_contain_text("Signed in as Meera")
    await expect(page.locator(".top")).to_have_text("Ebenezer Today Portfolio News Settings Amma")


async def test_an_unknown_instrument_is_matched_to_one_of_those_offered(system, page, db):
    share = market.SHARES[0]
    await system.start("coordinator", *Puppets().jobs())
    trades = f"/api/portfolios/{await system.portfolio()}/trades"
    trade = {
        "date": "2026-08-03",
        "kind": "share",
        "symbol": "ACME",
        "side": "buy",
        "quantity": 1,
        "price": 9,
    }
    await system.call("POST", trades, 201, json=trade)
    await db.execute(
        "INSERT INTO listings VALUES ($1, 'companies', 'ACMEW', NULL, 'Acme Widgets Limited', $2)",
        share.isin,
        TODAY,
    )
    await page.goto(f"/sign-in?token={TOKEN}&next=/portfolios/1/holdings")
    await expect(page.locator("#unmatched")).to_contain_text(f"Acme Widgets Limited ({share.isin})")
    await save(page, "This one", "Matched.")
    assert [one["instrument"] for one in (await system.get(trades))["items"]] == [share.isin]
