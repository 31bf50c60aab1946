"""Loops that outlive a fault, and waits that can be cut short."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

import structlog

from ebenezer.runtime.faults import DatabaseAway

log = structlog.get_logger()


@asynccontextmanager
async def in_background(*work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        yield
    finally:
        # Again if need be: a library may swallow a cancellation that meets an error of its own.
        while pending := [task for task in tasks if not task.done()]:
            for task in pending:
                task.cancel()
            await asyncio.wait(pending, timeout=2)
        await asyncio.gather(*tasks, return_exceptions=True)


async def repeat(
    name: str,
    action: Callable[[], Awaitable[float | None]],
    seconds: float,
    wake: asyncio.Event | None = None,
) -> None:
    """Call `action` every `seconds`, or sooner if it returns a shorter wait or `wake` is set."""
    wake = wake or asyncio.Event()
    away = False
    while True:
        wake.clear()
        wait = None
        try:
            wait = await action()
            away = False
        except (DatabaseAway, TimeoutError) as error:
            if not away:
                log.warning(f"{name}.database_away", reason=str(error))
            away = True
        except Exception:
            log.exception(f"{name}.failed")
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds if wait is None else min(wait, seconds)):
                await wake.wait()
