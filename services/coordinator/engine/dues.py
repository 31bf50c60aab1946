"""Taking up due times. Each gets a run, a wait, or a recorded reason for having neither."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from asyncpg import Record

from contracts.plans import Plan
from ebenezer.runtime import metrics
from ebenezer.runtime.cursors import stored_zone
from ebenezer.runtime.step_store import columns, key_of
from ebenezer.timetable import catch_up
from ebenezer.timetable.catch_up import ActiveRun, Drop, Due, Hold, Skip, Start
from services.coordinator.engine import ending, results
from services.coordinator.engine.plans import plans_for
from services.coordinator.engine.starting import NewRun, lanes_for
from services.coordinator.engine.turns import Turn
from services.coordinator.engine.verdicts import RESTART, Verdict

SWITCHED_OFF = "its schedule was switched off or deleted"
WHOLE_CHAIN = "trigger IN ('schedule', 'catch_up', 'manual') AND status <> 'skipped'"

# Every owed time of each schedule, so that the order in which events arrive does not matter.
_OWED = f"""
    SELECT d.due_at, d.first_at, d.missed, d.held, d.resends > 0 AS resent, d.schedule_id,
        s.kind, s.chain, s.portfolio_id, s.enabled, s.wake_at <= app_now() AS clock_owes_more,
        r.id AS active_id, r.started_at AS active_since,
        r.id IS NOT NULL AND EXISTS (SELECT FROM steps WHERE run_id = r.id AND status = 'running')
            AS has_live_step,
        CASE WHEN d.missed OR d.due_at < app_now() - $2::interval THEN (
            SELECT started_at FROM runs WHERE schedule_id = d.schedule_id AND {WHOLE_CHAIN}
            ORDER BY id DESC LIMIT 1
        ) END AS last_whole_run_at,
        app_now() AS now,
        (SELECT CASE WHEN seen_at BETWEEN app_now() - '10 s'::interval AND app_now() + '1 s' THEN since END
         FROM presence WHERE needs = 'broker') AS available_since
    FROM unnest($1::text[]) AS k (id)
    CROSS JOIN LATERAL (
        SELECT * FROM dues WHERE schedule_id = k.id AND outcome IS NULL ORDER BY due_at FOR UPDATE
    ) d
    LEFT JOIN schedules s ON s.id = k.id
    LEFT JOIN LATERAL (SELECT * FROM runs WHERE schedule_id = k.id AND status = 'running' LIMIT 1) r ON true
"""

_RECORD = """
    UPDATE dues d SET outcome = k.outcome, held = k.outcome IS NULL
    FROM unnest($1::text[], $2::timestamptz[], $3::text[]) AS k (schedule_id, due_at, outcome)
    WHERE (d.schedule_id, d.due_at) = (k.schedule_id, k.due_at)
"""

_RECORD_SKIPPED = """
    INSERT INTO runs (schedule_id, due_at, plan, summary, trigger, status, started_at, finished_at,
                      unattended, portfolios, open_steps)
    SELECT *, 'schedule', 'skipped', app_now(), app_now(), true, '{}', 0
    FROM unnest($1::text[], $2::timestamptz[], $3::text[], $4::text[])
    ON CONFLICT DO NOTHING
"""

_UNSETTLED = "SELECT run_id, position, portfolio_id FROM steps WHERE run_id = $1 AND phase <> 'settled'"


def _decide(owed: Sequence[Record]) -> Start | Skip | Hold | Drop:
    latest = owed[-1]
    if not latest["enabled"]:
        return Drop(SWITCHED_OFF)
    if latest["kind"] == "control":
        return Hold() if latest["active_id"] else Start("schedule")
    return catch_up.take_up(
        [Due(*row[:5]) for row in owed],
        now=latest["now"],
        available_since=latest["available_since"] or latest["now"],
        last_whole_run_at=latest["last_whole_run_at"],
        active=latest["active_id"] and ActiveRun(latest["active_since"], latest["has_live_step"]),
        clock_owes_more=bool(latest["clock_owes_more"]),
    )


async def take_up(turn: Turn, schedule_ids: Sequence[str]) -> None:
    owed: dict[str, list[Record]] = defaultdict(list)
    for row in await turn.db.fetch(_OWED, list(dict.fromkeys(schedule_ids)), catch_up.GRACE):
        owed[row["schedule_id"]].append(row)
    if not owed:
        return
    plans = await plans_for(turn.db, (rows[-1][6:8] for rows in owed.values() if rows[-1]["kind"]))
    outcomes: list[tuple[str, datetime, str | None]] = []
    starts: list[tuple[Record, str, Plan]] = []
    skipped = []
    for schedule_id, rows in owed.items():
        due, outcome = rows[-1], None
        match _decide(rows):
            case Start(trigger, end_leftover):
                if end_leftover:
                    await _end_leftover(turn, due["active_id"])
                starts.append((due, trigger, plans[due[6:8]]))
                outcome = "run"
            case Skip():
                reason = f"Skipped: run {due['active_id']} was still active"
                skipped.append((schedule_id, due["due_at"], plans[due[6:8]].text, reason))
                outcome = "run"
            case Drop(reason):
                outcome = reason
            case Hold():
                turn.made_waiters = True
        outcomes += [(schedule_id, earlier["due_at"], catch_up.OVERTAKEN) for earlier in rows[:-1]]
        outcomes.append((schedule_id, due["due_at"], outcome))
    await turn.db.execute(_RECORD, *columns(outcomes))
    if skipped:
        await turn.db.execute(_RECORD_SKIPPED, *columns(skipped))
        turn.after_commit.append(lambda: metrics.RUNS.labels("skipped").inc(len(skipped)))
    await _start(turn, starts)


async def _end_leftover(turn: Turn, run_id: int) -> None:
    # Its last step may have finished while we were away, and then it ends as what it was.
    await results.settle(turn, [key_of(row) for row in await turn.db.fetch(_UNSETTLED, run_id)])
    await ending.halt(turn, run_id, Verdict("interrupted", RESTART))


async def _start(turn: Turn, starts: Sequence[tuple[Record, str, Plan]]) -> None:
    zone = await stored_zone(turn.db) if any(trigger == "catch_up" for _, trigger, _ in starts) else None
    runs = []
    for due, trigger, plan in starts:
        due_at, now = due["due_at"], due["now"]
        label = catch_up.catch_up_label(due_at, now, zone) if zone and trigger == "catch_up" else None
        lanes = lanes_for(due["portfolio_id"])
        runs.append(NewRun(due["schedule_id"], trigger, plan, lanes, due_at, label, unattended=True))
        metrics.LATENESS.observe((now - due_at).total_seconds())
    await ending.start_runs(turn, runs)
