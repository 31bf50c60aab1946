import json
import os

from playwright.async_api import async_playwright, expect

from ebenezer.local import programs
from ebenezer.runtime.jobs import job

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


async def test_the_brokers_console_shows_a_runs_messages_in_order_with_their_causes(system, servers, vhost):
    @job("greet")
    async def greet(_):
        return "Good morning"

    await system.start("coordinator", greet)
    await system.call("PUT", "/api/chains/morning", json={"steps": [{"job": "greet"}]})
    run = await system.run("chain:morning")

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=programs.chromium(), args=QUIET)
        page = await browser.new_page(viewport={"width": 2100, "height": 1350})
        page.set_default_timeout(60_000)
        await page.goto(f"{servers.rabbit.console_url}/#/queues/{vhost}/ebenezer.trace")
        await page.fill("[name=username]", servers.rabbit.user)
        await page.fill("[name=password]", servers.rabbit.password)
        await page.click("[value=Login]")
        await page.get_by_role("heading", name="Get messages").click()
        await page.fill("[name=count]", "100")
        await page.click("[value='Get Message(s)']")
        payloads = page.locator("pre.msg-payload")
        await expect(payloads.last).to_contain_text("run.finished", timeout=60_000)
        messages = [json.loads(text) for text in await payloads.all_inner_texts()]
        if path := os.environ.get("CONSOLE_SCREENSHOT"):
            await payloads.last.evaluate("last => last.scrollIntoView({block: 'end'})")
            await page.screenshot(path=path)
        await browser.close()

    command, result, end = messages[-3:]
    assert [one["type"] for one in (command, result, end)] == ["step.run", "step.completed", "run.finished"]
    assert command["steps"][0]["run"] == result["steps"][0]["run"] == end["runs"][0]["run"] == run["id"]
    assert (result["causation_id"], end["causation_id"]) == (command["message_id"], result["message_id"])
    assert command["correlation_id"] == end["correlation_id"]
