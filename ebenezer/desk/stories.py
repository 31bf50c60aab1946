"""A portfolio's stories, each with the verdict that it was given for that portfolio."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel

from ebenezer.desk.rules import Verdict
from ebenezer.runtime.database import Queries

_FEED = """
    FROM news_feeds feed
    CROSS JOIN unnest(feed.story_ids, feed.verdict_ids) AS entry (story_id, verdict_id)
    JOIN stories ON stories.id = entry.story_id
    LEFT JOIN verdicts ON verdicts.id = entry.verdict_id
    WHERE feed.portfolio_id = $1
"""
_COLUMNS = """
    SELECT stories.id, company, isin, source, title, url, publisher, published_at, summary, verdict, reason
"""
STORIES = f"""
    {_COLUMNS} {_FEED}
      AND ($2::text[] IS NULL OR coalesce(verdict, 'unjudged') = ANY($2))
      AND ($4::timestamptz IS NULL OR (published_at, stories.id) < ($4, $5::bigint))
    ORDER BY published_at DESC, stories.id DESC LIMIT $3
"""
SIGNALS = f"""
    {_COLUMNS}
    FROM verdicts JOIN stories ON stories.id = story_id
    WHERE verdicts.id = ANY((SELECT verdict_ids FROM news_feeds WHERE portfolio_id = $1)::bigint[])
      AND verdict = 'signal' AND published_at >= $2
    ORDER BY published_at DESC, stories.id DESC
"""
COUNTS = f"SELECT coalesce(verdict, 'unjudged'), count(*) {_FEED} GROUP BY 1"
CHECKED_AT = "SELECT checked_at FROM news_feeds WHERE portfolio_id = $1"

# How long a story counts as today's news.
CURRENT = timedelta(days=3)


class Story(BaseModel):
    id: int
    company: str
    isin: str
    source: Literal["google", "bse"]
    title: str
    url: str
    publisher: str
    published_at: datetime
    summary: str
    verdict: Verdict | None
    reason: str | None


async def load_stories(
    db: Queries,
    portfolio_id: int,
    verdicts: Sequence[str] | None = None,
    limit: int = 100,
    after: tuple[datetime, int] | None = None,
) -> list[Story]:
    """Newest first. Among `verdicts`, "unjudged" stands for having none."""
    rows = await db.fetch(STORIES, portfolio_id, verdicts, limit, *(after or (None, None)))
    return [Story(**row) for row in rows]


async def load_signals(db: Queries, portfolio_id: int, since: datetime) -> list[Story]:
    return [Story(**row) for row in await db.fetch(SIGNALS, portfolio_id, since)]


async def count_stories(db: Queries, portfolio_id: int) -> dict[str, int]:
    return {row[0]: row[1] for row in await db.fetch(COUNTS, portfolio_id)}


async def news_checked_at(db: Queries, portfolio_id: int) -> datetime | None:
    checked_at: datetime | None = await db.fetchval(CHECKED_AT, portfolio_id)
    return checked_at
