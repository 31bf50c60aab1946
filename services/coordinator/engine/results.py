"""Acting on steps that have ended: retry, go on, or halt."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import structlog
from asyncpg import Record

from contracts.plans import Plan, read_plan
from ebenezer.runtime.step_store import StepKey, columns
from services.coordinator.engine import chains, ending
from services.coordinator.engine.starting import lanes_of
from services.coordinator.engine.steps import NewStep, add_steps
from services.coordinator.engine.turns import Turn
from services.coordinator.engine.verdicts import Verdict

log = structlog.get_logger()

# A duplicate or a straggler matches no row: that attempt is already settled.
_SETTLE = """
    UPDATE steps s SET phase = 'settled'
    FROM unnest($1::bigint[], $2::smallint[], $3::bigint[]) AS k (run_id, position, portfolio_id)
    WHERE (s.run_id, s.position, s.portfolio_id) = (k.run_id, k.position, k.portfolio_id)
      AND s.phase <> 'settled' AND s.status NOT IN ('waiting', 'queued', 'running')
    RETURNING s.run_id, s.position, s.portfolio_id, s.status, s.warning, s.attempts, s.retry_after
"""

# A late result never reopens a run.
_OPEN_RUNS = """
    SELECT id, schedule_id, plan, open_steps, troubled, coalesce(resumes[1], id) AS first_run_id
    FROM runs WHERE id = ANY($1) AND finished_at IS NULL
"""

_RETRY = """
    UPDATE steps s SET phase = 'waiting', status = 'waiting', not_before = app_now() + k.wait * interval '1 s'
    FROM unnest($1::bigint[], $2::smallint[], $3::bigint[], $4::float8[])
        AS k (run_id, position, portfolio_id, wait)
    WHERE (s.run_id, s.position, s.portfolio_id) = (k.run_id, k.position, k.portfolio_id)
"""

_LANES = """
    SELECT id, portfolios, starts, shared_start, CASE WHEN id = ANY($2) THEN array(
        SELECT portfolio_id FROM steps WHERE run_id = r.id AND status IN ('failed', 'interrupted')
    ) END AS halted
    FROM runs r WHERE id = ANY($1)
"""

_SAVE_RUNS = """
    UPDATE runs r SET open_steps = k.open_steps, troubled = k.troubled
    FROM unnest($1::bigint[], $2::integer[], $3::boolean[]) AS k (id, open_steps, troubled) WHERE r.id = k.id
"""


@dataclass(slots=True)
class _Run:
    stored: Record
    plan: Plan
    open_steps: int
    troubled: bool
    next_stage: int = 0

    def step(self, position: int, portfolio: int) -> NewStep:
        row = self.stored
        return NewStep(row["id"], position, portfolio, self.plan, row["schedule_id"], row["first_run_id"])


async def settle(turn: Turn, keys: Sequence[StepKey]) -> None:
    ended: dict[int, list[Record]] = defaultdict(list)
    for step in await turn.db.fetch(_SETTLE, *columns(keys)) if keys else ():
        ended[step[0]].append(step)
    if not ended:
        return
    runs = {
        row["id"]: _Run(row, read_plan(row["plan"]), row["open_steps"], row["troubled"])
        for row in await turn.db.fetch(_OPEN_RUNS, list(ended))
    }
    following: list[NewStep] = []
    retries: list[tuple[int, int, int, float]] = []
    for run_id, run in runs.items():
        _advance(run, ended[run_id], following, retries, turn.settings.retry_seconds)
    if retries:
        await turn.db.execute(_RETRY, *columns(retries))
        turn.made_waiters = True
    following += await _enter_next_stages(turn, runs)
    await add_steps(turn, following)

    if changed := [
        (run_id, run.open_steps, run.troubled)
        for run_id, run in runs.items()
        if run.open_steps and (run.open_steps, run.troubled) != run.stored[3:5]
    ]:
        await turn.db.execute(_SAVE_RUNS, *columns(changed))
    over = {run_id: run for run_id, run in runs.items() if not run.open_steps}
    judged = await ending.judge(turn, [run_id for run_id, run in over.items() if run.troubled])
    await ending.end_runs(turn, dict.fromkeys(over, Verdict("succeeded")) | judged)


def _advance(
    run: _Run,
    ended: Sequence[Record],
    following: list[NewStep],
    retries: list[tuple[int, int, int, float]],
    retry_seconds: float,
) -> None:
    plan = run.plan
    run.next_stage = chains.stage_end(plan, ended[0]["position"])
    for run_id, position, portfolio, status, warning, attempts, retry_after in ended:
        if status in chains.DONE:
            # A run that is nothing but a skipped step must not read as if it had done something.
            run.troubled |= warning or (status == "skipped" and len(plan.steps) == 1)
            if position + 1 < run.next_stage:
                following.append(run.step(position + 1, portfolio))
            else:
                run.open_steps -= 1
            continue
        job = plan.steps[position].job
        wait = chains.retry_wait(
            job, attempts, retry_after, base_seconds=retry_seconds, jitter=random.random()
        )
        if wait is None:
            run.troubled = True
            run.open_steps -= 1
        else:
            log.info("step.retry_scheduled", run_id=run_id, job=job.name, portfolio=portfolio, seconds=wait)
            retries.append((run_id, position, portfolio, wait))


async def _enter_next_stages(turn: Turn, runs: dict[int, _Run]) -> list[NewStep]:
    between = [i for i, run in runs.items() if not run.open_steps and run.next_stage < len(run.plan.steps)]
    troubled = [run_id for run_id in between if runs[run_id].troubled]
    steps = []
    for row in await turn.db.fetch(_LANES, between, troubled) if between else ():
        run = runs[row["id"]]
        first = chains.enter(run.plan, run.next_stage, lanes_of(row), set(row["halted"] or ()))
        run.open_steps = len(first)
        steps += [run.step(at, portfolio) for at, portfolio in first]
    return steps
