"""A crash, by SIGKILL, at each point between commit, publish and ack."""

import asyncio
import signal
import sys
from contextlib import asynccontextmanager

import pytest

from ebenezer.runtime import step_store
from ebenezer.runtime.faults import DatabaseAway
from tests.chaos.outside import MailServer
from tests.chaos.stage import ROOT
from tests.chaos.workload import hook_steps
from tests.harness import until
from tests.proxy import Proxy

SERVICES = ("clock", "coordinator", "webhooks")
PUBLISH, SEND = "ebenezer.runtime.bus:Bus.publish", "ebenezer.runtime.bus:Bus.send"
CLAIM, RECORD = "ebenezer.runtime.step_store:claim", "ebenezer.runtime.step_store:record"
FIRST, SECOND = "'position': 0", "'position': 1"

HARMLESS = {
    "clock, before its commit": ("clock", "after", "services.clock.store:record_dues", "chain:noon"),
    "clock, between commit and publish": ("clock", "before", PUBLISH, "chain:noon"),
    "clock, after its publish": ("clock", "after", SEND, "chain:noon"),
    "due time, before the commit": (
        "coordinator",
        "after",
        "services.coordinator.engine.ending:start_runs",
        "",
    ),
    "due time, between commit and publish": ("coordinator", "before", PUBLISH, FIRST),
    "due time, between publish and ack": ("coordinator", "after", SEND, FIRST),
    "result, before the commit": (
        "coordinator",
        "after",
        "services.coordinator.engine.results:add_steps",
        "",
    ),
    "result, between commit and publish": ("coordinator", "before", PUBLISH, SECOND),
    "result, between publish and ack": ("coordinator", "after", SEND, SECOND),
    "worker, before its claim": ("webhooks", "before", CLAIM, ""),
    "worker, between its result and publish": ("webhooks", "before", PUBLISH, FIRST),
}


@asynccontextmanager
async def crashing(system, service, *point, acks="", **options):
    """Leaving waits for the crash."""
    log = system.folder / "crashing.log"
    with log.open("w") as output:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "tests.faults.crashing", service, *point),
            env=system.environment(**options) | {"ACKS": acks, "PYTHONPATH": str(ROOT)},
            cwd=system.folder,
            stderr=output,
        )
    try:
        await until(lambda: "service.ready" in log.read_text() or process.returncode, 90)
        yield
        assert await asyncio.wait_for(process.wait(), 60) == -signal.SIGKILL, log.read_text()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()


async def come_to_noon(system, hooks):
    chain = {"steps": hook_steps(hooks, "noon", [0, 0]), "times": ["12:00"]}
    await system.call("PUT", "/api/chains/noon", json=chain)
    await system.set_time("2026-08-18T12:00:00+05:30")


async def statuses_once_it_has_succeeded(system):
    async def succeeded():
        statuses = [run["status"] for run in await system.runs("chain:noon")]
        return "succeeded" in statuses and statuses

    async def hurry_the_sweep():
        await system.db.execute("UPDATE dues SET sent_at = sent_at - interval '1 s' WHERE outcome IS NULL")
        await system.db.execute(
            "UPDATE steps SET sent_at = sent_at - interval '1 s', finished_at = finished_at - interval '1 s' "
            "WHERE ctid = ANY(array(SELECT ctid FROM steps WHERE phase = 'active' FOR UPDATE SKIP LOCKED))"
        )
        return await succeeded()

    return await until(hurry_the_sweep)


def positions(hooks):
    assert len({call.key.rsplit("-", 2)[0] for call in hooks.calls}) == 1
    return [int(call.key.split("-")[-2]) for call in hooks.calls]


@pytest.fixture(autouse=True)
async def _before_noon(system):
    await system.set_time("2026-08-18T11:00:00+05:30")


@pytest.mark.parametrize("point", HARMLESS.values(), ids=HARMLESS)
async def test_a_crash_loses_nothing_and_repeats_nothing(system, hooks, point):
    victim = point[0]
    await system.start(*(service for service in SERVICES if service != victim))
    async with crashing(system, *point):
        await come_to_noon(system, hooks)
    if victim == "clock":
        await system.pass_time(seconds=5)  # Past the dead clock's lease.
    await system.start(victim)
    assert await statuses_once_it_has_succeeded(system) == ["succeeded"]
    assert positions(hooks) == [0, 1]


@pytest.mark.parametrize(
    ("point", "acks", "calls"),
    [(("after", CLAIM, ""), "", [0, 1]), (("before", RECORD, ""), "yes", [0, 0, 1])],
    ids=["between claim and ack", "between ack and result"],
)
async def test_a_crash_with_a_claim_cuts_the_step_and_a_resume_keeps_its_key(
    system, hooks, point, acks, calls
):
    await system.start("clock", "coordinator", claim_seconds=2, resume=True)
    async with crashing(system, "webhooks", *point, acks=acks, claim_seconds=2):
        await come_to_noon(system, hooks)
    await system.start("webhooks", claim_seconds=2)
    assert await statuses_once_it_has_succeeded(system) == ["interrupted", "succeeded"]
    assert positions(hooks) == calls


@pytest.mark.parametrize("victim", ["clock", "coordinator"])
async def test_a_commit_whose_answer_is_lost_is_not_done_twice(system, hooks, victim):
    with Proxy(system.options["database_url"]) as proxy:
        await system.start(*(service for service in SERVICES if service != victim))
        copy = await system.start(victim, database_url=proxy.url)
        chain = {"steps": hook_steps(hooks, "noon", [0, 0]), "times": ["12:00"]}
        await system.call("PUT", "/api/chains/noon", json=chain)
        await until(lambda: system.db.fetchval("SELECT holder FROM clock_lease"))
        proxy.lose_answer_to(b"COMMIT")
        await system.set_time("2026-08-18T12:00:00+05:30")
        assert await statuses_once_it_has_succeeded(system) == ["succeeded"]
        await copy.stop()
    assert proxy.sprung.is_set()
    assert positions(hooks) == [0, 1]


@pytest.mark.parametrize("query", ["claim", "record"])
async def test_a_worker_that_hears_no_answer_asks_again(system, hooks, monkeypatch, query):
    real, lost = getattr(step_store, query), []

    async def losing_the_first_answer(*args):
        answer = await real(*args)
        if not lost:
            lost.append(answer)
            raise DatabaseAway("the answer was lost")
        return answer

    monkeypatch.setattr(step_store, query, losing_the_first_answer)
    await system.start(*SERVICES)
    await come_to_noon(system, hooks)
    assert await statuses_once_it_has_succeeded(system) == ["succeeded"]
    assert lost[0]
    assert positions(hooks) == [0, 1]


async def test_a_crash_just_after_a_mail_has_left_sends_no_second(system):
    await system.start("coordinator", claim_seconds=2)
    portfolio = await system.portfolio()
    await system.call(
        "PATCH", f"/api/portfolios/{portfolio}/settings", json={"report": {"to": ["a@example.com"]}}
    )
    async with MailServer() as post:
        options = post.options | {"claim_seconds": 2}
        async with crashing(system, "reports", "after", "aiosmtplib:SMTP.data", "", acks="yes", **options):
            run = await system.run_now(f"report:{portfolio}")
        await system.start("reports", **options)
        assert (await system.finished(run))["status"] == "interrupted"
        resumed = await system.finished(await system.call("POST", f"/api/runs/{run['id']}/resume"))
    assert [mail.address for mail in post.mails] == ["a@example.com"]
    assert "unknown" in resumed["summary"]
