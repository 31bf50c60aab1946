"""The step runner's SQL: claims, heartbeats and results."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from asyncpg import Record

from contracts.catalogue import JobSpec
from contracts.messages import Steps
from ebenezer.runtime.database import Queries

# Run, position and portfolio.
StepKey: TypeAlias = tuple[int, int, int]


class Result(NamedTuple):
    status: str
    message: str | None = None
    warning: bool = False
    retry_after: float | None = None  # Set for a passing fault.


def keys_in(groups: Iterable[Steps]) -> list[StepKey]:
    return [(group["run"], group["position"], p) for group in groups for p in group["portfolios"]]


def in_groups(steps: Iterable[tuple[StepKey, str]]) -> list[Steps]:
    """Steps, each with its schedule, as a message lists them."""
    groups: dict[tuple[int, int], Steps] = {}
    for (run, position, portfolio), schedule in steps:
        if (group := groups.get((run, position))) is None:
            group = groups[run, position] = Steps(
                run=run, schedule=schedule, position=position, portfolios=[]
            )
        group["portfolios"].append(portfolio)
    return list(groups.values())


def key_of(row: Record) -> StepKey:
    """Every query of steps selects the key first."""
    return row[0], row[1], row[2]


def columns(rows: Iterable[Sequence[object]], width: int = 0) -> list[tuple[object, ...]]:
    """Rows as the arrays that `unnest` takes. Give `width` where there may be no rows."""
    return list(zip(*rows, strict=True)) or [()] * width


def _claims(claims: Iterable[Record]) -> list[tuple[object, ...]]:
    return columns(claim[:4] for claim in claims)


# The second branch lets a claim whose answer was lost be asked for again.
_CLAIM = """
    UPDATE steps s
    SET status = 'running', worker_id = $4, claim = $5, started_at = app_now(), finished_at = NULL,
        attempts = s.attempts + (s.status = 'queued')::int
    FROM unnest($1::bigint[], $2::smallint[], $3::bigint[]) AS k (run_id, position, portfolio_id)
    JOIN runs r ON r.id = k.run_id
    WHERE (s.run_id, s.position, s.portfolio_id) = (k.run_id, k.position, k.portfolio_id)
      AND s.job = $6 AND (s.status = 'queued' OR (s.status = 'running' AND s.claim = $5))
    RETURNING s.run_id, s.position, s.portfolio_id, s.attempts, s.started_at,
        extract(epoch FROM s.started_at - s.queued_at)::float8 AS waited,
        r.schedule_id, r.trigger, r.lineage, r.plan,
        s.portfolio_id <> 0 AND (SELECT id FROM portfolios WHERE id = s.portfolio_id) IS NULL AS deleted,
        r.resumes IS NOT NULL AND EXISTS (
            SELECT FROM steps earlier
            WHERE earlier.run_id = ANY(r.resumes) AND earlier.status IN ('succeeded', 'skipped')
              AND (earlier.position, earlier.portfolio_id) = (s.position, s.portfolio_id)
            OFFSET 0 -- Look it up by its key, and never gather the whole table first.
        ) AS done_meanwhile
"""

_CLAIMED = """
    FROM unnest($1::bigint[], $2::smallint[], $3::bigint[], $4::smallint[])
        AS k (run_id, position, portfolio_id, attempts)
    JOIN steps s USING (run_id, position, portfolio_id, attempts)
"""

_LOCK_CLAIMED = f"SELECT count(*) FROM (SELECT {_CLAIMED} WHERE s.status = 'running' FOR SHARE OF s) held"

_UNWANTED = f"""
    SELECT k.run_id, k.position, k.portfolio_id, k.attempts {_CLAIMED} JOIN runs r ON r.id = s.run_id
    WHERE s.status <> 'running' OR r.status <> 'running'
"""

_RECORD = """
    UPDATE steps s
    SET status = k.status, message = k.message, warning = k.warning, retry_after = k.retry_after,
        finished_at = app_now(), resends = 0
    FROM unnest($1::bigint[], $2::smallint[], $3::bigint[], $4::smallint[],
                $5::text[], $6::text[], $7::boolean[], $8::real[])
        AS k (run_id, position, portfolio_id, attempts, status, message, warning, retry_after)
    WHERE (s.run_id, s.position, s.portfolio_id) = (k.run_id, k.position, k.portfolio_id)
      AND s.attempts = k.attempts AND s.status = 'running'
    RETURNING s.run_id, s.position, s.portfolio_id, s.attempts
"""

_HEARTBEAT = """
    INSERT INTO workers (id, jobs, backlog, seen_at) VALUES ($1, $2, $3, app_now())
    ON CONFLICT (id) DO UPDATE SET backlog = excluded.backlog, seen_at = excluded.seen_at
"""

_REGISTER = "INSERT INTO jobs (name, spec) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET spec = $2"


async def claim(db: Queries, job: str, keys: Sequence[StepKey], worker_id: int, token: int) -> list[Record]:
    return await db.fetch(_CLAIM, *columns(keys), worker_id, token, job)


async def still_claimed(db: Queries, claims: Sequence[Record]) -> bool:
    """Whether all these claims hold. If so, none can lapse before this transaction ends."""
    return bool(await db.fetchval(_LOCK_CLAIMED, *_claims(claims)) == len(claims))


async def unwanted(db: Queries, claims: Sequence[Record]) -> list[Record]:
    """The claims that have lapsed, or whose run was stopped."""
    return await db.fetch(_UNWANTED, *_claims(claims)) if claims else []


async def record(db: Queries, results: Sequence[tuple[Record, Result]]) -> list[Record]:
    """Store results, and return the key and attempt of each whose claim still held."""
    return await db.fetch(_RECORD, *columns((*claim[:4], *result) for claim, result in results))


async def heartbeat(db: Queries, worker_id: int, jobs: Sequence[str], backlog: Sequence[str]) -> None:
    await db.execute(_HEARTBEAT, worker_id, jobs, backlog)


async def register(db: Queries, spec: JobSpec) -> None:
    await db.execute(_REGISTER, spec.name, spec.model_dump())
