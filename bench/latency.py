"""How long an idle instance takes to start a step. Each returns milliseconds, one for each sample."""

import asyncio

from bench.throughput import CELERY, CELERY_WORKER

# The first few find cold connections and caches, for everyone.
_WARM_UP = 5


async def _lateness(rig, samples):
    """Everyone's schedule is due on each whole second."""
    return [at % 1 * 1000 for at in (await rig.marks("due", samples + _WARM_UP))[_WARM_UP:]]


async def _gaps(rig, samples):
    firsts, seconds = [(await rig.marks(name, samples + _WARM_UP))[_WARM_UP:] for name in ("first", "second")]
    return [(second - first) * 1000 for first, second in zip(firsts, seconds, strict=True)]


async def our_lateness(rig, samples):
    await rig.ours("clock", "coordinator", "bench")
    await rig.chain("due", "due", cron="* * * * * *")
    return await _lateness(rig, samples)


async def celery_lateness(rig, samples):
    rig.peer(*CELERY_WORKER, "-c", 2)
    rig.peer(*CELERY, "beat")
    return await _lateness(rig, samples)


async def dbos_lateness(rig, samples):
    rig.peer("bench.peers.with_dbos", "beat")
    return await _lateness(rig, samples)


async def our_gaps(rig, samples):
    await rig.ours("clock", "coordinator", "bench")
    schedule = await rig.chain("pair", "first", "second")
    for _ in range(samples + _WARM_UP):
        run = await rig.system.run_now(schedule)
        await asyncio.sleep(0.1)
        await rig.system.finished(run)
    return await _gaps(rig, samples)


async def celery_gaps(rig, samples):
    rig.peer(*CELERY_WORKER, "-c", 2)
    await rig.peer_does("bench.peers.with_celery", "pairs", 1)
    await rig.marks("second", 1)
    await rig.peer_does("bench.peers.with_celery", "pairs", samples + _WARM_UP)
    return await _gaps(rig, samples)


async def dbos_gaps(rig, samples):
    await rig.peer_does("bench.peers.with_dbos", "pairs", samples + _WARM_UP)
    return await _gaps(rig, samples)


LATENESS = {"Ebenezer": our_lateness, "Celery beat": celery_lateness, "DBOS": dbos_lateness}
GAPS = {"Ebenezer": our_gaps, "Celery": celery_gaps, "DBOS (one process, no broker)": dbos_gaps}
