"""Gold and silver in rupees a gram of 999 purity: from IBJA, else Bullions India, else MMTC-PAMP."""

from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from typing import Literal, NamedTuple

from pydantic import AliasPath, BaseModel, Field
from selectolax.lexbor import LexborHTMLParser, LexborNode

from ebenezer.sources.days import RECENT
from ebenezer.sources.errors import SourceError, Unavailable, Unreadable
from ebenezer.sources.fetcher import MB, Fetcher, Party
from ebenezer.sources.reading import day_of, price_of, text_of
from ebenezer.timetable.zones import market_day
from ebenezer.words import day_in_words

Metal = Literal["gold", "silver"]

NAME = "Gold and silver"
IBJA = Party("IBJA", max_bytes=2 * MB)
BULLIONS = Party("Bullions India", max_bytes=2 * MB)
MMTC = Party("MMTC-PAMP", {"Referer": "https://www.mmtcpamp.com/"}, max_bytes=2 * MB)
MAX_TAGS = 25_000  # The time that HTML takes to parse grows with the square of its depth.
QUOTED_GRAMS: dict[Metal, int] = {"gold": 10, "silver": 1000}


class Rate(NamedTuple):
    metal: Metal
    day: date
    per_gram: Decimal
    source: str


class _Retail(BaseModel):
    price: Decimal = Field(
        validation_alias=AliasPath(
            "data", "attributes", "TodaysPrice", 0, "live_prices", "data", 0, "attributes", "price"
        )
    )


async def rates(web: Fetcher, today: date, last: Mapping[str, Decimal] | None = None) -> list[Rate]:
    """Each metal's rates, oldest first, from the first source with a recent one in scale with `last`."""
    sources: list[tuple[Party, str, Callable[..., list[Rate]]]] = [
        (IBJA, "https://ibjarates.com/", parse_ibja),
        (BULLIONS, "https://bullions.co.in/", parse_bullions),
        (MMTC, "https://cem.mmtcpamp.com/cms/getTodaysPagePrice", parse_mmtc),
    ]
    found: dict[Metal, list[Rate]] = {}
    faults: list[SourceError] = []
    for party, url, parse in sources:
        try:
            offered = await web.read(party, url, partial(parse, today=today))
        except SourceError as fault:
            faults.append(fault)
            continue
        for metal in QUOTED_GRAMS:
            series = [rate for rate in offered if rate.metal == metal]
            if metal in found or not series:
                continue
            # With nothing stored yet, the page's own day before is the measure.
            known = (last or {}).get(metal) or series[-2:][0].per_gram
            if doubt := _doubt(series[-1], today, known):
                faults.append(Unreadable(party.name, doubt))
            else:
                found[metal] = [rate for rate in series if _in_scale(rate.per_gram, series[-1].per_gram)]
        if len(found) == len(QUOTED_GRAMS):
            break
    if not found:
        kind = Unavailable if any(isinstance(fault, Unavailable) for fault in faults) else Unreadable
        raise kind(NAME, "; ".join(map(str, faults)))
    return [rate for series in found.values() for rate in series]


async def probe(web: Fetcher, now: datetime) -> str:
    gold = [rate for rate in await rates(web, market_day(now)) if rate.metal == "gold"]
    if not gold:
        raise Unreadable(NAME, "no source has a gold rate")
    return f"Gold at ₹{gold[-1].per_gram:,.0f} a gram on {day_in_words(gold[-1].day)}, from {gold[-1].source}"


def parse_ibja(body: bytes, today: date) -> list[Rate]:
    """Today's rates and the earlier days on the page. The evening rate replaces the morning's."""
    page = _page(body)
    quoted: dict[tuple[Metal, date], Decimal] = {}
    for session in ("AM", "PM"):
        for metal in QUOTED_GRAMS:
            for row in page.css(f"#tab-{session.lower()} tr"):
                day = day_of(cell.text()) if (cell := row.css_first("td")) else None
                price = _number(row.css_first(f'td[data-label="{metal.title()} 999"]'))
                if day and price and day <= today:
                    quoted[metal, day] = price
            if price := _number(page.css_first(f"#lbl{metal.title()}999_{session}")):
                quoted[metal, today] = price
    return _per_gram(quoted, IBJA)


def parse_bullions(body: bytes, today: date) -> list[Rate]:
    quoted: dict[tuple[Metal, date], Decimal] = {}
    title = ""
    for node in _page(body).css(".data-box-half-title, .data-box-half-value"):
        if "data-box-half-title" in (node.attributes["class"] or ""):
            title = node.text().strip().lower()
            continue
        for metal in QUOTED_GRAMS:
            if title == metal and (price := _number(node)):
                quoted.setdefault((metal, today), price)
        title = ""  # The next value is the day's change.
    return _per_gram(quoted, BULLIONS)


def parse_mmtc(body: bytes, today: date) -> list[Rate]:
    if not (price := price_of(_Retail.model_validate_json(body).price)):
        raise ValueError("the reply has no gold price")
    return [Rate("gold", today, price, MMTC.name)]


def _page(body: bytes) -> LexborHTMLParser:
    if body.count(b"<") > MAX_TAGS:
        raise ValueError(f"the page has over {MAX_TAGS:,} tags")
    # Whatever follows the last tag is dropped: in a cut page it could be half a number.
    return LexborHTMLParser(text_of(body).read().rpartition("<")[0] + "<")


def _number(node: LexborNode | None) -> Decimal | None:
    return price_of(node.text().strip(" \t\r\n<₹")) if node else None


def _per_gram(quoted: Mapping[tuple[Metal, date], Decimal], party: Party) -> list[Rate]:
    if not quoted:
        raise ValueError("the page has no rates")
    return sorted(Rate(*key, price / QUOTED_GRAMS[key[0]], party.name) for key, price in quoted.items())


def _doubt(newest: Rate, today: date, last: Decimal) -> str | None:
    if newest.day < today - RECENT:
        return f"its newest {newest.metal} rate is of {day_in_words(newest.day)}"
    if not _in_scale(newest.per_gram, last):
        return f"{newest.metal} at {newest.per_gram} a gram is out of scale with the last rate, {last}"
    return None


def _in_scale(rate: Decimal, known: Decimal) -> bool:
    """A change of unit, or a page read wrongly, shows as a jump that no market makes."""
    return known / 2 < rate < known * 2
