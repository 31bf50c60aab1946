import asyncio
import os
from functools import partial

import pytest

from ebenezer.cli.output import plain
from ebenezer.runtime.faults import Permanent
from ebenezer.runtime.jobs import Warned, job
from tests.harness import TOKEN
from tests.ops.commands import TRADES, Shell


@pytest.fixture
def ebenezer(system, tmp_path):
    (tmp_path / "trades.csv").write_text(TRADES)
    named = {"EBENEZER_HOME": str(tmp_path), "EBENEZER_URL": system.url, "EBENEZER_TOKEN": TOKEN}
    return Shell(tmp_path, os.environ | named)


async def test_one_command_imports_and_an_export_imports_again(system, ebenezer, tmp_path):
    await system.start("coordinator")
    (tmp_path / "bad.csv").write_text(TRADES.replace("sell,4", "sell,four"))
    assert "four" in await ebenezer("import", "bad.csv", exits=1)
    assert "Would add 2 trades" in await ebenezer("import", "trades.csv", "--preview")
    assert (await system.get("/api/portfolios"))["items"] == []

    assert "Added 2 trades to My portfolio" in await ebenezer("import", "trades.csv")
    assert (await ebenezer.json("import", "trades.csv", "-p", "my PORTFOLIO"))["duplicates"] == 2
    saved = await ebenezer.json("export")
    assert (tmp_path / saved["file"]).stat().st_mode & 0o077 == 0
    assert (await ebenezer.json("import", saved["file"], "-p", "[red]Copy[/]"))["added"] == 2
    assert "([red]Copy[/])" in await ebenezer("holdings", exits=1)
    assert "[red]Copy[/]: 1 holding, worth ₹7,803.00" in await ebenezer("holdings", "-p", "[red]copy[/]")


async def test_a_question_about_a_file_is_answered_with_an_option(system, ebenezer, tmp_path):
    await system.start("coordinator")
    unclear = "Date,ISIN,Side,Quantity,Price\n03/04/2025,INE002A01018,buy,1,10\n"
    (tmp_path / "unclear.csv").write_text(unclear)
    (question,) = (await ebenezer.json("import", "unclear.csv", exits=1))["questions"]
    answer = f"{question['field']}={question['choices'][0]['value']}"
    assert f'--answer "{answer}"' in await ebenezer("import", "unclear.csv", exits=1)
    assert (await ebenezer.json("import", "unclear.csv", "--answer", answer))["added"] == 1


async def test_a_failed_run_is_traced_resumed_and_listed(system, ebenezer):
    @job("tally", per_portfolio=True)
    async def tally(step):
        if step.portfolio_id in broken:
            raise Permanent("the [bold]abacus[/] broke")

    await system.start("coordinator", tally)
    await system.portfolio("Ravi")
    broken = {await system.portfolio("[blink]Asha[/]")}
    await ebenezer("chain", "set", "count", "tally", "tally")
    assert "1 of 2, 1 failed" in await ebenezer("run", "chain:count", exits=1)
    first_step = (await ebenezer("trace", "chain:count")).partition("Message")[2].splitlines()[2]
    assert all(text in first_step for text in ("[blink]Asha[/]", "failed", "the [bold]abacus[/] broke"))

    broken.clear()
    resumed = await ebenezer.json("resume", "chain:count")
    assert len((await ebenezer.json("trace", resumed["id"]))["steps"]) == 2
    await ebenezer("run", "chain:count", "--step", "tally")
    listed = (await ebenezer.json("runs", "chain:count"))["items"]
    assert [(run["trigger"], run["status"]) for run in listed] == [
        ("step", "succeeded"),
        ("resume", "succeeded"),
        ("manual", "partial"),
    ]
    assert (await ebenezer.json("runs", "--failed"))["items"] == listed[2:]


async def test_psql_reaches_the_database_and_a_halted_row_reads_as_halted(system, ebenezer, database_url):
    await system.start("coordinator")
    psql = partial(ebenezer, "psql", "-At", "-c", EBENEZER_DATABASE_URL=database_url)
    row = "(graphName, daysToAddOn, currentState) VALUES ('noon', 1, 'failed - your graph failed')"
    assert await psql(f"INSERT INTO scheduleControl {row}") == "INSERT 0 1\n"
    assert "no_such_table" in await psql("TABLE no_such_table", exits=1)
    assert "your graph failed  halted" in await ebenezer("status")


async def test_status_tells_of_a_warning_in_a_run_that_succeeded_and_of_a_missing_clock(system, ebenezer):
    @job("grumble")
    async def grumble(_):
        return Warned("a source is down")

    await system.start("coordinator", grumble)
    await system.call("PUT", "/api/chains/moan", json={"steps": [{"job": "grumble"}]})
    await ebenezer("run", "chain:moan")
    told = await ebenezer("status")
    assert "a source is down" in told
    assert "No clock is running" in told


async def test_stop_halts_a_run_and_fails_when_there_is_none(system, ebenezer):
    @job("linger")
    async def linger(_):
        await asyncio.Event().wait()

    await system.start("coordinator", linger)
    await system.call("PUT", "/api/chains/slow", json={"steps": [{"job": "linger"}]})
    run = await ebenezer.json("run", "chain:slow", "--no-wait")
    assert (await ebenezer.json("run", "chain:slow", exits=1))["status"] == 409
    assert (await ebenezer.json("stop", run["id"]))["status"] == "stopped"
    assert (await ebenezer.json("stop", "chain:slow", exits=1))["status"] == 409


async def test_times_are_changed_and_shown_in_the_instances_zone(system, ebenezer):
    await system.set_time("2026-08-18T12:00+05:30")
    await system.start("coordinator")
    portfolio = await system.portfolio()
    changed = await ebenezer.json("settings", "prices_at=19:05", "late_prices_at=off")
    assert (changed["prices_at"], changed["late_prices_at"]) == ("19:05", None)
    assert "Tue 18 Aug 19:05" in await ebenezer("status", TZ="America/Lima")
    assert "25:00" in await ebenezer("settings", "health_at=25:00", exits=1)

    await ebenezer(
        "settings", "report.enabled=on", "report.days=Weekends", "report.to=a@example.com, b@example.com"
    )
    report = (await system.get(f"/api/portfolios/{portfolio}/settings"))["report"]
    assert (report["enabled"], report["days"], len(report["to"])) == (True, ["sat", "sun"], 2)
    assert "Sat 22 Aug 08:00\n       Sun 23 Aug 08:00" in await ebenezer("schedule", f"report:{portfolio}")


async def test_changing_a_chain_keeps_what_was_not_given(system, ebenezer):
    await system.start("coordinator")
    await ebenezer("chain", "set", "ping", "http=http://127.0.0.1:9/?a=b", "--at", "09:00", "--days", "mon")
    chain = await ebenezer.json("chain", "set", "ping", "--cron", "*/5 * * * *", "--off")
    assert (chain["cron"], chain["times"], chain["enabled"]) == ("*/5 * * * *", None, False)
    assert chain["steps"][0]["with"]["url"] == "http://127.0.0.1:9/?a=b"
    await ebenezer("chain", "delete", "ping")
    assert (await ebenezer.json("chain", "list"))["items"] == []


async def test_a_wrong_token_or_address_is_one_sentence(system, ebenezer):
    await system.start("coordinator")
    assert "does not accept this token" in await ebenezer("runs", "--token", "not-the-token", exits=1)
    assert "does not answer" in await ebenezer("runs", "--url", "http://127.0.0.1:9", exits=1)
    assert "no service called 'price'" in await ebenezer("serve", "price", exits=1)


def test_terminal_codes_in_text_are_not_passed_on():
    assert plain("a\x1b]0;title\x07\x9b2J\u202eb").plain == "a ]0;title  2J b"
