"""Schedules: seeing them, and running or stopping them by hand."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from ebenezer.timetable import control
from services.coordinator.api.deps import Db, Owner, TheEngine, Who
from services.coordinator.api.fields import Text
from services.coordinator.api.paging import Page, Paging, page_of
from services.coordinator.api.run_views import RunInDetail
from services.coordinator.api.runs import get_run
from services.coordinator.api.schedule_views import Schedule, describe
from services.coordinator.engine import by_hand
from services.coordinator.problems import Problem
from services.coordinator.schedules import UNLISTED

router = APIRouter(prefix="/api/schedules", tags=["schedules"])

_INSTANCE_WIDE = """
    SELECT 0, seq, id FROM schedules WHERE portfolio_id IS NULL AND seq > $1 AND id <> ALL($3)
    ORDER BY portfolio_id, seq LIMIT $2
"""
_OF_PORTFOLIOS = """
    SELECT portfolio_id, seq, id FROM schedules WHERE (portfolio_id, seq) > ($1, $2) AND {}
    ORDER BY portfolio_id, seq LIMIT $3
"""

_SET_GOING = (
    "UPDATE scheduleControl SET currentState = $2 WHERE graphName = $1 AND currentState <> $3 RETURNING true"
)


async def visible_schedule(schedule_id: Text, who: Who, db: Db) -> str:
    row = await db.fetchrow("SELECT portfolio_id FROM schedules WHERE id = $1", schedule_id)
    if row is not None and row["portfolio_id"] is None and not who.is_owner:
        raise Problem(403, "only the owner may see or run this schedule")
    if row is None or not who.may_see(row["portfolio_id"]):
        raise Problem(404, f"there is no schedule {schedule_id!r}")
    return schedule_id


# A `scheduleControl` row may have a slash in its name.
ScheduleId = Annotated[str, Depends(visible_schedule)]


@router.get("")
async def list_schedules(
    who: Who, db: Db, paging: Paging, portfolio: Annotated[int | None, Query(ge=0, lt=2**63)] = None
) -> Page[Schedule]:
    """The instance's own first. `portfolio` keeps only that portfolio's, or with 0 the instance's."""
    after_portfolio, after_seq = paging.after(tuple[int, int]) or (0, 0)
    wanted = who.portfolios if portfolio is None else {portfolio} if who.may_see(portfolio) else set()
    rows = []
    if who.is_owner and not portfolio and not after_portfolio:
        rows = await db.fetch(_INSTANCE_WIDE, after_seq, paging.limit + 1, UNLISTED)
    window = (after_portfolio, after_seq, paging.limit + 1 - len(rows))
    if wanted is None:
        rows += await db.fetch(_OF_PORTFOLIOS.format("true"), *window)
    else:
        rows += await db.fetch(_OF_PORTFOLIOS.format("portfolio_id = ANY($4)"), *window, wanted)
    page = page_of([tuple(row) for row in rows], paging, lambda row: row[:2])
    return Page(items=await describe(db, [row[2] for row in page.items]), next=page.next)


@router.post("/{schedule_id:path}/steps/{job}/run", status_code=202)
async def run_step(
    schedule_id: ScheduleId, job: Text, db: Db, engine: TheEngine, position: int | None = None
) -> RunInDetail:
    """Run one step alone. Where a job appears twice, `position` (from 0) says which; the first by default."""
    return await get_run(
        await engine.turn(lambda turn: by_hand.run_now(turn, schedule_id, job, position)), db
    )


@router.post("/{schedule_id:path}/run", status_code=202)
async def run_now(schedule_id: ScheduleId, db: Db, engine: TheEngine) -> RunInDetail:
    """Start the whole chain, even if the schedule is off. 409 while a run is active."""
    return await get_run(await engine.turn(lambda turn: by_hand.run_now(turn, schedule_id)), db)


@router.post("/{schedule_id:path}/stop")
async def stop(schedule_id: ScheduleId, db: Db, engine: TheEngine) -> RunInDetail:
    """Halt the active run. 409 if there is none."""
    return await get_run(await engine.turn(lambda turn: by_hand.stop(turn, schedule_id)), db)


@router.post("/{schedule_id:path}/reset")
async def reset(schedule_id: ScheduleId, _: Owner, db: Db) -> Schedule:
    """Set a halted `scheduleControl` row back to `notRunning`."""
    kind, _colon, name = schedule_id.partition(":")
    if kind != "control" or not await db.fetchval(_SET_GOING, name, control.NOT_RUNNING, control.RUNNING):
        raise Problem(409, f"{schedule_id!r} is not a halted scheduleControl row")
    return await get_schedule(schedule_id, db)


@router.get("/{schedule_id:path}")
async def get_schedule(schedule_id: ScheduleId, db: Db) -> Schedule:
    for schedule in await describe(db, [schedule_id], ahead=5):
        return schedule
    raise Problem(404, f"there is no schedule {schedule_id!r}")
