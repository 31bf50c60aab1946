"""Starting runs: from the top of a chain, or from where an earlier run left off."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import structlog
from asyncpg import Record

from contracts.plans import Plan, read_plan
from ebenezer.runtime.step_store import columns
from services.coordinator.engine import chains
from services.coordinator.engine.chains import Lanes
from services.coordinator.engine.steps import NewStep, add_steps
from services.coordinator.engine.turns import Turn

log = structlog.get_logger()

# Either unique key may refuse a row: one active run per schedule, and one run per due time.
_INSERT = """
    INSERT INTO runs (schedule_id, trigger, due_at, summary, unattended, lineage, plan, portfolios, starts,
                      shared_start, open_steps, resumes, status, started_at)
    SELECT schedule_id, trigger, due_at, summary, unattended, coalesce(lineage, gen_random_uuid()), plan,
        portfolios::bigint[], starts::smallint[], shared_start, open_steps, resumes::bigint[],
        'running', app_now()
    FROM unnest($1::text[], $2::text[], $3::timestamptz[], $4::text[], $5::boolean[], $6::uuid[], $7::text[],
                $8::text[], $9::text[], $10::smallint[], $11::integer[], $12::text[])
        AS k (schedule_id, trigger, due_at, summary, unattended, lineage, plan, portfolios, starts,
              shared_start, open_steps, resumes)
    ON CONFLICT DO NOTHING
    RETURNING schedule_id, id
"""

_LAST_DONE = """
    SELECT portfolio_id, max(position) FROM steps
    WHERE run_id = $1 AND status IN ('succeeded', 'skipped') GROUP BY portfolio_id
"""


class NewRun(NamedTuple):
    schedule_id: str
    trigger: str
    plan: Plan
    lanes: Lanes | None = None  # None: every portfolio, from the start.
    due_at: datetime | None = None
    summary: str | None = None
    unattended: bool = False
    lineage: UUID | None = None
    resumes: Sequence[int] = ()


class Started(NamedTuple):
    ids: dict[str, int]  # By schedule. One that is busy is left out.
    empty: list[int]  # Runs with nothing to do, which the caller must end.


def lanes_for(portfolio_id: int | None) -> Lanes | None:
    return None if portfolio_id is None else Lanes({portfolio_id: 0})


def lanes_of(run: Record) -> Lanes:
    starts = run["starts"] or [0] * len(run["portfolios"])
    return Lanes(dict(zip(run["portfolios"], starts, strict=True)), run["shared_start"])


def _array(numbers: Iterable[int]) -> str:
    """Arrays of differing lengths can only be passed side by side as text."""
    return "{" + ",".join(map(str, numbers)) + "}"


async def begin_runs(turn: Turn, runs: Sequence[NewRun]) -> Started:
    if not runs:
        return Started({}, [])
    everyone = nobody = Lanes({})
    if any(run.lanes is None and run.plan.has_portfolio_steps for run in runs):
        ids = await turn.db.fetchval("SELECT array(SELECT id FROM portfolios ORDER BY id)")
        everyone = Lanes(dict.fromkeys(ids, 0))
    rows, first_steps = [], []
    for run in runs:
        lanes = run.lanes or (everyone if run.plan.has_portfolio_steps else nobody)
        first_steps.append(chains.enter(run.plan, 0, lanes))
        starts = _array(lanes.starts.values()) if any(lanes.starts.values()) else None
        about = (run.schedule_id, run.trigger, run.due_at, run.summary, run.unattended, run.lineage)
        who = (_array(lanes.starts), starts, lanes.shared_start)
        resumes = _array(run.resumes) if run.resumes else None
        rows.append((*about, run.plan.text, *who, len(first_steps[-1]), resumes))
    started = Started({row[0]: row[1] for row in await turn.db.fetch(_INSERT, *columns(rows))}, [])
    steps = []
    for run, first in zip(runs, first_steps, strict=True):
        if run_id := started.ids.get(run.schedule_id):
            first_run_id = run.resumes[0] if run.resumes else run_id
            steps += [NewStep(run_id, *lane, run.plan, run.schedule_id, first_run_id) for lane in first]
            if not first:
                started.empty.append(run_id)
    await add_steps(turn, steps)
    turn.after_commit.append(lambda: _log(runs, started.ids))
    return started


def _log(runs: Sequence[NewRun], ids: dict[str, int]) -> None:
    if len(ids) > 20:
        log.info(
            "runs.started", count=len(ids), first_run_id=min(ids.values()), last_run_id=max(ids.values())
        )
        return
    for run in runs:
        if run.schedule_id in ids:
            log.info(
                "run.started", run_id=ids[run.schedule_id], schedule=run.schedule_id, trigger=run.trigger
            )


async def resumption(turn: Turn, run_id: int, *, unattended: bool) -> NewRun:
    """A run of the steps that this one did not finish."""
    [run] = await turn.db.fetch("SELECT * FROM runs WHERE id = $1", run_id)
    plan = read_plan(run["plan"])
    last_done = {row[0]: row[1] for row in await turn.db.fetch(_LAST_DONE, run_id)}
    lanes = chains.unfinished(plan, lanes_of(run), last_done)
    descent = {"lineage": run["lineage"], "resumes": [*(run["resumes"] or ()), run_id]}
    return NewRun(run["schedule_id"], "resume", plan, lanes, unattended=unattended, **descent)
