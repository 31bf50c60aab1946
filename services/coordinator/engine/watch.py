"""Ending the steps that will never end by themselves, so that every run ends.

Each wait is counted from when the database was last reachable again, so its outage, or a jump of
its clock, cuts nothing.
"""

from datetime import datetime, timedelta

import structlog
from asyncpg import Record

from contracts.plans import read_plan
from ebenezer.runtime.database import Queries
from ebenezer.runtime.settings import Settings
from ebenezer.runtime.step_store import columns, key_of
from services.coordinator.engine import results
from services.coordinator.engine.turns import Engine, Turn
from services.coordinator.engine.verdicts import RESTART

log = structlog.get_logger()

# A worker enforces time limits itself. This is for one that cannot, and allows for a group
# that used its time and was then tried step by step.
_OVERDUE_MARGIN = timedelta(seconds=30)

_BE_PRESENT = """
    UPDATE presence
    SET seen_at = app_now(), since = CASE
        WHEN seen_at BETWEEN app_now() - CASE needs WHEN 'database' THEN $2::interval ELSE '10 s' END
            AND app_now() + '1 s'
        THEN since ELSE app_now() END
    WHERE needs = ANY($1)
    RETURNING EXISTS (SELECT FROM steps WHERE phase = 'active')
"""

_SUSPECTS = """
    WITH steady AS MATERIALIZED (
        SELECT CASE WHEN seen_at BETWEEN app_now() - $1::interval / 2 AND app_now() + '1 s'
            THEN since ELSE app_now() END AS since
        FROM presence WHERE needs = 'database'
    ), suspects AS MATERIALIZED (
        SELECT s.*, greatest(s.started_at, since) AS began_at,
            s.status = 'running' AND since < app_now() - $1::interval
                AND s.started_at NOT BETWEEN app_now() - $1::interval AND app_now() + '1 s'
                AND s.worker_id <> ALL (array(
                    SELECT id FROM workers
                    WHERE seen_at BETWEEN app_now() - $1::interval AND app_now() + '1 s'
                )) AS lapsed
        FROM steps s, steady
        WHERE s.phase = 'active' AND CASE s.status
            WHEN 'running' THEN s.started_at NOT BETWEEN app_now() - $1::interval AND app_now() + '1 s'
            WHEN 'queued' THEN greatest(s.queued_at, since) < app_now() - $2::interval
              AND s.job <> ALL (array(
                SELECT unnest(jobs) FROM workers
                WHERE seen_at BETWEEN app_now() - greatest($2::interval, $1::interval / 2)
                    AND app_now() + '1 s'
            ))
        END
    )
    SELECT run_id, position, portfolio_id, attempts, status, lapsed, began_at, app_now() AS now,
        (SELECT plan FROM runs WHERE id = run_id) AS plan
    FROM suspects
"""

# A row that its worker has locked is about to be saved to, so that worker is not dead.
_END = """
    UPDATE steps s SET status = k.status, message = k.message, finished_at = app_now()
    FROM (
        SELECT k.* FROM unnest($1::bigint[], $2::smallint[], $3::bigint[], $4::smallint[], $5::text[],
                               $6::text[], $7::text[])
            AS k (run_id, position, portfolio_id, attempts, was, status, message)
        JOIN steps s USING (run_id, position, portfolio_id, attempts)
        WHERE s.status = k.was FOR UPDATE OF s SKIP LOCKED
    ) k
    WHERE (s.run_id, s.position, s.portfolio_id) = (k.run_id, k.position, k.portfolio_id)
    RETURNING s.run_id, s.position, s.portfolio_id, s.job, s.status, s.message
"""


async def watch(engine: Engine) -> None:
    context = engine.context
    present = ["database"] if context.bus.not_ready() else ["database", "broker"]
    longest_gap = timedelta(seconds=context.settings.claim_seconds * 0.4)
    any_steps = await context.control.fetchval(_BE_PRESENT, present, longest_gap)
    if any_steps and await _doomed(context.control, context.settings):
        await engine.turn(_end_doomed)
        engine.release_now.set()


def _fate(step: Record) -> tuple[str, str] | None:
    job = read_plan(step["plan"]).steps[step["position"]].job
    began_at: datetime = step["began_at"]
    if step["lapsed"]:
        return "interrupted", RESTART
    if step["status"] == "queued":
        return "failed", f"no {job.service} service is running"
    if step["now"] - began_at > 2 * timedelta(seconds=job.time_limit_seconds) + _OVERDUE_MARGIN:
        return "failed", f"it took longer than its time limit of {job.time_limit_seconds:g} s"
    return None


async def _doomed(db: Queries, settings: Settings) -> list[tuple[object, ...]]:
    claim, no_service = (timedelta(seconds=s) for s in (settings.claim_seconds, settings.no_service_seconds))
    return [
        (*step[:5], *fate) for step in await db.fetch(_SUSPECTS, claim, no_service) if (fate := _fate(step))
    ]


async def _end_doomed(turn: Turn) -> None:
    # Asked again, now that it is our turn.
    if doomed := await _doomed(turn.db, turn.settings):
        ended = await turn.db.fetch(_END, *columns(doomed))
        for run_id, job, status, message in {(step["run_id"], *step[3:]) for step in ended}:
            log.warning(f"step.{status}", run_id=run_id, job=job, reason=message)
        await results.settle(turn, [key_of(step) for step in ended])
