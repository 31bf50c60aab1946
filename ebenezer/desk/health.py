"""What the last health check found."""

from datetime import datetime

from pydantic import BaseModel

from ebenezer.runtime.database import Queries

HEALTH = """
    SELECT source, failures = 0 AS ok, detail, checked_at, failures, failing_since
    FROM source_health ORDER BY position
"""


class SourceHealth(BaseModel):
    source: str
    ok: bool
    detail: str
    checked_at: datetime
    failures: int  # In a row.
    failing_since: datetime | None


async def load_health(db: Queries) -> list[SourceHealth]:
    return [SourceHealth(**row) for row in await db.fetch(HEALTH)]
