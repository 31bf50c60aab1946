"""Forgetting old history, a little at a time."""

from datetime import timedelta

from ebenezer.runtime.database import Database, read_now
from services.coordinator.engine.dues import WHOLE_CHAIN


def _latest(condition: str) -> str:
    return f"(SELECT id FROM runs WHERE schedule_id = r.schedule_id AND {condition} ORDER BY id DESC LIMIT 1)"


# A schedule keeps its last run, and the runs that its catch-up rules and its label are read from.
_LOOK = f"""
    SELECT id, started_at, finished_at < $2 AND NOT (
        EXISTS (SELECT FROM schedules WHERE id = r.schedule_id) AND coalesce(id IN (
            {_latest("status <> 'skipped'")},
            {_latest(WHOLE_CHAIN)},
            {_latest("due_at IS NOT NULL AND status <> 'skipped'")}
        ), false)
    ) AS expired
    FROM runs r WHERE id > $1 ORDER BY id LIMIT 1000
"""

_SOME_STEPS = (
    "DELETE FROM steps WHERE ctid = ANY(array(SELECT ctid FROM steps WHERE run_id = ANY($1) LIMIT 20000))"
)

_SOME_DUES = """
    DELETE FROM dues WHERE ctid = ANY(array(
        SELECT ctid FROM dues d WHERE greatest(due_at, sent_at) < $1 AND due_at < $1 AND outcome IS NOT NULL
          AND NOT EXISTS (SELECT FROM control_firings f WHERE f.schedule_id = d.schedule_id)
        LIMIT 20000
    ))
"""

_WORKERS = "DELETE FROM workers WHERE seen_at < app_now() - '30 days'::interval"


async def prune(db: Database, days: int) -> None:
    cutoff = await read_now(db) - timedelta(days=days)
    after = 0
    while runs := await db.fetch(_LOOK, after, cutoff):
        expired = [run["id"] for run in runs if run["expired"]]
        await _until_none_left(db, _SOME_STEPS, expired)
        await db.execute("DELETE FROM runs WHERE id = ANY($1)", expired)
        if runs[-1]["started_at"] >= cutoff:
            break
        after = runs[-1]["id"]
    await _until_none_left(db, _SOME_DUES, cutoff)
    await db.execute(_WORKERS)


async def _until_none_left(db: Database, statement: str, argument: object) -> None:
    while await db.execute(statement, argument) != "DELETE 0":
        pass
