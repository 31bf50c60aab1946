"""Connections to the broker and the database that break at an awkward moment."""

import asyncio

import aio_pika
import pytest

from ebenezer.runtime.jobs import job
from ebenezer.runtime.link import Link
from ebenezer.runtime.loops import in_background
from tests.harness import until
from tests.proxy import Proxy


async def test_a_stop_that_meets_a_failing_connection_still_stops(monkeypatch):
    tries = []

    async def connect(*_, **__):
        tries.append(asyncio.current_task())
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            if len(tries) > 1:
                raise
            # As `asyncio.wait_for` does before Python 3.12, when what it waits for has just failed.
            raise ConnectionResetError from None

    async def run_and_stop():
        async with in_background(Link("amqp://127.0.0.1:9", "test", None).keep_up()):
            await until(lambda: tries)

    monkeypatch.setattr(aio_pika.Connection, "connect", connect)
    stopping = asyncio.create_task(run_and_stop())
    await until(lambda: stopping.done() or len(tries) > 1)
    assert len(tries) == 1


@pytest.mark.parametrize("error", [ConnectionResetError, asyncio.CancelledError])
async def test_a_connection_that_breaks_while_it_is_set_up_is_made_again(broker_url, error):
    errors = [error]  # A channel that closes may cancel what waits on it.

    async def set_up(_):
        if errors:
            raise errors.pop()

    link = Link(broker_url, "test", set_up)
    keeping = asyncio.create_task(link.keep_up())
    await until(lambda: link.up.is_set() or keeping.done())
    assert link.up.is_set()
    keeping.cancel()
    await asyncio.wait([keeping])


@pytest.mark.parametrize("whose", ["worker", "coordinator"])
async def test_connections_that_fall_silent_for_good_are_replaced_and_cut_no_step(system, whose):
    """As after a failover: the old connections neither answer nor close, and new ones work."""
    began, silenced = asyncio.Event(), asyncio.Event()

    @job("health")
    async def check(step):
        began.set()
        await silenced.wait()
        await step.db.execute("SELECT 1")

    services = {"worker": check, "coordinator": "coordinator"}
    with Proxy(system.options["database_url"]) as proxy:
        copy = await system.start(services.pop(whose), database_url=proxy.url)
        await system.start(*services.values())
        run = await system.run_now("health")
        await began.wait()
        pools = (copy.context.db, copy.context.control)
        await asyncio.gather(*(pool.execute("SELECT pg_sleep(0.1)") for pool in pools * 6))
        proxy.forget()
        silenced.set()
        # Waiting out each connection's own time limit would take minutes.
        assert (await asyncio.wait_for(finished_at_last(system, run), 60))["status"] == "succeeded"
        await copy.stop()


async def finished_at_last(system, run):
    async def ended():
        answer = await system.api.get(f"/api/runs/{run['id']}")
        return answer.is_success and answer.json()["status"] != "running" and answer.json()

    return await until(ended, 60)


async def test_a_request_that_outlasts_a_stop_is_told_to_try_again(system):
    copy = await system.start("coordinator")
    async with system.db.transaction(idle_seconds=120) as db:
        await db.execute("LOCK chains")
        asking = asyncio.create_task(system.api.get("/api/chains"))
        await until(
            lambda: db.fetchval(
                "SELECT true FROM pg_locks WHERE relation = 'chains'::regclass AND NOT granted"
            )
        )
        stopping = asyncio.create_task(copy.stop())
        answer = await asking
    await stopping
    assert (answer.status_code, answer.headers["content-type"]) == (503, "application/problem+json")
