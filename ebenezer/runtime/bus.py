"""RabbitMQ: publishing that never holds up its caller, and consumers that come back by themselves.

A publish may be lost, and a handler may fail. Neither is repeated here: the row that the message
spoke of is still owed, and the coordinator's sweep sends it again.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import aio_pika
import structlog
from aio_pika.abc import AbstractChannel, AbstractConnection, AbstractIncomingMessage
from pydantic import ValidationError

from contracts.messages import Envelope, RunSteps
from contracts.topology import EXCHANGE, FIXED, Queue, job_queue
from ebenezer.runtime.database import insist
from ebenezer.runtime.link import Link, declare, raise_if_cancelled
from ebenezer.runtime.loops import in_background

log = structlog.get_logger()

M = TypeVar("M", bound=Envelope)
T = TypeVar("T")

_PUBLISH_SECONDS = 10


@dataclass(frozen=True)
class _Subscription:
    queue: Queue
    prefetch: int
    deliver: Callable[[AbstractIncomingMessage], Awaitable[None]]


class Bus:
    def __init__(self, url: str, name: str) -> None:
        self._name = name
        # Two connections: under a memory alarm the broker stops reading one that publishes, acks included.
        self._out = Link(url, f"{name} (publishing)", self._set_up_publishing)
        self._in = Link(url, f"{name} (consuming)", self._set_up_consuming)
        self._subscriptions: list[_Subscription] = []
        self._channel: AbstractChannel | None = None
        self._declared: dict[str, asyncio.Future[Any]] = {}
        self._sending: set[asyncio.Task[bool]] = set()
        self._stalled = False

    def subscribe(
        self, queue: Queue, kind: type[M], handler: Callable[[M], Awaitable[None]], *, prefetch: int = 1
    ) -> None:
        """Call `handler` for each message, and ack when it returns. Subscribe before `consuming`."""

        async def read(delivery: AbstractIncomingMessage) -> None:
            message = _read(kind, delivery)
            if message is None:
                await delivery.reject()  # To the dead-letter queue.
            else:
                await insist(lambda: handler(message))

        self.subscribe_raw(queue, read, prefetch=prefetch)

    def subscribe_raw(
        self,
        queue: Queue,
        handler: Callable[[AbstractIncomingMessage], Awaitable[None]],
        *,
        prefetch: int = 1,
    ) -> None:
        self._subscriptions.append(_Subscription(queue, prefetch, partial(_handle, queue, handler)))

    def publish(self, messages: Iterable[Envelope]) -> None:
        """Send in the background. Call it after the commit."""
        for message in messages:
            task = asyncio.create_task(self.send(message))
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)

    async def send(self, message: Envelope) -> bool:
        """Whether the broker confirmed it."""

        async def publish(channel: AbstractChannel) -> bool:
            if isinstance(message, RunSteps):
                await self._declare_once(channel, job_queue(message.job))
            exchange = await channel.get_exchange(EXCHANGE, ensure=False)
            await exchange.publish(self._wrap(message), message.routing_key)
            return True

        return bool(await self._on_publishing_channel(publish))

    async def depth(self, queue: Queue) -> int | None:
        """How many messages wait there, if the broker answers. Brings the queue back if it was deleted."""

        async def count(channel: AbstractChannel) -> int:
            return (await declare(channel, queue)).declaration_result.message_count or 0

        return await self._on_publishing_channel(count)

    def not_ready(self) -> str | None:
        down = next((link for link in self._links() if not link.up.is_set()), None)
        return f"the broker is away: {down.problem}" if down else None

    async def ready(self) -> None:
        for link in self._links():
            await link.up.wait()

    @asynccontextmanager
    async def publishing(self) -> AsyncIterator[None]:
        async with in_background(self._out.keep_up()):
            try:
                yield
            finally:
                if self._sending and self._out.up.is_set():
                    await asyncio.wait(self._sending, timeout=2)
                for task in self._sending:
                    task.cancel()

    @asynccontextmanager
    async def consuming(self) -> AsyncIterator[None]:
        """On leaving, whatever is not yet acked goes back to its queue."""
        async with in_background(*([self._in.keep_up()] if self._subscriptions else [])):
            yield

    def _links(self) -> list[Link]:
        return [self._out, self._in] if self._subscriptions else [self._out]

    def _wrap(self, message: Envelope) -> aio_pika.Message:
        return aio_pika.Message(
            message.model_dump_json().encode(),
            content_type="application/json",
            delivery_mode=aio_pika.DeliveryMode.PERSISTENT,
            message_id=message.message_id,
            correlation_id=message.correlation_id,
            type=message.type,
            app_id=self._name,
            headers={"about": message.about, "causation_id": message.causation_id or ""},
        )

    async def _on_publishing_channel(self, action: Callable[[AbstractChannel], Awaitable[T]]) -> T | None:
        give_up = None
        try:
            async with asyncio.timeout(_PUBLISH_SECONDS):
                await self._out.up.wait()
                assert self._channel is not None
                give_up = self._out.breaker()
                result = await action(self._channel)
        except (Exception, asyncio.CancelledError) as error:
            raise_if_cancelled()
            if not self._stalled:
                log.warning("broker.publish_failed", reason=repr(error))
            self._stalled = True
            if give_up:
                give_up()
            return None
        self._stalled = False
        return result

    async def _declare_once(self, channel: AbstractChannel, queue: Queue) -> None:
        # The trace queue takes everything, so a missing job queue would not be reported.
        if queue.name not in self._declared:
            self._declared[queue.name] = asyncio.ensure_future(declare(channel, queue))
        if not (declared := self._declared[queue.name]).done():
            await asyncio.shield(declared)

    async def _set_up_publishing(self, connection: AbstractConnection) -> None:
        self._channel, self._declared = await self._out.open_channel(connection), {}
        for queue in FIXED:
            await declare(self._channel, queue)

    async def _set_up_consuming(self, connection: AbstractConnection) -> None:
        for subscription in self._subscriptions:
            channel = await self._in.open_channel(connection)
            await channel.set_qos(prefetch_count=subscription.prefetch)
            await (await declare(channel, subscription.queue)).consume(subscription.deliver)


def _read(kind: type[M], delivery: AbstractIncomingMessage) -> M | None:
    try:
        return kind.model_validate_json(delivery.body)
    except ValidationError:
        log.warning("message.unreadable", routing_key=delivery.routing_key)
        return None


async def _handle(
    queue: Queue,
    handler: Callable[[AbstractIncomingMessage], Awaitable[None]],
    delivery: AbstractIncomingMessage,
) -> None:
    try:
        await handler(delivery)
    except Exception:
        log.exception("message.handler_failed", queue=queue.name, message_id=delivery.message_id)
    if not delivery.processed:
        with suppress(Exception):  # The channel has closed, so the message will come again.
            await delivery.ack()
