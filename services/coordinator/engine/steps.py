"""Creating steps. A step holds its exclusion key from here until it is settled."""

from collections.abc import Sequence
from typing import NamedTuple

from contracts.plans import Plan
from ebenezer.runtime.step_store import columns
from services.coordinator.engine import chains
from services.coordinator.engine.turns import Turn

WAITS_ITS_TURN = "waiting for another run to finish this job"
WAITS_FOR_FIGURES = "waiting for fresh figures"

_INSERT = f"""
    WITH added AS (
        INSERT INTO steps (run_id, position, portfolio_id, job, exclusion_key, refreshes, message,
                           phase, status, queued_at, sent_at, not_before)
        SELECT run_id, position, portfolio_id, job, key, refreshes, waits,
            CASE WHEN waits IS NULL THEN 'active' ELSE 'waiting' END,
            CASE WHEN waits IS NULL THEN 'queued' ELSE 'waiting' END,
            app_now(), app_now(), CASE WHEN waits IS NOT NULL THEN '-infinity'::timestamptz END
        FROM (
            SELECT k.*, coalesce(
                k.known_wait,
                (SELECT '{WAITS_ITS_TURN}' FROM steps s WHERE s.exclusion_key = k.key AND s.phase = 'active')
            ) AS waits
            FROM unnest($1::bigint[], $2::smallint[], $3::bigint[], $4::text[], $5::text[], $6::bigint[],
                        $7::text[]) AS k (run_id, position, portfolio_id, job, key, refreshes, known_wait)
            OFFSET 0 -- Look for each holder once, not once for each column that asks.
        ) wanted
        RETURNING run_id, position, portfolio_id, phase
    )
    SELECT run_id, position, portfolio_id FROM added WHERE phase = 'waiting'
"""

_CHUNK = 10_000


class NewStep(NamedTuple):
    run_id: int
    position: int
    portfolio_id: int
    plan: Plan
    schedule_id: str
    first_run_id: int  # Differs from `run_id` in a resume.


async def add_steps(turn: Turn, steps: Sequence[NewStep]) -> None:
    for start in range(0, len(steps), _CHUNK):
        await _add(turn, steps[start : start + _CHUNK])


async def _add(turn: Turn, steps: Sequence[NewStep]) -> None:
    rows, keys = [], set()
    for run_id, position, portfolio, plan, _, first_run_id in steps:
        job = plan.steps[position].job
        key = chains.exclusion_key(job, first_run_id, portfolio)
        waits = WAITS_FOR_FIGURES if job.needs_fresh else WAITS_ITS_TURN if key in keys else None
        keys.add(key)
        rows.append(
            (run_id, position, portfolio, job.name, key, chains.refreshes(plan, position, portfolio), waits)
        )
    waiting = {tuple(row) for row in await turn.db.fetch(_INSERT, *columns(rows))}
    turn.made_waiters |= bool(waiting)
    for run_id, position, portfolio, plan, schedule_id, _ in steps:
        if (run_id, position, portfolio) not in waiting:
            turn.commands.add(plan.steps[position].job, (run_id, position, portfolio), schedule_id)
