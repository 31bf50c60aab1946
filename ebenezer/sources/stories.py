"""A piece of news about a company, whoever it came from."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple


class Story(NamedTuple):
    key: str  # Short, and the same each time the story is fetched.
    title: str
    url: str  # http, https or empty.
    publisher: str
    published_at: datetime
    summary: str = ""
    category: str = ""


def recent(stories: Iterable[Story], now: datetime, days: int) -> list[Story]:
    """Newest first. The sources' own date filters are loose, and ignored when malformed."""
    since = now - timedelta(days=days)
    kept = {story.key: story for story in stories if story.published_at >= since}
    return sorted(kept.values(), key=lambda story: story.published_at, reverse=True)
