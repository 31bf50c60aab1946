"""Creating a portfolio, and noting that its books have changed."""

from ebenezer.runtime.database import Connection
from services.coordinator import schedules

# Updating the row that is already there locks it, so that no run takes it before this change commits.
_BOOKS_CHANGED = """
    WITH changed AS (UPDATE portfolios SET books_version = books_version + 1 WHERE id = $1 RETURNING id)
    INSERT INTO refreshes_owed SELECT id FROM changed
    ON CONFLICT (portfolio_id) DO UPDATE SET portfolio_id = excluded.portfolio_id
"""


async def create(db: Connection, name: str) -> int:
    portfolio_id: int = await db.fetchval("INSERT INTO portfolios (name) VALUES ($1) RETURNING id", name)
    await schedules.add(db, "builtin", schedules.PER_PORTFOLIO, portfolio_id=portfolio_id)
    return portfolio_id


async def books_changed(db: Connection, portfolio_id: int) -> None:
    """Lock the portfolio, and ask for the prices, history and snapshot that it now needs."""
    await db.execute(_BOOKS_CHANGED, portfolio_id)
