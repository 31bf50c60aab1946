"""The lease that makes one clock of many the one that fires.

A lease alone is not exclusion, since its holder can freeze between checking and writing. So every
transaction that records due times begins with `renew`, which locks the row and checks the term.
"""

from datetime import datetime, timedelta

from ebenezer.runtime.database import Queries

LEASE = timedelta(seconds=4)

# A renewal in the future means that the database's clock was set back, not that the holder lives.
_ACQUIRE = """
    UPDATE clock_lease SET term = term + 1, holder = $1, renewed_at = app_now()
    WHERE only_row = (
        SELECT only_row FROM clock_lease
        WHERE renewed_at IS NULL OR renewed_at NOT BETWEEN app_now() - $2::interval AND app_now() + '1 s'
        FOR UPDATE SKIP LOCKED
    )
    RETURNING term
"""

_RENEW = "UPDATE clock_lease SET renewed_at = app_now() WHERE term = $1 RETURNING renewed_at"

_RESIGN = "UPDATE clock_lease SET renewed_at = NULL, holder = NULL WHERE term = $1"


async def acquire(db: Queries, holder: str) -> int | None:
    """The new term, unless someone else's is still running."""
    term: int | None = await db.fetchval(_ACQUIRE, holder, LEASE)
    return term


async def renew(db: Queries, term: int) -> datetime | None:
    """Extend this term, and tell the time. None means that it has ended, and we must stop firing."""
    now: datetime | None = await db.fetchval(_RENEW, term)
    return now


async def resign(db: Queries, term: int) -> None:
    await db.execute(_RESIGN, term)
