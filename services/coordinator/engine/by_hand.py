"""Run now, Stop and Resume. Each returns the id of the run."""

from contracts.messages import RunStopped
from services.coordinator.engine import ending, starting
from services.coordinator.engine.plans import plans_for
from services.coordinator.engine.starting import NewRun
from services.coordinator.engine.turns import Turn
from services.coordinator.engine.verdicts import STOPPED, Verdict
from services.coordinator.problems import Problem

_SCHEDULE = "SELECT kind, chain, portfolio_id FROM schedules WHERE id = $1"
_ACTIVE = "SELECT id FROM runs WHERE schedule_id = $1 AND status = 'running'"
_TO_RESUME = """
    SELECT schedule_id, status, EXISTS (SELECT FROM schedules WHERE id = r.schedule_id) AS scheduled,
        (SELECT id FROM runs WHERE schedule_id = r.schedule_id AND status <> 'skipped'
         ORDER BY id DESC LIMIT 1) AS latest
    FROM runs r WHERE id = $1
"""


async def run_now(turn: Turn, schedule_id: str, job: str | None = None, position: int | None = None) -> int:
    """The whole chain, or only `job`. `position` tells apart two steps of one job."""
    schedule = await turn.db.fetchrow(_SCHEDULE, schedule_id)
    if schedule is None:
        raise Problem(404, f"there is no schedule {schedule_id!r}")
    [plan] = (await plans_for(turn.db, [schedule[:2]])).values()
    if job is not None:
        found = [s for at, s in enumerate(plan.steps) if s.job.name == job and position in (None, at)]
        if not found:
            where = "" if position is None else f" at position {position}"
            steps = ", ".join(step.job.name for step in plan.steps)
            raise Problem(422, f"{schedule_id!r} has no step {job!r}{where}; its steps are: {steps}")
        plan = type(plan)(label=plan.label, steps=(found[0],))
    lanes = starting.lanes_for(schedule["portfolio_id"])
    return await _start(turn, NewRun(schedule_id, "manual" if job is None else "step", plan, lanes))


async def stop(turn: Turn, schedule_id: str) -> int:
    run_id: int | None = await turn.db.fetchval(_ACTIVE, schedule_id)
    if run_id is None:
        raise Problem(409, f"{schedule_id!r} has no active run to stop")
    turn.events.append(RunStopped(run=run_id, schedule=schedule_id))
    await ending.halt(turn, run_id, Verdict("stopped", STOPPED))
    return run_id


async def resume(turn: Turn, run_id: int) -> int:
    run = await turn.db.fetchrow(_TO_RESUME, run_id)
    if run is None:
        raise Problem(404, f"there is no run {run_id}")
    if not run["scheduled"]:
        raise Problem(409, f"the schedule of run {run_id} has been deleted")
    if run["status"] in ("running", "succeeded", "skipped"):
        raise Problem(409, f"run {run_id} has the status {run['status']!r}, so there is nothing to resume")
    if run["latest"] != run_id:
        raise Problem(409, f"only a schedule's latest run can be resumed, and that is run {run['latest']}")
    return await _start(turn, await starting.resumption(turn, run_id, unattended=False))


async def _start(turn: Turn, run: NewRun) -> int:
    if not run.plan.steps:
        raise Problem(422, f"there is no chain called {run.plan.label!r}; define it first")
    started = await ending.start_runs(turn, [run])
    if not started:
        active = await turn.db.fetchval(_ACTIVE, run.schedule_id)
        raise Problem(409, f"{run.schedule_id!r} is already running, as run {active}; wait for it or stop it")
    return started[run.schedule_id]
