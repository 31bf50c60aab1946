"""What a company has filed with BSE."""

from datetime import UTC, datetime, timedelta
from typing import Annotated
from urllib.parse import quote

from pydantic import AliasPath, BaseModel, BeforeValidator, Field

from ebenezer.sources.bse import API, API_HEADERS, SITE
from ebenezer.sources.errors import Unreadable
from ebenezer.sources.fetcher import MB, Fetcher, Party
from ebenezer.sources.reading import Array, line_of
from ebenezer.sources.stories import Story, recent
from ebenezer.timetable.zones import INDIA, market_day

FILINGS = Party("BSE filings", API_HEADERS, max_bytes=2 * MB)
URL = f"{API}/AnnSubCategoryGetData/w"
MAX_PAGES = 20
MAX_DAYS = 360  # A range of over about a year comes back empty.
RELIANCE = "500325"

# Any of these may be null, and apostrophes come doubled.
_Text = Annotated[str, BeforeValidator(lambda value: line_of(str(value or "").replace("''", "'"), 1000))]


class _Row(BaseModel):
    id: _Text = Field(alias="NEWSID", min_length=1)
    at: datetime = Field(alias="NEWS_DT")
    subject: _Text = Field("", alias="NEWSSUB")
    headline: _Text = Field("", alias="HEADLINE")
    more: _Text = Field("", alias="MORE")
    category: _Text = Field("", alias="CATEGORYNAME")
    subcategory: _Text = Field("", alias="SUBCATNAME")
    attachment: _Text = Field("", alias="ATTACHMENTNAME")


class _Page(BaseModel):
    rows: Array[_Row] = Field(alias="Table")
    total: int | None = Field(None, validation_alias=AliasPath("Table1", 0, "ROWCNT"))


async def stories(web: Fetcher, code: str, now: datetime, days: int) -> list[Story]:
    """`code` is the company's BSE scrip code."""
    found: dict[str, Story] = {}
    for number in range(1, MAX_PAGES + 1):
        page, total = await _page(web, code, now, days, number)
        known = len(found)
        found |= {story.key: story for story in page}
        if len(found) == known or (total is not None and len(found) >= total):
            break
    return recent(found.values(), now, days)


async def probe(web: Fetcher, now: datetime) -> str:
    page, total = await _page(web, RELIANCE, now, 30, 1)
    if not page:
        raise Unreadable(FILINGS.name, "no filing by Reliance Industries in 30 days")
    return f"{total or len(page)} filings by Reliance Industries in 30 days"


def parse(body: bytes) -> tuple[list[Story], int | None]:
    """A page's filings, and how many there are on all the pages."""
    bare = body.strip()
    # Said to be other ways of answering "none". If they are faults, the probe's large company shows it.
    if bare == b"{}" or (len(bare) > 1 and bare.startswith(b'"') and bare.endswith(b'"')):
        return [], 0
    page = _Page.model_validate_json(body)
    return [_story(row) for row in page.rows if row.subject or row.headline], page.total


async def _page(
    web: Fetcher, code: str, now: datetime, days: int, number: int
) -> tuple[list[Story], int | None]:
    today = market_day(now)
    params = {
        "pageno": str(number),
        "strCat": "-1",
        "subcategory": "-1",
        "strPrevDate": f"{today - timedelta(days=min(days, MAX_DAYS)):%Y%m%d}",
        "strToDate": f"{today:%Y%m%d}",
        "strSearch": "P",
        "strScrip": code,
        "strType": "C",
    }
    return await web.read(FILINGS, URL, parse, params=params)


def _story(row: _Row) -> Story:
    if not 1990 < row.at.year < 9000:
        raise ValueError(f"a filing is dated in the year {row.at.year}")
    pdf = f"{SITE}/xml-data/corpfiling/AttachLive/{quote(row.attachment, safe='')}"
    return Story(
        key=row.id[:64],
        title=line_of(row.subject or row.headline),
        url=pdf if row.attachment else "",
        publisher="BSE",
        published_at=row.at.replace(tzinfo=row.at.tzinfo or INDIA).astimezone(UTC),
        summary=row.more or row.headline,
        category=" / ".join(filter(None, (row.category, row.subcategory))),
    )
