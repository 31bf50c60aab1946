"""Google News searches, as RSS. The feed is offered for personal, non-commercial reading."""

import hashlib
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from xml.etree import ElementTree

from ebenezer.sources.errors import Unreadable
from ebenezer.sources.fetcher import MB, Fetcher, Party
from ebenezer.sources.reading import line_of, text_of
from ebenezer.sources.stories import Story, recent

GOOGLE = Party("Google News", pace=(2, 1), max_bytes=2 * MB)
_LINK = re.compile(r"https?://[!-~]{1,2000}")


async def stories(web: Fetcher, company: str, now: datetime, days: int) -> list[Story]:
    return recent(await _search(web, company, days), now, days)


async def probe(web: Fetcher, now: datetime) -> str:
    found = await _search(web, "Reliance Industries", 7)
    if not found:
        raise Unreadable(GOOGLE.name, "no story about Reliance Industries in a week")
    return f"{len(found)} stories about Reliance Industries"


def query(company: str, days: int) -> str:
    """By name, because tickers match noise."""
    name = re.sub(r"[ ,]+(ltd|limited)\.?$", "", line_of(company.replace('"', " ")), flags=re.IGNORECASE)
    return f'"{name}" share when:{days}d'


def parse(body: bytes) -> list[Story]:
    text = text_of(body).read()
    # A feed has no document type, and refusing one also rules out entities that expand.
    if "<!DOCTYPE" in text.upper():
        raise ValueError("sent a web page in place of the feed")
    try:
        channel = ElementTree.fromstring(text).find("channel")
    except ElementTree.ParseError:
        channel = None
    if channel is None:
        raise ValueError("the reply is not a whole RSS feed")
    items = channel.findall("item")
    found = [story for item in items if (story := _story(item))]
    if items and not found:
        raise ValueError("no story in the feed has a title and a date")
    return found


async def _search(web: Fetcher, company: str, days: int) -> list[Story]:
    params = {"q": query(company, days), "hl": "en-IN", "gl": "IN", "ceid": "IN:en"}
    return await web.read(GOOGLE, "https://news.google.com/rss/search", parse, params=params)


def _story(item: ElementTree.Element) -> Story | None:
    publisher = line_of(item.findtext("source", ""))
    title = line_of(line_of(item.findtext("title", ""), 1000).removesuffix(f" - {publisher}"))
    try:
        published = parsedate_to_datetime(item.findtext("pubDate", ""))
        published = published.replace(tzinfo=published.tzinfo or UTC).astimezone(UTC)
    except (OverflowError, ValueError):
        return None
    link = item.findtext("link", "").strip()
    key = hashlib.sha256((item.findtext("guid") or link or title).encode()).hexdigest()[:32]
    return Story(key, title, link if _LINK.fullmatch(link) else "", publisher, published) if title else None
