import httpx
import pytest
from playwright.async_api import async_playwright, expect

from ebenezer.local import programs


@pytest.fixture
async def visitor(system):
    """A client with no token, which keeps cookies as a browser does."""
    async with httpx.AsyncClient(base_url=system.url, timeout=60, verify=False) as client:
        yield client


@pytest.fixture
async def page(system):
    """A tab of the system's Chromium. Any console error fails the test, a breach of the policy included."""
    try:
        program = programs.chromium()
    except programs.MissingProgram:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=40_000)
    errors = []

    def note(message):
        # The browser logs every refusal from the API too, and some tests ask for one.
        if message.type == "error" and "status of 422" not in message.text:
            errors.append(message.text)

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )
        tab = await browser.new_page(base_url=system.url)
        tab.set_default_timeout(40_000)
        tab.on("console", note)
        tab.on("pageerror", lambda error: errors.append(str(error)))
        tab.on("request", lambda sent: sent.url.startswith(system.url) or errors.append(sent.url))
        tab.on("dialog", lambda dialog: dialog.accept())
        yield tab
        await browser.close()
    assert errors == []
