"""Runs and steps as the API shows them."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from asyncpg import Record
from pydantic import BaseModel

from contracts.plans import Plan, read_plan
from ebenezer.runtime.database import Queries

RunStatus = Literal["running", "succeeded", "partial", "failed", "stopped", "interrupted", "skipped"]
StepStatus = Literal[
    "waiting", "queued", "running", "succeeded", "skipped", "failed", "stopped", "interrupted"
]

RUN_COLUMNS = "id, schedule_id, trigger, status, due_at, started_at, finished_at, summary, plan"


class Run(BaseModel):
    id: int
    schedule: str
    label: str
    trigger: Literal["schedule", "catch_up", "manual", "step", "resume", "import"]
    status: RunStatus
    due_at: datetime | None
    started_at: datetime
    finished_at: datetime | None
    summary: str


class Progress(BaseModel):
    """The steps at one position of a run."""

    position: int
    job: str
    label: str
    total: int
    done: int
    failed: int
    running: int
    started_at: datetime | None
    finished_at: datetime | None


class RunInDetail(Run):
    progress: list[Progress]


class Step(BaseModel):
    position: int
    job: str
    label: str
    portfolio: int | None
    portfolio_name: str | None
    status: StepStatus
    attempts: int
    queued_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    message: str | None


_COUNTS = """
    SELECT position, status, phase, count(*), min(started_at) AS started_at, max(finished_at) AS finished_at
    FROM steps WHERE run_id = $1 GROUP BY position, status, phase
"""


def run_of(row: Record) -> Run:
    return Run(
        **{name: row[name] for name in ("id", "trigger", "status", "due_at", "started_at", "finished_at")},
        schedule=row["schedule_id"],
        label=read_plan(row["plan"]).label,
        summary=row["summary"] or ("Running" if row["status"] == "running" else "Every step is done"),
    )


def step_of(row: Record, plan: Plan) -> Step:
    return Step(**row, label=plan.steps[row["position"]].job.label, portfolio=row["portfolio_id"] or None)


async def run_in_detail(db: Queries, run_id: int) -> RunInDetail | None:
    query = f"SELECT {RUN_COLUMNS}, cardinality(portfolios) AS portfolios, progress FROM runs WHERE id = $1"
    if (row := await db.fetchrow(query, run_id)) is None:
        return None
    progress = row["progress"]
    if progress is None:
        counts = await db.fetch(_COUNTS, run_id)
        progress = _progress(row, counts)
        # Counting a large run is slow, and once it is over the counts never change.
        if row["finished_at"] and row["portfolios"] > 100 and all(c["phase"] == "settled" for c in counts):
            await db.execute("UPDATE runs SET progress = $2 WHERE id = $1", run_id, progress)
    return RunInDetail(**dict(run_of(row)), progress=progress)


def _progress(run: Record, counts: Sequence[Record]) -> list[Progress]:
    progress = []
    for position, step in enumerate(read_plan(run["plan"]).steps):
        rows = [row for row in counts if row["position"] == position]
        by_status: Counter[str] = Counter()
        for row in rows:
            by_status[row["status"]] += row["count"]
        expected = run["portfolios"] if step.job.per_portfolio else 1
        still_open = any(by_status[status] for status in ("waiting", "queued", "running"))
        progress.append(
            Progress(
                position=position,
                job=step.job.name,
                label=step.job.label,
                total=expected if run["trigger"] != "resume" or not run["finished_at"] else by_status.total(),
                done=by_status["succeeded"] + by_status["skipped"],
                failed=by_status["failed"] + by_status["interrupted"],
                running=by_status["running"],
                started_at=min(filter(None, (row["started_at"] for row in rows)), default=None),
                finished_at=None
                if still_open
                else max(filter(None, (r["finished_at"] for r in rows)), default=None),
            )
        )
    return progress
