"""Publishing again whatever a row says is still owed. It only publishes.

This one mechanism covers a crash between commit and publish, and a broker that lost its disk.
A message that is merely waiting behind others is left alone.
"""

from collections.abc import Iterable

import structlog

from contracts import topology
from contracts.messages import DueTime, Envelope, RunEnd, RunsFinished, SchedulesDue, StepsEnded
from contracts.plans import read_plan
from ebenezer.runtime import metrics
from ebenezer.runtime.context import Context
from ebenezer.runtime.step_store import in_groups, key_of
from services.coordinator.engine.turns import Commands

log = structlog.get_logger()

_BATCH = 10_000
_PER_MESSAGE = 1000


def _overdue(sent_at: str, in_line: str = "false") -> str:
    """After 4 s, 8 s, then every 16 s. Behind a backlog that never clears: 10 min, 20 min, and so on."""
    wait = f"CASE WHEN {in_line} THEN 600 * 2 ^ least(resends, 8) ELSE 4 * 2 ^ least(resends, 2) END"
    return f"{sent_at} NOT BETWEEN app_now() - ({wait}) * interval '1 s' AND app_now() + '1 s'"


_DUES = "FROM dues WHERE outcome IS NULL AND NOT held AND "
_ALERTS = "FROM run_alerts WHERE sent_at IS NULL AND "
_STEPS = "FROM steps WHERE phase = 'active' AND status <> 'running' AND "
_STEP_SENT_AT = "greatest(sent_at, finished_at)"
# A queued step is owed to its job's queue, and a result to the coordinator's.
_STEP_QUEUE = "CASE status WHEN 'queued' THEN 'step:' || job ELSE 'results' END"

_LOOK = f"""
    SELECT kind, kind = ANY(array(
        SELECT 'step:' || unnest(backlog) FROM workers WHERE seen_at > app_now() - '3 s'::interval
    )) AS prefetched
    FROM (
        SELECT 'dues' AS kind WHERE EXISTS (SELECT {_DUES} {_overdue("sent_at")})
        UNION SELECT 'alerts' WHERE EXISTS (SELECT {_ALERTS} {_overdue("told_at")})
        UNION SELECT {_STEP_QUEUE} {_STEPS} {_overdue(_STEP_SENT_AT)}
    ) owed
"""

_MARK_DUES = f"""
    UPDATE dues SET sent_at = app_now(), resends = resends + 1
    WHERE ctid = ANY(array(
        SELECT ctid {_DUES} {_overdue("sent_at", "$1")} LIMIT {_BATCH} FOR UPDATE SKIP LOCKED
    ))
    RETURNING schedule_id, due_at
"""

_MARK_ALERTS = f"""
    UPDATE run_alerts a SET told_at = app_now(), resends = resends + 1
    WHERE run_id = ANY(array(
        SELECT run_id {_ALERTS} {_overdue("told_at", "$1")} LIMIT {_BATCH} FOR UPDATE SKIP LOCKED
    ))
    RETURNING run_id, schedule_id, (SELECT status FROM runs WHERE id = a.run_id)
"""

_MARK_STEPS = f"""
    UPDATE steps s SET sent_at = app_now(), resends = resends + 1
    FROM runs r
    WHERE r.id = s.run_id AND s.ctid = ANY(array(
        SELECT ctid {_STEPS} {_overdue(_STEP_SENT_AT, "$1")} AND {_STEP_QUEUE} = $2
        LIMIT {_BATCH} FOR UPDATE SKIP LOCKED
    ))
    RETURNING s.run_id, s.position, s.portfolio_id, s.status, r.schedule_id, r.plan
"""

_QUEUES = {"dues": topology.DUES, "alerts": topology.ALERTS, "results": topology.RESULTS}


class Sweep:
    def __init__(self, context: Context) -> None:
        self._db, self._bus = context.control, context.bus
        self._were_empty: set[str] = set()

    async def run(self) -> None:
        were_empty, self._were_empty = self._were_empty, set()
        if self._bus.not_ready():
            return
        for kind, prefetched in await self._db.fetch(_LOOK):
            depth = await self._bus.depth(_QUEUES.get(kind) or topology.job_queue(kind.removeprefix("step:")))
            if depth is None:
                return
            if not (depth or prefetched):
                self._were_empty.add(kind)
            # Empty twice running: the first time, its last message may have been on its way.
            count, messages = await self._owed(kind, in_line=kind not in were_empty & self._were_empty)
            if count:
                log.warning("sweep.resent", kind=kind, rows=count)
                metrics.RESENDS.labels(kind.partition(":")[0]).inc(count)
                self._bus.publish(messages)

    async def _owed(self, kind: str, *, in_line: bool) -> tuple[int, Iterable[Envelope]]:
        if kind == "dues":
            rows = await self._db.fetch(_MARK_DUES, in_line)
            dues = [DueTime(schedule=schedule, due_at=due_at) for schedule, due_at in rows]
            parts = (dues[start : start + _PER_MESSAGE] for start in range(0, len(dues), _PER_MESSAGE))
            return len(rows), [SchedulesDue(type="schedule.due", dues=part) for part in parts]
        if kind == "alerts":
            rows = await self._db.fetch(_MARK_ALERTS, in_line)
            runs = [RunEnd(run=run, schedule=schedule, status=status) for run, schedule, status in rows]
            return len(rows), [RunsFinished(runs=runs)]
        rows = await self._db.fetch(_MARK_STEPS, in_line, kind)
        if kind == "results":
            done = all(row["status"] in ("succeeded", "skipped") for row in rows)
            steps = in_groups((key_of(row), row["schedule_id"]) for row in rows)
            return len(rows), [StepsEnded(type="step.completed" if done else "step.failed", steps=steps)]
        commands = Commands()
        for row in rows:
            commands.add(read_plan(row["plan"]).steps[row["position"]].job, key_of(row), row["schedule_id"])
        return len(rows), commands.messages()
