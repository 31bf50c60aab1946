"""Finding services by name, and running any of them in one process."""

import asyncio
import gc
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from importlib.metadata import entry_points

import asyncpg
import structlog

from contracts.catalogue import JOBS
from ebenezer.runtime.bus import Bus
from ebenezer.runtime.context import Context, Service
from ebenezer.runtime.database import Database, insist
from ebenezer.runtime.faults import CannotStart, DatabaseAway
from ebenezer.runtime.jobs import Job, Workshop
from ebenezer.runtime.logs import configure_logs
from ebenezer.runtime.loops import in_background, repeat
from ebenezer.runtime.migrate import migrate
from ebenezer.runtime.runner import Runner
from ebenezer.runtime.settings import Settings
from ebenezer.runtime.silence import replace_silent

log = structlog.get_logger()

_GROUP = "ebenezer.services"


def service_names() -> list[str]:
    """Ours, and those that installed packages add."""
    return sorted(entry_points(group=_GROUP).names)


def find_services(names: Sequence[str]) -> dict[str, Service]:
    points = entry_points(group=_GROUP)
    if unknown := [name for name in names if name not in points.names]:
        raise CannotStart(f"there is no service called {unknown[0]!r}; known: {', '.join(service_names())}")
    found = {name: points[name].load() for name in names}
    for name, target in found.items():
        if not isinstance(target, Service | Job):
            raise CannotStart(f"the entry point {name!r} must name a function decorated with @job")
    return {name: Service(jobs=[found]) if isinstance(found, Job) else found for name, found in found.items()}


def _served_by(name: str, job: Job) -> Job:
    return job if job.spec.name in JOBS else replace(job, spec=job.spec.model_copy(update={"service": name}))


async def _open_database(url: str, size: int, *, control: bool = False) -> Database:
    told = False
    while True:
        try:
            return await Database.open(
                url, size=size, timeout_seconds=20 if control else 120, by_index=control
            )
        except DatabaseAway as error:
            if not told:
                log.warning("database.waiting", reason=str(error))
            told = True
            await asyncio.sleep(0.5)
        except (asyncpg.PostgresError, ValueError) as error:
            raise CannotStart(f"EBENEZER_DATABASE_URL was refused: {error}") from None


@asynccontextmanager
async def running(services: Mapping[str, Service], settings: Settings) -> AsyncIterator[Context]:
    """Start the services, waiting for the database but not for the broker. Leaving drains them."""
    if settings.database_url is None or settings.broker_url is None:
        raise CannotStart("set EBENEZER_DATABASE_URL and EBENEZER_BROKER_URL, or use `ebenezer up`")
    for service in services.values():
        if service.check:
            service.check(settings)
    context: Context | None = None

    async def not_ready() -> str | None:
        return await context.not_ready() if context else "waiting for the database"

    async with AsyncExitStack() as stack:
        if settings.ops_addr:
            from ebenezer.runtime.web import ops_app, serving

            await stack.enter_async_context(
                serving(ops_app(not_ready), settings.ops_addr, "EBENEZER_OPS_ADDR")
            )
        url = settings.database_url.get_secret_value()
        db = await _open_database(url, settings.database_pool)
        stack.push_async_callback(db.close)
        control = await _open_database(url, 4, control=True)
        stack.push_async_callback(control.close)
        watching = repeat("silence", lambda: replace_silent(url, db, control), 0.5)
        await stack.enter_async_context(in_background(watching))
        await insist(lambda: migrate(db))

        bus = Bus(settings.broker_url.get_secret_value(), "+".join(services) if len(services) < 4 else "all")
        starting = Context(settings, db, control, bus)
        await stack.enter_async_context(bus.publishing())
        jobs = []
        for name, service in services.items():
            resources = (
                await stack.enter_async_context(service.lifespan(starting)) if service.lifespan else None
            )
            jobs += [(_served_by(name, job), Workshop(db, settings, resources)) for job in service.jobs]
        if jobs:
            await stack.enter_async_context(Runner(starting, jobs).running())
        await stack.enter_async_context(bus.consuming())
        context = starting
        yield context


async def serve(
    names: Sequence[str], settings: Settings, on_ready: Callable[[], Awaitable[None]] | None = None
) -> None:
    """Run until SIGINT, SIGTERM or SIGHUP. Raises `CannotStart` with a message for the operator."""
    configure_logs(settings.secrets())
    structlog.contextvars.bind_contextvars(service="+".join(names) if len(names) < 4 else "all")
    services = find_services(names)
    # Bulk work makes millions of small tuples, and by default each 700 of them start a collection.
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    loop = asyncio.get_running_loop()
    stopping = False

    async def work() -> None:
        async with running(services, settings) as context:
            await context.bus.ready()
            log.info("service.ready")
            if on_ready:
                await on_ready()
            await loop.create_future()

    def stop() -> None:
        nonlocal stopping
        if not stopping:  # A terminal and `make` may each send the signal; the second must not cut the drain.
            stopping = True
            log.info("service.stopping")
            task.cancel()

    task = asyncio.create_task(work())
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            loop.add_signal_handler(number, stop)
    with suppress(asyncio.CancelledError):
        await task
