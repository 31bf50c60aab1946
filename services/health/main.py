"""The health service: checks each source, and sends alerts for failing sources and failed runs."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from urllib.parse import urlsplit

import structlog

from contracts import topology
from contracts.messages import RunsFinished
from ebenezer.desk.connections import announce
from ebenezer.runtime.context import Context, Service
from ebenezer.runtime.database import Connection
from ebenezer.runtime.jobs import Outcome, Permanent, Step, Warned, job
from ebenezer.runtime.loops import in_background
from ebenezer.sources import probes
from ebenezer.sources.errors import SourceError
from ebenezer.sources.fetcher import Fetcher
from services.health import store
from services.health.alerts import Alert, Standing, after_check, source_alerts
from services.health.herald import Herald

log = structlog.get_logger()

# Well inside the step's own limit, so that one source that hangs is a finding and not a failed check.
PROBE_SECONDS = 240


@asynccontextmanager
async def lifespan(context: Context) -> AsyncIterator[Herald]:
    herald = Herald(context.db, context.settings)
    await announce(context.db, "alerts", herald.url and f"a topic at {urlsplit(herald.url).hostname}")
    context.bus.subscribe(topology.ALERTS, RunsFinished, herald.on_runs_finished, prefetch=50)
    async with in_background(herald.run()):
        yield herald


@job("health")
async def health(step: Step[Herald]) -> Outcome:
    sources = probes.all_of(step.settings)
    async with Fetcher(step.settings.sources_url) as web:
        answers = await asyncio.gather(*(_ask(step, web, probe) for probe in sources.values()))
    found = dict(zip(sources, answers, strict=True))
    await step.write(partial(_record, step, found))

    # A failing source is a warning: as a failed run it would alert at the first failure.
    troubles = [f"{source}: {detail}" for source, (ok, detail) in found.items() if not ok]
    if step.resources.url and (error := await step.resources.send_now()):
        troubles.append(f"An alert is waiting to be sent ({error})")
    return Warned(". ".join(troubles)) if troubles else f"All {len(found)} sources answer"


async def _ask(step: Step[Herald], web: Fetcher, probe: probes.Probe) -> tuple[bool, str]:
    try:
        async with asyncio.timeout(PROBE_SECONDS):
            return True, await probe(web, step.now)
    except SourceError as error:
        return False, error.reason
    except TimeoutError:
        return False, f"no answer in {PROBE_SECONDS} s"
    except Exception as error:  # One odd reply must not hide the state of the other sources.
        log.exception("probe.raised")
        return False, f"its reply could not be read ({type(error).__name__})"


async def _record(step: Step[Herald], found: Mapping[str, tuple[bool, str]], db: Connection) -> None:
    rows = await db.fetch(store.STANDINGS)
    if any(row["checked_by"] == step.key for row in rows):
        return
    before = {row["source"]: Standing(*row[2:]) for row in rows}
    changes = [
        after_check(source, before.get(source, Standing()), ok, detail, step.now)
        for source, (ok, detail) in found.items()
    ]
    if step.resources.url:
        await db.executemany(store.OWE, source_alerts(changes))
    else:  # Nobody was told, so the first check after ntfy is connected will.
        changes = [change._replace(standing=change.standing._replace(alerted_at=None)) for change in changes]
    await db.executemany(
        store.SAVE_CHECK,
        [
            (c.source, position, c.detail, step.now, step.key, *c.standing)
            for position, c in enumerate(changes)
        ],
    )
    await db.execute(store.FORGET_OTHERS, list(found))


@job("test-alerts")
async def test_alerts(step: Step[Herald]) -> Outcome:
    if step.resources.url is None:
        raise Permanent("No alerts are connected: set EBENEZER_NTFY_URL")
    await step.resources.publish(Alert("a test", "Alerts work. Failures will be told here.", good_news=True))
    return "ntfy took a test alert"


service = Service(jobs=[health, test_alerts], lifespan=lifespan)
