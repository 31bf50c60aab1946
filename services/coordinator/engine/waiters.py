"""Releasing what waits: retries, steps whose turn has come, reports, held catch-ups and imports."""

import asyncio
from collections import defaultdict
from datetime import timedelta
from time import monotonic

from contracts.messages import SHARED
from contracts.plans import read_plan
from ebenezer.runtime.step_store import columns, key_of
from services.coordinator.engine import control_rows, dues, ending
from services.coordinator.engine.chains import Lanes
from services.coordinator.engine.plans import plans_for
from services.coordinator.engine.starting import NewRun
from services.coordinator.engine.turns import Engine, Turn

IMPORT = "import"
CLOCK_IS_RUNNING = "SELECT renewed_at > app_now() - '1 min'::interval FROM clock_lease"

_NO_ACTIVE_RUN = "NOT EXISTS (SELECT FROM runs WHERE schedule_id = {} AND status = 'running')"

_LOOK = f"""
    SELECT
        (SELECT extract(epoch FROM greatest(min(not_before), app_now()) - app_now())::float8
         FROM steps WHERE phase = 'waiting') AS step_in,
        EXISTS (SELECT FROM dues WHERE outcome IS NULL AND held) AS any_held,
        array(SELECT schedule_id::text FROM dues d
              WHERE outcome IS NULL AND held AND {_NO_ACTIVE_RUN.format("d.schedule_id")}) AS free_dues,
        EXISTS (SELECT FROM refreshes_owed) AS any_refreshes,
        {_NO_ACTIVE_RUN.format(repr(IMPORT))} AS may_refresh,
        EXISTS (SELECT {control_rows.ENDED_FIRINGS}) AS firings
"""

# The wait for fresh figures counts only time during which a coordinator was there.
_FREE_STEPS = """
    SELECT s.run_id, s.position, s.portfolio_id, s.exclusion_key, r.schedule_id, r.plan,
        s.attempts = 0 AND app_now() - $1::interval
            < greatest(s.queued_at, (SELECT since FROM presence WHERE needs = 'broker')) AS patient
    FROM steps s CROSS JOIN LATERAL (SELECT schedule_id, plan FROM runs WHERE id = s.run_id LIMIT 1) r
    WHERE s.phase = 'waiting' AND s.not_before <= app_now()
      AND (SELECT true FROM steps h WHERE h.exclusion_key = s.exclusion_key AND h.phase = 'active') IS NULL
    ORDER BY s.queued_at, s.run_id
"""

_REFRESHING = f"""
    SELECT refreshes, (SELECT schedule_id FROM runs WHERE id = run_id AND finished_at IS NULL) FROM (
        SELECT refreshes, run_id FROM steps WHERE phase = 'active' AND refreshes IS NOT NULL
        UNION SELECT refreshes, run_id FROM steps WHERE phase = 'waiting' AND refreshes IS NOT NULL
    ) open
    UNION ALL SELECT portfolio_id, '{IMPORT}' FROM refreshes_owed
"""

# A time that the clock has yet to record is owed too, so long as there is a clock to record it.
_OWED_RUNS = f"""
    SELECT kind, chain, portfolio_id, s.id FROM dues d JOIN schedules s ON s.id = d.schedule_id
    WHERE d.outcome IS NULL
    UNION ALL
    SELECT kind, chain, portfolio_id, id FROM schedules
    WHERE wake_at <= app_now() AND ({CLOCK_IS_RUNNING})
"""

_RELEASE = """
    UPDATE steps s
    SET phase = 'active', status = 'queued', queued_at = app_now(), sent_at = app_now(), resends = 0,
        not_before = NULL, retry_after = NULL, message = NULL, finished_at = NULL
    FROM unnest($1::bigint[], $2::smallint[], $3::bigint[]) AS k (run_id, position, portfolio_id)
    WHERE (s.run_id, s.position, s.portfolio_id) = (k.run_id, k.position, k.portfolio_id)
"""

# A row is locked while an import that asked for it is still being written.
_TAKE_REFRESHES = """
    DELETE FROM refreshes_owed
    WHERE portfolio_id = ANY(array(SELECT portfolio_id FROM refreshes_owed FOR UPDATE SKIP LOCKED))
    RETURNING portfolio_id
"""


async def release(engine: Engine) -> float | None:
    """Returns the seconds until the next retry."""
    began = monotonic()
    [found] = await engine.context.control.fetch(_LOOK)
    step_in: float | None = found["step_in"]
    engine.has_waiters = step_in is not None or found["any_held"] or found["any_refreshes"]
    if found["firings"]:
        await engine.turn(control_rows.end_firings)
    if found["free_dues"]:
        await engine.turn(lambda turn: dues.take_up(turn, found["free_dues"]))
    if found["any_refreshes"] and found["may_refresh"]:
        await engine.turn(_price_changed_books)
    if step_in == 0:
        await engine.turn(_release_steps)
        # Thousands may be waiting, and looking them over must leave time for what they wait for.
        await asyncio.sleep(min(3 * (monotonic() - began), 1))
    return step_in or None


async def _release_steps(turn: Turn) -> None:
    free = await turn.db.fetch(_FREE_STEPS, timedelta(seconds=turn.settings.fresh_wait_seconds))
    refreshing = None
    released = {}
    for step in free:
        job, schedule_id = read_plan(step["plan"]).steps[step["position"]].job, step["schedule_id"]
        if job.needs_fresh and step["patient"]:
            refreshing = await _who_refreshes(turn) if refreshing is None else refreshing
            if (refreshing[SHARED] | refreshing[step["portfolio_id"]]) - {schedule_id, None}:
                continue
        if step["exclusion_key"] not in released:
            released[step["exclusion_key"]] = key_of(step)
            turn.commands.add(job, key_of(step), schedule_id)
    if released:
        await turn.db.execute(_RELEASE, *columns(released.values()))


async def _who_refreshes(turn: Turn) -> dict[int, set[str | None]]:
    """For each portfolio (0: all of them), the schedules that are about to change its figures."""
    refreshing: dict[int, set[str | None]] = defaultdict(set)
    for portfolio, schedule_id in await turn.db.fetch(_REFRESHING):
        refreshing[portfolio].add(schedule_id)
    owed = await turn.db.fetch(_OWED_RUNS)
    plans = await plans_for(turn.db, (row[:2] for row in owed))
    for row in owed:
        if plans[row[:2]].last_refresh >= 0:
            refreshing[row["portfolio_id"] or SHARED].add(row["id"])
    return refreshing


async def _price_changed_books(turn: Turn) -> None:
    """One run for every portfolio that is waiting, so that a burst of imports shares a fetch."""
    if not await turn.db.fetchval(f"SELECT {_NO_ACTIVE_RUN.format('$1')}", IMPORT):
        return
    if portfolios := sorted(row[0] for row in await turn.db.fetch(_TAKE_REFRESHES)):
        [plan] = (await plans_for(turn.db, [("builtin", IMPORT)])).values()
        await ending.start_runs(turn, [NewRun(IMPORT, "import", plan, Lanes(dict.fromkeys(portfolios, 0)))])
