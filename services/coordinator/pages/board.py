"""Schedules with the state of each step, and a run's timeline."""

from collections.abc import Sequence
from typing import NamedTuple

from fastapi import APIRouter, Response

from services.coordinator.api.deps import Db
from services.coordinator.api.run_views import Progress, Step, run_in_detail
from services.coordinator.api.runs import RunId, get_run
from services.coordinator.api.schedule_views import Schedule, describe
from services.coordinator.pages import store
from services.coordinator.pages.frame import Anywhere, Search, Start

router = APIRouter()

LANES_A_PAGE = 25


class Row(NamedTuple):
    schedule: Schedule
    progress: dict[int, Progress]  # Of the last run, by position in the chain as it stands now.


def _by_position(schedule: Schedule, progress: Sequence[Progress]) -> dict[int, Progress]:
    jobs = [step.job for step in progress]
    if jobs == schedule.steps:
        return dict(enumerate(progress))
    if len(jobs) == 1 and schedule.steps.count(jobs[0]) == 1:  # One step was run alone.
        return {schedule.steps.index(jobs[0]): progress[0]}
    return {}


async def with_progress(db: Db, schedules: Sequence[Schedule]) -> list[Row]:
    rows = []
    for schedule in schedules:
        last = schedule.last_run
        run = await run_in_detail(db, last.id) if last and last.status != "succeeded" else None
        rows.append(Row(schedule, _by_position(schedule, run.progress if run else ())))
    return rows


async def rows_for(db: Db, *schedule_ids: str) -> list[Row]:
    return await with_progress(db, await describe(db, schedule_ids))


@router.get("/runs/{run_id}")
async def timeline(run_id: RunId, frame: Anywhere, db: Db, search: Search = "", start: Start = 0) -> Response:
    run = await get_run(run_id, db)
    positions = range(len(run.progress))
    found = [
        row[0] for row in await db.fetch(store.LANES, run_id, search, start, LANES_A_PAGE + 1, positions)
    ]
    lanes: dict[int, list[Step]] = {lane: [] for lane in (0, *found[:LANES_A_PAGE])}
    for row in await db.fetch(store.STEPS_IN_LANES, run_id, positions, list(lanes)):
        label = run.progress[row["position"]].label
        lanes[row["portfolio_id"]].append(Step(**row, label=label, portfolio=row["portfolio_id"] or None))
    latest = [schedule.last_run for schedule in await describe(db, [run.schedule])]
    return await frame.show(
        "run.html",
        run=run,
        lanes=[steps for steps in lanes.values() if steps],
        scheduled=bool(latest),
        is_latest=any(last and last.id == run_id for last in latest),
        more=start + LANES_A_PAGE if len(found) > LANES_A_PAGE else None,
    )
