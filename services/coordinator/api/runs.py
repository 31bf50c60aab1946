"""Runs and their steps."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from contracts.plans import read_plan
from services.coordinator.access.person import Person
from services.coordinator.api import run_views
from services.coordinator.api.deps import Db, Id, TheEngine, Who
from services.coordinator.api.fields import Text
from services.coordinator.api.paging import Page, Paging, page_of
from services.coordinator.api.run_views import RUN_COLUMNS, Run, RunInDetail, RunStatus, Step, StepStatus
from services.coordinator.engine import by_hand
from services.coordinator.problems import Problem
from services.coordinator.schedules import PER_PORTFOLIO

router = APIRouter(prefix="/api/runs", tags=["runs"])

UNSUCCESSFUL: list[RunStatus] = ["partial", "failed", "stopped", "interrupted", "skipped"]

_NEWEST = f"SELECT {RUN_COLUMNS} FROM runs WHERE id < $1 AND {{}} ORDER BY id DESC LIMIT $2"
_NEWEST_OF = f"""
    SELECT r.* FROM unnest($4::text[]) AS k (id) CROSS JOIN LATERAL (
        SELECT {RUN_COLUMNS} FROM runs WHERE schedule_id = k.id AND id < $1 AND {{}} ORDER BY id DESC LIMIT $2
    ) r ORDER BY r.id DESC LIMIT $2
"""
_OF_STATUS = "($3::text[] IS NULL OR status = ANY($3))"
# A partial index is used only by a query that spells out its condition.
_OF_UNSUCCESSFUL_STATUS = "status = ANY($3) AND status NOT IN ('running', 'succeeded')"

STEP_COLUMNS = """
    position, portfolio_id, job, status, attempts, queued_at, started_at, finished_at, message,
    (SELECT name FROM portfolios WHERE id = steps.portfolio_id) AS portfolio_name
"""
_STEPS = f"""
    SELECT {STEP_COLUMNS} FROM steps
    WHERE run_id = $1 AND (position, portfolio_id) > ($2, $3) AND {{}}
    ORDER BY position, portfolio_id LIMIT $4
"""
_ALL_STEPS = _STEPS.format("true")
_SOME_STEPS = _STEPS.format("status = ANY($5)")


def _schedules_of(who: Person) -> list[str] | None:
    if who.portfolios is None:
        return None
    return [f"{chain}:{portfolio}" for portfolio in who.portfolios for chain in PER_PORTFOLIO]


async def visible_run(run_id: Id, who: Who, db: Db) -> int:
    schedule_id, allowed = (
        await db.fetchval("SELECT schedule_id FROM runs WHERE id = $1", run_id),
        _schedules_of(who),
    )
    if schedule_id is None or (allowed is not None and schedule_id not in allowed):
        raise Problem(404, f"there is no run {run_id}")
    return run_id


RunId = Annotated[int, Depends(visible_run)]


@router.get("")
async def list_runs(
    who: Who,
    db: Db,
    paging: Paging,
    schedule: Text | None = None,
    status: Annotated[list[RunStatus] | None, Query()] = None,
) -> Page[Run]:
    """Newest first. `status` may be given more than once."""
    wanted = _schedules_of(who)
    if schedule is not None:
        wanted = [schedule] if wanted is None or schedule in wanted else []
    window = (paging.after(int) or 2**63 - 1, paging.limit + 1, status or None)
    condition = _OF_UNSUCCESSFUL_STATUS if status and set(status) <= set(UNSUCCESSFUL) else _OF_STATUS
    if wanted is None:
        rows = await db.fetch(_NEWEST.format(condition), *window)
    else:
        rows = await db.fetch(_NEWEST_OF.format(condition), *window, wanted)
    return page_of([run_views.run_of(row) for row in rows], paging, lambda run: run.id)


@router.get("/{run_id}")
async def get_run(run_id: RunId, db: Db) -> RunInDetail:
    if run := await run_views.run_in_detail(db, run_id):
        return run
    raise Problem(404, f"there is no run {run_id}")


@router.get("/{run_id}/steps")
async def list_steps(
    run_id: RunId, db: Db, paging: Paging, status: Annotated[list[StepStatus] | None, Query()] = None
) -> Page[Step]:
    """In the chain's order, then by portfolio. `status` may be given more than once."""
    plan = read_plan(await db.fetchval("SELECT plan FROM runs WHERE id = $1", run_id))
    window = (run_id, *(paging.after(tuple[int, int]) or (-1, 0)), paging.limit + 1)
    rows = await (db.fetch(_SOME_STEPS, *window, status) if status else db.fetch(_ALL_STEPS, *window))
    steps = [run_views.step_of(row, plan) for row in rows]
    return page_of(steps, paging, lambda step: (step.position, step.portfolio or 0))


@router.post("/{run_id}/resume", status_code=202)
async def resume_run(run_id: RunId, db: Db, engine: TheEngine) -> RunInDetail:
    """Start a run of the steps that this one did not finish."""
    return await get_run(await engine.turn(lambda turn: by_hand.resume(turn, run_id)), db)
