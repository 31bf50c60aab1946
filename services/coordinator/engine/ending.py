"""Ending runs, and what follows: the event, the alert, a `scheduleControl` row's next time, a resume."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import structlog
from asyncpg import Record

from contracts.messages import RunEnd, RunsFinished
from contracts.plans import read_plan
from ebenezer.runtime import metrics
from ebenezer.runtime.step_store import columns
from services.coordinator.engine import control_rows, starting
from services.coordinator.engine.turns import Turn
from services.coordinator.engine.verdicts import Trouble, Verdict, verdict

log = structlog.get_logger()

_TO_JUDGE = """
    SELECT id, plan, (SELECT count(*) FROM portfolios p WHERE p.id = ANY(r.portfolios)) AS portfolios
    FROM runs r WHERE id = ANY($1)
"""

# A portfolio that was deleted meanwhile counts neither way.
_TROUBLES = """
    SELECT s.run_id, s.position, s.portfolio_id, p.name, s.status, s.message
    FROM steps s LEFT JOIN portfolios p ON p.id = s.portfolio_id
    WHERE s.run_id = ANY($1)
      AND (s.status IN ('failed', 'interrupted') OR s.warning
           OR (s.status = 'skipped' AND s.run_id = ANY($2)))
      AND (s.portfolio_id = 0 OR p.id IS NOT NULL)
    ORDER BY s.run_id, s.position, s.portfolio_id
"""

# A catch-up's summary begins with its label, which was stored at the start.
_END = """
    UPDATE runs r
    SET status = k.status, finished_at = app_now(), open_steps = 0,
        summary = nullif(concat_ws('. ', r.summary, k.summary), '')
    FROM unnest($1::bigint[], $2::text[], $3::text[]) AS k (id, status, summary)
    WHERE r.id = k.id AND r.finished_at IS NULL
    RETURNING r.id, r.schedule_id, r.status, r.summary, r.trigger, r.unattended, r.started_at, r.finished_at,
        CASE WHEN r.status <> 'succeeded' THEN r.plan END AS plan
"""

_HALT_STEPS = """
    UPDATE steps SET status = $2, message = $3, phase = 'settled', finished_at = app_now()
    WHERE run_id = $1 AND status IN ('waiting', 'queued')
"""

_RAISE_ALERTS = """
    INSERT INTO run_alerts (run_id, schedule_id, label, text)
    SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[], $4::text[])
"""

_OWED_NOTHING = """
    SELECT id FROM schedules s
    WHERE id = ANY($1) AND kind <> 'control' AND (wake_at IS NULL OR wake_at > app_now())
      AND NOT EXISTS (SELECT FROM dues d WHERE d.schedule_id = s.id AND d.outcome IS NULL)
"""


async def start_runs(turn: Turn, runs: Sequence[starting.NewRun]) -> dict[str, int]:
    """The new runs' ids, by schedule. One with nothing to do ends at once."""
    started = await starting.begin_runs(turn, runs)
    await end_runs(turn, await judge(turn, started.empty))
    return started.ids


async def judge(turn: Turn, run_ids: Sequence[int]) -> dict[int, Verdict]:
    if not run_ids:
        return {}
    runs = await turn.db.fetch(_TO_JUDGE, run_ids)
    of_one_step = [run["id"] for run in runs if len(read_plan(run["plan"]).steps) == 1]
    troubles = defaultdict(list)
    for run_id, *trouble in await turn.db.fetch(_TROUBLES, run_ids, of_one_step):
        troubles[run_id].append(Trouble(*trouble))
    return {
        run["id"]: verdict(read_plan(run["plan"]), run["portfolios"], troubles[run["id"]]) for run in runs
    }


async def halt(turn: Turn, run_id: int, why: Verdict) -> None:
    """End a run now. A step in progress keeps its key until its worker lets go."""
    await turn.db.execute(_HALT_STEPS, run_id, *why)
    await end_runs(turn, {run_id: why})
    turn.made_waiters = True  # Keys have come free.


async def end_runs(turn: Turn, verdicts: Mapping[int, Verdict]) -> None:
    if not verdicts:
        return
    ended = await turn.db.fetch(_END, *columns((run_id, *end) for run_id, end in verdicts.items()))
    runs = [RunEnd(run=run["id"], schedule=run["schedule_id"], status=run["status"]) for run in ended]
    turn.events.append(RunsFinished(runs=runs))
    turn.after_commit.append(lambda: _report(ended))

    resumed = await _resume_by_itself(turn, ended) if turn.settings.resume else set()
    if alerts := [
        (run["id"], run["schedule_id"], read_plan(run["plan"]).label, run["summary"])
        for run in ended
        if run["unattended"] and run["status"] not in ("succeeded", "stopped") and run["id"] not in resumed
    ]:
        await turn.db.execute(_RAISE_ALERTS, *columns(alerts))
    if any(run["schedule_id"].startswith("control:") for run in ended):
        await control_rows.end_firings(turn)


async def _resume_by_itself(turn: Turn, ended: Sequence[Record]) -> set[int]:
    # Once: a resume that nobody asked for is not resumed in its turn.
    cut = {
        run["schedule_id"]: run
        for run in ended
        if run["status"] == "interrupted" and not (run["trigger"] == "resume" and run["unattended"])
    }
    run_ids = [cut[row["id"]]["id"] for row in await turn.db.fetch(_OWED_NOTHING, list(cut))] if cut else []
    await start_runs(turn, [await starting.resumption(turn, run_id, unattended=True) for run_id in run_ids])
    return set(run_ids)


def note_success(schedule_id: str, at: float) -> None:
    if not schedule_id.startswith(("news:", "report:")):  # A series for each portfolio would be too many.
        metrics.LAST_SUCCESS.labels(schedule_id).set(at)


def _report(ended: Sequence[Record]) -> None:
    for status, count in Counter(run["status"] for run in ended).items():
        metrics.RUNS.labels(status).inc(count)
    for run in ended:
        metrics.RUN_SECONDS.observe((run["finished_at"] - run["started_at"]).total_seconds())
        if run["status"] == "succeeded":
            note_success(run["schedule_id"], run["finished_at"].timestamp())
        if len(ended) <= 20 or run["status"] != "succeeded":
            fields = {"schedule": run["schedule_id"], "status": run["status"], "summary": run["summary"]}
            log.info("run.finished", run_id=run["id"], **fields)
    if len(ended) > 20:
        log.info("runs.finished", count=len(ended))
