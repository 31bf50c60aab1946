"""What became of each copy of a report."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from ebenezer.runtime.database import Queries

Status = Literal["sending", "sent", "unknown", "deferred", "refused"]

# A worker that died while sending recorded nothing more.
DELIVERIES = """
    SELECT run_id AS run, address, detail, marked_at,
           CASE WHEN status = 'sending'
                 AND NOT EXISTS (SELECT FROM runs WHERE id = run_id AND status = 'running')
                THEN 'unknown' ELSE status END AS status
    FROM deliveries WHERE portfolio_id = $1
      AND ($3::timestamptz IS NULL OR (marked_at, address) < ($3, $4::text))
    ORDER BY marked_at DESC, address DESC LIMIT $2
"""


class Delivery(BaseModel):
    run: int
    address: str
    status: Status
    detail: str
    marked_at: datetime


async def load_deliveries(
    db: Queries, portfolio_id: int, limit: int = 20, after: tuple[datetime, str] | None = None
) -> list[Delivery]:
    """Newest first."""
    rows = await db.fetch(DELIVERIES, portfolio_id, limit, *(after or (None, None)))
    return [Delivery(**row) for row in rows]
