"""Two steps for each of many portfolios, in steps a second.

We are timed from the request, or the due time, until the last run is recorded as finished. The
peers are given a head start: their first steps are queued beforehand, and they are timed only
from their first row to their last.
"""

from datetime import timedelta
from functools import partial
from time import monotonic

from bench.rig import patiently

CELERY = ("celery", "-A", "bench.peers.with_celery")
CELERY_WORKER = (
    *CELERY,
    "worker",
    "--without-gossip",
    "--without-mingle",
    "--without-heartbeat",
    "-l",
    "error",
)

# The API gives a portfolio only the built-in chains, so the herd's rows are written directly.
_HERD = """
    INSERT INTO schedules (id, kind, chain, portfolio_id, days, times, next_due_at)
    SELECT 'herd:' || id, 'chain', 'herd', id, '{mon,tue,wed,thu,fri,sat,sun}', array[$2::time], $1
    FROM portfolios
"""


async def _check_rows(rig, portfolios):
    counts = await rig.db.fetchrow("SELECT count(*), count(DISTINCT (portfolio, step)) FROM bench")
    assert tuple(counts) == (2 * portfolios,) * 2, f"expected each of {2 * portfolios} rows once: {counts}"


async def fan_out(kind, rig, portfolios, **options):
    await rig.ours("clock", "coordinator", "bench", **options)
    await rig.portfolios(portfolios)
    schedule = await rig.chain("fan", f"{kind}1", f"{kind}2")
    began = monotonic()
    run = await rig.system.run_now(schedule)
    ended = "SELECT status FROM runs WHERE id = $1 AND finished_at IS NOT NULL"
    assert await patiently(partial(rig.db.fetchval, ended, run["id"]), 0.01) == "succeeded"
    seconds = monotonic() - began
    await _check_rows(rig, portfolios)
    return 2 * portfolios / seconds


async def herd(rig, portfolios):
    await rig.ours("clock", "coordinator", "bench", tz="UTC")
    await rig.portfolios(portfolios)
    await rig.chain("herd", "saved1", "saved2")
    due_at = (await rig.system.now() + timedelta(seconds=3)).replace(microsecond=0)
    await rig.db.execute(_HERD, due_at, due_at.time())
    last_end = """
        SELECT max(finished_at) FROM runs WHERE schedule_id LIKE 'herd:%' AND status = 'succeeded'
        HAVING count(*) = $1
    """
    ended_at = await patiently(partial(rig.db.fetchval, last_end, portfolios), 0.5)
    await _check_rows(rig, portfolios)
    return 2 * portfolios / (ended_at - due_at).total_seconds()


async def _peer_rate(rig, portfolios):
    span = "SELECT max(at) - min(at) FROM bench HAVING count(*) >= $1"
    seconds = (await patiently(partial(rig.db.fetchval, span, 2 * portfolios), 1)).total_seconds()
    await _check_rows(rig, portfolios)
    return 2 * portfolios / seconds


async def celery(results, workers, concurrency, rig, portfolios):
    await rig.peer_does("bench.peers.with_celery", "enqueue", portfolios, BENCH_RESULTS=results)
    for number in range(workers):
        rig.peer(*CELERY_WORKER, "-c", concurrency, "-n", f"w{number}", BENCH_RESULTS=results)
    return await _peer_rate(rig, portfolios)


async def dbos(workers, threads, rig, portfolios):
    await rig.peer_does("bench.peers.with_dbos", "migrate")
    for number in range(workers):
        rig.peer("bench.peers.with_dbos", "work", number, portfolios, workers, threads)
    return await _peer_rate(rig, portfolios)


async def procrastinate(workers, concurrency, rig, portfolios):
    await rig.peer_does("bench.peers.with_procrastinate", "enqueue", portfolios)
    for _ in range(workers):
        rig.peer("bench.peers.with_procrastinate", "work", concurrency)
    return await _peer_rate(rig, portfolios)


# Each peer with the (processes, concurrency) that `python -m bench tune` found best on two cores.
PEERS = {
    "Celery, keeping no results": (partial(celery, "none"), (1, 8)),
    "Celery, results in PostgreSQL": (partial(celery, "stored"), (2, 2)),
    "DBOS": (dbos, (1, 2)),
    "Procrastinate": (procrastinate, (1, 4)),
}
TUNINGS = ((1, 2), (1, 4), (1, 8), (1, 16), (2, 2), (2, 4), (2, 8), (3, 4), (2, 16))

OURS = {
    "Fan-out, one insert a step (step.save)": partial(fan_out, "saved"),
    "Fan-out, one insert and one commit a step": partial(fan_out, "alone", database_pool=16),
    "Fan-out, one statement a group (other work)": partial(fan_out, "grouped"),
    "Herd, all due in one second (step.save)": herd,
}
