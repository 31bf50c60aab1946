"""Schedules as the API shows them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from asyncpg import Record
from cronsim import CronSimError
from pydantic import BaseModel, Field

from ebenezer.runtime.cursors import stored_zone, timetable_of
from ebenezer.runtime.database import Queries
from ebenezer.timetable import control
from ebenezer.timetable.catch_up import catch_up_label
from ebenezer.timetable.times import Day, preview
from services.coordinator.api.fields import TimeOfDay
from services.coordinator.api.run_views import RUN_COLUMNS, Run, run_of
from services.coordinator.engine.plans import plans_for


class Schedule(BaseModel):
    id: str
    label: str
    kind: Literal["builtin", "chain", "control"]
    portfolio: int | None
    portfolio_name: str | None
    steps: list[str]
    step_labels: list[str]
    enabled: bool
    days: list[Day]
    times: list[TimeOfDay]
    cron: str | None
    state: str | None = Field(description="A `scheduleControl` row's `currentState`.")
    next_due_at: datetime | None
    next_times: list[datetime] = Field(description="The next five, when one schedule is asked for.")
    last_run: Run | None
    catch_up: str | None = Field(description="The latest catch-up's label, until the next run on time.")


# A skipped due time is in the list of runs, but is not how the last run went.
_ABOUT = """
    SELECT s.*, (SELECT name FROM portfolios WHERE id = s.portfolio_id) AS portfolio_name,
        c.currentState AS state, c.nextRunTs AS control_at,
        (SELECT id FROM runs WHERE schedule_id = s.id AND status <> 'skipped' ORDER BY id DESC LIMIT 1)
            AS run_id,
        timed.trigger, timed.due_at, timed.started_at
    FROM unnest($1::text[]) WITH ORDINALITY AS k (id, place)
    CROSS JOIN LATERAL (SELECT * FROM schedules WHERE id = k.id LIMIT 1) s
    LEFT JOIN LATERAL (
        SELECT * FROM scheduleControl WHERE s.kind = 'control' AND graphName = s.chain LIMIT 1
    ) c ON true
    LEFT JOIN LATERAL (
        SELECT trigger, due_at, started_at FROM runs
        WHERE schedule_id = s.id AND due_at IS NOT NULL AND status <> 'skipped' ORDER BY due_at DESC LIMIT 1
    ) timed ON true
    ORDER BY k.place
"""

_RUNS = f"SELECT {RUN_COLUMNS} FROM runs WHERE id = ANY($1)"


def _enabled_and_next(row: Record) -> tuple[bool, datetime | None]:
    if row["kind"] != "control":
        return row["enabled"], row["next_due_at"]
    active = row["control_at"] < control.NOT_YET_ACTIVE and row["state"] in (
        control.NOT_RUNNING,
        control.RUNNING,
    )
    return active, row["control_at"] if active and row["state"] == control.NOT_RUNNING else None


async def describe(db: Queries, schedule_ids: Sequence[str], *, ahead: int = 0) -> list[Schedule]:
    rows = await db.fetch(_ABOUT, schedule_ids)
    runs = {run["id"]: run_of(run) for run in await db.fetch(_RUNS, [row["run_id"] for row in rows])}
    plans, zone = await plans_for(db, ((row["kind"], row["chain"]) for row in rows)), await stored_zone(db)
    described = []
    for row in rows:
        plan = plans[row["kind"], row["chain"]]
        enabled, next_due_at = _enabled_and_next(row)
        try:
            next_times = preview(timetable_of(row), zone, next_due_at, ahead)
        except CronSimError:  # Stored by hand in SQL. It must be shown, to be mended.
            next_times = []
        described.append(
            Schedule(
                **{
                    name: row[name]
                    for name in ("id", "kind", "portfolio_name", "days", "times", "cron", "state")
                },
                label=plan.label,
                portfolio=row["portfolio_id"],
                steps=[step.job.name for step in plan.steps],
                step_labels=[step.job.label for step in plan.steps],
                enabled=enabled,
                next_due_at=next_due_at and next_due_at.astimezone(zone),
                next_times=[at.astimezone(zone) for at in next_times],
                last_run=runs.get(row["run_id"]),
                catch_up=catch_up_label(row["due_at"], row["started_at"], zone)
                if row["trigger"] == "catch_up"
                else None,
            )
        )
    return described
