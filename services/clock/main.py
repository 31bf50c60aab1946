from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ebenezer.runtime.context import Context, Service
from ebenezer.runtime.cursors import chosen_zone
from ebenezer.runtime.loops import in_background, repeat
from services.clock.clock import TICK_SECONDS, Clock


@asynccontextmanager
async def lifespan(context: Context) -> AsyncIterator[None]:
    if not context.settings.scheduler:
        yield
        return
    clock = Clock(context.control, context.bus, chosen_zone(context.settings.tz))
    try:
        async with in_background(repeat("clock", clock.tick, TICK_SECONDS)):
            yield
    finally:
        await clock.resign()


service = Service(lifespan=lifespan)
