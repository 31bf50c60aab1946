"""Trouble in PostgreSQL or RabbitMQ, while a step is running, cuts no step."""

import asyncio
import secrets

import pytest

from ebenezer.runtime.database import Database, insist
from tests.chaos.faults import rabbitmqctl, wipe
from tests.harness import System, until
from tests.puppets import Puppets
from tests.servers import private_servers

CHAIN = ["prices", "benchmark", "snapshot", "notes"]


@pytest.fixture(scope="module")
def own():
    with private_servers() as pair:
        yield pair


@pytest.fixture
async def system(own, tmp_path):
    name, admin = f"test_{secrets.token_hex(6)}", await Database.open(own.postgres.url)
    await admin.execute(f"CREATE DATABASE {name}")
    await admin.close()
    own.purge_vhost("/")
    async with System.on(own.postgres.url_of(name), own.rabbit.url, tmp_path) as instance:
        yield instance


async def readiness(system):
    return (await system.api.get("/readyz")).json().get("detail", "ready")


async def becomes(system, words):
    async def it_says_so():
        return words in await readiness(system)

    await until(it_says_so, 90)


async def ran_once_through(system, run, puppets):
    await becomes(system, "ready")
    await insist(system.now)
    assert (await system.finished(run, 90))["status"] == "succeeded"
    assert [name for name, _ in puppets.started] == CHAIN
    assert not puppets.cancelled


@pytest.mark.parametrize(
    ("server", "reason"), [("postgres", "database is away"), ("rabbit", "broker is away")]
)
async def test_a_restart_cuts_no_step_and_shows_in_readiness(system, own, server, reason):
    puppets = Puppets()
    await system.start("coordinator", *puppets.jobs(*CHAIN, "health"), claim_seconds=2)
    await system.portfolio()
    ends_meanwhile, ends_afterwards = puppets.hold("health"), puppets.hold("prices")
    other = await system.run_now("health")
    await until(lambda: puppets.started)
    puppets.started.clear()
    run = await system.run_now("prices")
    await until(lambda: puppets.started)

    stopping = asyncio.create_task(asyncio.to_thread(getattr(own, server).stop))
    await becomes(system, reason)
    ends_meanwhile.set()
    await stopping
    await asyncio.to_thread(getattr(own, server).start)
    await becomes(system, "ready")
    await system.pass_time(seconds=30)  # As if the outage had lasted many times as long as a claim.
    assert (await system.finished(other, 90))["status"] == "succeeded"
    ends_afterwards.set()
    await ran_once_through(system, run, puppets)


async def test_what_the_broker_lost_with_its_data_is_sent_again(system, own):
    puppets = Puppets()
    await system.set_time("2026-08-18T08:00:00+05:30")
    worker = await system.start(*puppets.jobs("coins"))
    coordinator = await system.start("coordinator")
    await system.call("PUT", "/api/chains/coins", json={"steps": [{"job": "coins"}]})
    await system.portfolio()
    gate = puppets.hold("coins")
    ended, queued = await system.run_now("chain:coins"), await system.run_now("prices")
    await until(lambda: puppets.started)
    await coordinator.stop()
    gate.set()
    clock = await system.start("clock")
    await system.set_time("2026-08-18T09:00:00+05:30")
    await until(lambda: system.db.fetch("SELECT FROM dues"))
    await until(lambda: system.db.fetch("SELECT FROM steps WHERE status = 'succeeded'"))
    await clock.stop()
    await worker.stop()
    # A due time, a command and a result are now in the broker, and in no process.
    await asyncio.to_thread(wipe, own.rabbit)

    await system.set_time("2026-08-18T09:00:10+05:30")
    await system.start("coordinator", *puppets.jobs(*CHAIN, "coins", "health"))
    [due] = await until(lambda: system.runs("health"))
    assert [(await system.finished(run))["status"] for run in (ended, queued, due)] == ["succeeded"] * 3
    assert sorted(name for name, _ in puppets.started) == sorted([*CHAIN, "coins", "health"])


async def test_a_step_that_outlasts_the_consumer_timeout_is_not_cut(system, own):
    limits = (
        "application:set_env(rabbit, consumer_timeout, {}), "
        "application:set_env(rabbit, channel_tick_interval, 100)."
    )
    await rabbitmqctl(own.rabbit, "eval", limits.format(300))
    puppets = Puppets()
    await system.start("coordinator", *puppets.jobs("slow", per_portfolio=True, group=1, concurrency=1))
    portfolios = [await system.portfolio(name) for name in ("running", "waiting for its slot")]
    gates = [puppets.hold("slow", portfolio) for portfolio in portfolios]
    await system.call("PUT", "/api/chains/slow", json={"steps": [{"job": "slow"}]})
    run = await system.run_now("chain:slow")
    await until(lambda: puppets.started)
    await until(lambda: "has timed out waiting for delivery acknowledgement" in own.rabbit.log.read_text())
    await rabbitmqctl(own.rabbit, "eval", limits.format(1_800_000))
    for gate in gates:
        gate.set()
    assert (await system.finished(run, 90))["status"] == "succeeded"
    assert sorted(puppets.started) == [("slow", portfolio) for portfolio in portfolios]
    assert not puppets.cancelled
