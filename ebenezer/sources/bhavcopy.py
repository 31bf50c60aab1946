"""The day's closing prices, in the layout that NSE and BSE share, or in NSE's older one."""

from collections.abc import Awaitable, Callable, Iterable
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from ebenezer.sources.days import newest_file
from ebenezer.sources.errors import Unreadable
from ebenezer.sources.reading import Table, day_of, is_isin, price_of, wrong_day
from ebenezer.words import day_in_words

# Block deals and same-day settlement repeat a share's ISIN at a price that is not its close.
SIDE_MARKETS = frozenset({"BL", "T0"})
USUAL_QUOTES = 1000


class Quote(NamedTuple):
    isin: str
    symbol: str
    series: str
    name: str
    close: Decimal
    code: str  # The exchange's own number; BSE's filings are asked for by it.


def parse(body: bytes, day: date) -> list[Quote]:
    """One quote for each ISIN that has a price."""
    table = Table(body)
    rows: Iterable[tuple[str, ...]]
    if table.has("TIMESTAMP"):
        rows = ((*row, "", "") for row in table.rows("TIMESTAMP", "ISIN", "SYMBOL", "SERIES", "CLOSE"))
    else:
        rows = table.rows("TradDt", "ISIN", "TckrSymb", "SctySrs", "ClsPric", "FinInstrmNm", "FinInstrmId")
    quotes: dict[str, Quote] = {}
    checked = None
    new = tuple.__new__  # Half the cost of calling `Quote`, for thousands of rows.
    for dated, isin, symbol, series, close, name, code in rows:
        if series in SIDE_MARKETS or not is_isin(isin) or (isin in quotes and series != "EQ"):
            continue
        if dated != checked:
            if day_of(dated) != day:
                raise wrong_day(dated, day)
            checked = dated
        if price := price_of(close):
            quotes[isin] = new(Quote, (isin, symbol, series, name.strip(), price, code))
    if not quotes:
        raise ValueError("the file has no prices")
    return list(quotes.values())


async def probe(source: str, closes: Callable[[date], Awaitable[list[Quote]]], now: datetime) -> str:
    day, quotes = await newest_file(closes, now)
    detail = f"{len(quotes):,} closes of {day_in_words(day)}"
    if len(quotes) <= USUAL_QUOTES:
        raise Unreadable(source, f"only {detail}; expected over {USUAL_QUOTES:,}")
    return detail
