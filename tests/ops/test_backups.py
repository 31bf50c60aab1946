import os
import secrets
from datetime import date

import asyncpg
import pytest

from ebenezer.demo.main import Demo
from tests.harness import System, until
from tests.ops.commands import TRADES, Shell

SERVICES = ("clock", "coordinator", "prices", "reports")


@pytest.fixture
async def blank_url(servers):
    name, admin = f"test_{secrets.token_hex(6)}", await asyncpg.connect(servers.postgres.url)
    await admin.execute(f"CREATE DATABASE {name}")
    yield servers.postgres.url_of(name)
    await admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
    await admin.close()


def shell(folder, database_url):
    return Shell(folder, os.environ | {"EBENEZER_HOME": str(folder), "EBENEZER_DATABASE_URL": database_url})


async def everything(system, portfolio):
    paths = (f"portfolios/{portfolio}/{part}" for part in ("holdings", "snapshots", "settings"))
    kept = [await system.get(f"/api/{path}") for path in (*paths, "runs", "chains", "settings")]
    schedules = (await system.get("/api/schedules"))["items"]
    return kept, [[one[key] for key in ("id", "enabled", "days", "times", "cron")] for one in schedules]


async def test_a_restore_gives_the_same_books_and_mails_nothing_twice(
    system, blank_url, broker_url, tmp_path
):
    async with Demo() as demo, System.on(blank_url, broker_url, tmp_path) as restored:
        demo.simulator.today = date(2026, 8, 18)
        options = {
            "sources_url": demo.simulator.url,
            "smtp_url": demo.inbox.smtp_url,
            "mail_from": "e@example.com",
            "backfill_days": 2,
        }
        await system.set_time("2026-08-18T07:00+05:30")
        first = await system.start(*SERVICES, **options)
        portfolio = await system.portfolio()
        await system.call("POST", f"/api/portfolios/{portfolio}/imports", files={"file": TRADES.encode()})
        settings = {"report": {"enabled": True, "to": ["me@example.com"]}}
        await system.call("PATCH", f"/api/portfolios/{portfolio}/settings", json=settings)
        await system.call("PUT", "/api/chains/mine", json={"steps": [{"job": "prices"}], "cron": "0 0 1 1 *"})
        await system.quiet()
        await system.run(f"report:{portfolio}")
        before = await everything(system, portfolio)
        assert before[0][1]["items"]

        # Backed up before the morning's report went out, and restored just after it did.
        await first.stop()
        await system.set_time("2026-08-18T08:00:01+05:30")
        await shell(tmp_path, system.options["database_url"])("backup", "b.dump")
        first = await system.start(*SERVICES, **options)
        await until(lambda: len(demo.inbox.mails) == 2)
        await system.quiet()
        await first.stop()

        await restored.set_time("2026-08-18T08:00:01+05:30")
        await restored.start(*SERVICES, **options)
        await shell(tmp_path, blank_url)("restore", "b.dump")

        async def next_is_tomorrow():
            report = await restored.get(f"/api/schedules/report:{portfolio}")
            return report["next_due_at"] == "2026-08-19T08:00:00+05:30"

        await until(next_is_tomorrow)
        await restored.quiet()
        assert await everything(restored, portfolio) == before
        assert len(demo.inbox.mails) == 2
        await restored.run(f"report:{portfolio}")
        assert len(demo.inbox.mails) == 3


async def test_a_report_under_way_at_the_backup_is_not_mailed_by_a_resume(
    system, blank_url, broker_url, tmp_path
):
    first = await system.start("coordinator")
    portfolio = await system.portfolio()
    await system.call(
        "PATCH", f"/api/portfolios/{portfolio}/settings", json={"report": {"to": ["Me@example.com"]}}
    )
    run = await system.run_now(f"report:{portfolio}")
    await shell(tmp_path, system.options["database_url"])("backup", "b.dump")
    await first.stop()

    await shell(tmp_path, blank_url)("restore", "b.dump")
    async with Demo() as demo, System.on(blank_url, broker_url, tmp_path) as restored:
        await restored.start(
            "coordinator", "reports", smtp_url=demo.inbox.smtp_url, mail_from="e@example.com"
        )
        assert (await restored.finished(run))["status"] == "stopped"
        resumed = await restored.finished(await restored.call("POST", f"/api/runs/{run['id']}/resume"))
        assert "me@example.com" in (await restored.steps(resumed))[0]["message"].lower()
        assert demo.inbox.mails == {}


async def test_a_restore_destroys_nothing_and_a_cut_backup_restores_nothing(
    db, database_url, blank_url, tmp_path
):
    await db.execute("INSERT INTO portfolios (name) VALUES ('Mine')")
    await shell(tmp_path, database_url)("backup", "b.dump")
    assert (tmp_path / "b.dump").stat().st_mode & 0o077 == 0
    assert "would destroy" in await shell(tmp_path, database_url)("restore", "b.dump", exits=1)

    (tmp_path / "cut.dump").write_bytes((tmp_path / "b.dump").read_bytes()[:-200])
    await shell(tmp_path, blank_url)("restore", "cut.dump", exits=1)
    assert "nothing to back up" in await shell(tmp_path, blank_url)("backup", "b.dump", exits=1)
    assert (tmp_path / "b.dump").stat().st_size > 200
