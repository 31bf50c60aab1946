"""Index levels: every index for one day from NSE, or one index over a range from NSE Indices."""

import re
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from pydantic import BaseModel, Field, TypeAdapter

from ebenezer.sources.days import newest_file, windows
from ebenezer.sources.errors import Refused, Unreadable
from ebenezer.sources.fetcher import MB, Fetcher, Party
from ebenezer.sources.nse import ARCHIVE
from ebenezer.sources.reading import Array, Table, day_of, price_of, wrong_day
from ebenezer.words import day_in_words

INDICES = Party("NSE indices", max_bytes=MB)
RANGE_URL = "https://www.niftyindices.com/BackPage/getHistoricaldatatabletoString"
NIFTY_50 = "NIFTY 50"

_RENAMED = {
    "CNX NIFTY": NIFTY_50,
    "CNX NIFTY JUNIOR": "NIFTY NEXT 50",
    "CNX MIDCAP": "NIFTY MIDCAP 100",
    "CNX SMALLCAP": "NIFTY SMALLCAP 100",
}


class Level(NamedTuple):
    index: str  # type: ignore[assignment]  # Hides `tuple.index`, which a row has no use for.
    day: date
    close: Decimal


class _Row(BaseModel):
    day: str = Field(alias="HistoricalDate")
    close: Decimal | str | None = Field(alias="CLOSE")


_ROWS = TypeAdapter(Array[_Row])


def canonical(name: str) -> str:
    """Today's name for an index, in capitals, since the files' own case drifts."""
    name = re.sub(r"^S&P (?=CNX )", "", " ".join(name.upper().split()))
    return _RENAMED.get(name) or re.sub(r"^CNX ", "NIFTY ", name)


async def closes(web: Fetcher, day: date) -> list[Level]:
    url = f"{ARCHIVE}/indices/ind_close_all_{day:%d%m%Y}.csv"
    missing = f"no file for {day_in_words(day)}"
    return await web.read(INDICES, url, partial(parse_closes, day=day), if_missing=missing)


async def history(web: Fetcher, index: str, first: date, last: date) -> list[Level]:
    """Oldest first."""
    index = canonical(index)
    # The name is sent inside a quoted string that has no known way of escaping.
    if re.search(r"['\"\\{}]", index):
        raise Refused(INDICES.name, f"{index!r} is not the name of an index")
    levels = []
    for start, end in windows(first, last, 365):
        span = f"'startDate':'{start:%d-%b-%Y}','endDate':'{end:%d-%b-%Y}'"
        levels += await web.read(
            INDICES,
            RANGE_URL,
            partial(parse_history, index=index, first=start, last=end),
            json={"cinfo": f"{{'name':'{index}',{span},'indexName':'{index}'}}"},
        )
    return levels


async def probe(web: Fetcher, now: datetime) -> str:
    day, levels = await newest_file(partial(closes, web), now)
    for level in levels:
        if level.index == NIFTY_50:
            return f"Nifty 50 at {level.close:,} on {day_in_words(day)}, among {len(levels):,} indices"
    raise Unreadable(INDICES.name, f"the file for {day_in_words(day)} has no Nifty 50")


def parse_closes(body: bytes, day: date) -> list[Level]:
    levels = {}
    for name, dated, close in Table(body).rows("Index Name", "Index Date", "Closing Index Value"):
        if not (price := price_of(close)):
            continue
        # A few files put the month first.
        if day not in (day_of(dated), day_of(dated, ("%m-%d-%Y", "%m/%d/%Y"))):
            raise wrong_day(dated, day)
        index = canonical(name)
        levels[index] = Level(index, day, price)
    if not levels:
        raise ValueError("the file has no levels")
    return list(levels.values())


def parse_history(body: bytes, index: str, first: date, last: date) -> list[Level]:
    rows = _ROWS.validate_json(body)
    levels = {}
    for row in rows:
        day, price = day_of(row.day), price_of(row.close or "")
        if day and price and first <= day <= last:
            levels[day] = Level(index, day, price)
    if rows and not levels:
        raise ValueError(
            f"the reply has no close of {index} from {day_in_words(first)} to {day_in_words(last)}"
        )
    return sorted(levels.values())
