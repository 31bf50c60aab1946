import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from contracts import topology
from contracts.messages import SchedulesDue, StepsEnded
from ebenezer.runtime.context import Context, Service
from ebenezer.runtime.database import insist
from ebenezer.runtime.faults import CannotStart
from ebenezer.runtime.loops import in_background, repeat
from ebenezer.runtime.settings import Settings, host_and_port
from ebenezer.runtime.step_store import keys_in
from ebenezer.runtime.web import serving
from services.coordinator import dead_letters, schedules
from services.coordinator.app import make_app
from services.coordinator.engine import dues, ending, results, waiters
from services.coordinator.engine.prune import prune
from services.coordinator.engine.sweep import Sweep
from services.coordinator.engine.turns import Engine
from services.coordinator.engine.watch import watch


def check(settings: Settings) -> None:
    # Length is all that stops a guess from another machine.
    length = 8 if host_and_port(settings.addr)[0] in ("127.0.0.1", "localhost", "::1") else 16
    if settings.owner_token is None or len(settings.owner_token.get_secret_value()) < length:
        raise CannotStart(
            f"set EBENEZER_OWNER_TOKEN to a secret of at least {length} characters, "
            "such as the output of `openssl rand -hex 24`"
        )


def _on_steps_ended(engine: Engine) -> Callable[[StepsEnded], Awaitable[None]]:
    """Events that arrive during a turn share the next one."""
    arrived: list[StepsEnded] = []
    settling = asyncio.Lock()

    async def handle(event: StepsEnded) -> None:
        arrived.append(event)
        async with settling:
            events, arrived[:] = arrived[:], []
            if events:
                await engine.for_all(results.settle, keys_in(s for e in events for s in e.steps), events[0])

    return handle


async def _on_due(engine: Engine, event: SchedulesDue) -> None:
    await engine.for_all(dues.take_up, [due["schedule"] for due in event.dues], event)


@asynccontextmanager
async def lifespan(context: Context) -> AsyncIterator[None]:
    settings, bus, engine = context.settings, context.bus, Engine(context)
    await insist(lambda: schedules.add_built_in(context.db, settings.tz))
    for schedule_id, at in await insist(lambda: schedules.last_successes(context.db)):
        ending.note_success(schedule_id, at.timestamp())
    bus.subscribe(topology.DUES, SchedulesDue, partial(_on_due, engine))
    bus.subscribe(topology.RESULTS, StepsEnded, _on_steps_ended(engine), prefetch=32)
    bus.subscribe_raw(topology.DEAD, partial(dead_letters.keep, context.db))
    async with (
        in_background(
            repeat("release", partial(waiters.release, engine), 1, engine.release_now),
            repeat("watch", partial(watch, engine), min(1, settings.claim_seconds / 10)),
            repeat("sweep", Sweep(context).run, 2),
            repeat("prune", partial(prune, context.db, settings.history_days), 3600),
        ),
        serving(make_app(engine), settings.addr, "EBENEZER_ADDR"),
    ):
        yield


service = Service(lifespan=lifespan, check=check)
