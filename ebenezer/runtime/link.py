"""One connection to the broker, made again whenever anything on it breaks.

Rebuilding it whole leaves no half-recovered state, such as connected but consuming nothing.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import aio_pika
import structlog
from aio_pika.abc import AbstractChannel, AbstractConnection, AbstractQueue
from yarl import URL

from contracts.topology import EXCHANGE, Queue

log = structlog.get_logger()


def raise_if_cancelled() -> None:
    """Only our own cancellation ends a task.

    A closing channel cancels whatever waits on it, and a failing connect can swallow a real cancellation.
    """
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


async def declare(channel: AbstractChannel, queue: Queue) -> AbstractQueue:
    exchange = await channel.declare_exchange(EXCHANGE, aio_pika.ExchangeType.TOPIC, durable=True)
    own = not queue.name
    declared = await channel.declare_queue(
        queue.name or None, durable=not own, exclusive=own, arguments=dict(queue.arguments)
    )
    for key in queue.bindings:
        await declared.bind(exchange, key)
    return declared


class Link:
    def __init__(self, url: str, name: str, set_up: Callable[[AbstractConnection], Awaitable[None]]) -> None:
        # With the default of 60 s, a silent broker goes unnoticed for three minutes.
        self._url = URL(url).with_query({"heartbeat": "5", **URL(url).query})
        self._name, self._set_up = name, set_up
        self.up = asyncio.Event()
        self.problem = "not connected yet"
        self._outage_told = False
        self._broken = asyncio.Event()

    def breaker(self) -> Callable[..., None]:
        """A callback that breaks today's connection, and never a later one."""
        broken = self._broken
        return lambda *_: broken.set()

    async def open_channel(self, connection: AbstractConnection) -> AbstractChannel:
        channel = await connection.channel(on_return_raises=True)
        channel.close_callbacks.add(self.breaker())
        (await channel.get_underlay_channel()).on_consumer_cancel_callbacks.add(self.breaker())
        return channel

    async def keep_up(self) -> None:
        while True:
            self._broken = asyncio.Event()
            try:
                await self._connect_until_broken()
            except (Exception, asyncio.CancelledError) as error:
                self.problem = str(error) or type(error).__name__
            raise_if_cancelled()
            if not self._outage_told:
                log.warning("broker.away", link=self._name, reason=self.problem)
            self._outage_told = True
            await asyncio.sleep(0.5)

    async def _connect_until_broken(self) -> None:
        name = f"ebenezer {self._name}"
        connection = aio_pika.Connection(self._url.update_query(name=name))
        try:
            async with asyncio.timeout(5):
                await connection.connect()
            connection.close_callbacks.add(self.breaker())
            async with asyncio.timeout(20):
                await self._set_up(connection)
            if self._outage_told:
                log.info("broker.back", link=self._name)
            self.problem, self._outage_told = "the connection was lost", False
            self.up.set()
            await self._broken.wait()
        finally:
            self.up.clear()
            with suppress(Exception):
                await asyncio.wait_for(connection.close(), 1)
