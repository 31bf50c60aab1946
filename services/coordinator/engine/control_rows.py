"""Bringing a `scheduleControl` row up to date once the run that it fired has ended."""

from contracts.messages import RunEnd, RunsFinished
from contracts.plans import read_plan
from ebenezer.timetable import control
from services.coordinator.engine.turns import Turn

ENDED_FIRINGS = """
    FROM control_firings f
    JOIN dues d USING (schedule_id, due_at)
    JOIN scheduleControl c ON c.graphName = f.graph_name
    LEFT JOIN runs r USING (schedule_id, due_at)
    WHERE d.outcome > '' AND (r.id IS NULL OR r.finished_at IS NOT NULL)
"""

# A row locked in someone's open transaction is left for later, so that it delays no other.
_LOCK_ENDED = f"""
    SELECT c.*, f.next_run_at AS fired_for, f.schedule_id, r.id AS run_id, r.status, r.summary, r.plan,
        r.started_at, r.finished_at
    {ENDED_FIRINGS} FOR UPDATE OF c, f SKIP LOCKED
"""

_SET_STATE = """
    WITH forgotten AS (DELETE FROM control_firings WHERE graph_name = $1)
    UPDATE scheduleControl SET currentState = $2, nextRunTs = $3 WHERE graphName = $1
"""

_COUNT_RUN = """
    UPDATE scheduleControl
    SET runCount = least(coalesce(runCount, 0)::bigint + 1, 2147483647),
        secondLastRunTs = lastRunTs, secondLastRunEndTs = lastRunEndTs, lastRunTs = $2, lastRunEndTs = $3
    WHERE graphName = $1
"""

_RAISE_ALERT = """
    INSERT INTO run_alerts (run_id, schedule_id, label, text) VALUES ($1, $2, $3, $4)
    ON CONFLICT (run_id) DO UPDATE SET text = excluded.text
"""


async def end_firings(turn: Turn) -> None:
    states, counted, alerts = [], [], []
    for row in await turn.db.fetch(_LOCK_ENDED):
        name = row["graphname"]
        if row["run_id"] is None:  # It was renamed before its run could start.
            ending = control.Ending(control.NOT_RUNNING, row["nextrunts"])
        elif not read_plan(row["plan"]).steps:
            ending = control.Ending(control.NO_SUCH_CHAIN, row["nextrunts"])
        else:
            ending = control.after_run(
                dict(row),
                fired_for=row["fired_for"],
                succeeded=row["status"] == "succeeded",
                ended_at=row["finished_at"],
            )
            counted.append((name, row["started_at"], row["finished_at"]))
        # Any other state was set by hand during the run, to keep the row from firing again.
        ours = row["currentstate"] in (control.RUNNING, control.NOT_RUNNING)
        states.append((name, ending.state if ours else row["currentstate"], ending.next_run_at))
        if ending.state != control.NOT_RUNNING:
            text = f"Halted with '{ending.state}' until it is set back to notRunning. {row['summary'] or ''}"
            alerts.append((row["run_id"], row["schedule_id"], name, text.strip()))
            if not turn.events:
                end = RunEnd(run=row["run_id"], schedule=row["schedule_id"], status=row["status"])
                turn.events.append(RunsFinished(runs=[end]))
    for statement, rows in ((_SET_STATE, states), (_COUNT_RUN, counted), (_RAISE_ALERT, alerts)):
        if rows:
            await turn.db.executemany(statement, rows)
