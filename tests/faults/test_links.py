"""The connection to the broker, when it breaks at an awkward moment."""

import asyncio

import aio_pika
import pytest

from ebenezer.runtime.link import Link
from ebenezer.runtime.loops import in_background
from tests.harness import until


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

    monkeypatch.setattr(aio_pika, "connect", connect)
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
