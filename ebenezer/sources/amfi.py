"""AMFI's mutual fund NAVs, latest and past, in any of its four layouts."""

from collections.abc import Collection, Iterator
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from ebenezer.sources.days import RECENT, windows
from ebenezer.sources.errors import Unreadable
from ebenezer.sources.fetcher import MB, Fetcher, Party
from ebenezer.sources.reading import Table, day_of, is_isin, is_page, price_of
from ebenezer.timetable.zones import market_day
from ebenezer.words import day_in_words

# History is about 1.2 MB a day, and slow to start.
AMFI = Party("AMFI", pace=(1, 1), max_bytes=32 * MB, seconds=120)
PORTAL = "https://portal.amfiindia.com"
WINDOW = 7
USUAL_NAVS = 5000
_LAYOUT = ("%d-%b-%Y",)  # The date ends the row, so a looser reading would accept a cut one.


class Nav(NamedTuple):
    isin: str
    name: str
    nav: Decimal
    day: date  # Years ago for a dead scheme; tomorrow, at times, for a liquid fund.
    code: str


async def latest(web: Fetcher) -> list[Nav]:
    return await web.read(AMFI, f"{PORTAL}/spages/NAVAll.txt", parse_latest)


async def history(web: Fetcher, first: date, last: date, isins: Collection[str] | None = None) -> list[Nav]:
    navs = []
    for start, end in windows(first, last, WINDOW):
        navs += await web.read(
            AMFI,
            f"{PORTAL}/DownloadNAVHistoryReport_Po.aspx",
            partial(parse_history, first=start, last=end, isins=isins),
            params={"frmdt": f"{start:%d-%b-%Y}", "todt": f"{end:%d-%b-%Y}"},
        )
    return navs


async def probe(web: Fetcher, now: datetime) -> str:
    # Counted by row: a frozen file still has a few NAVs dated ahead, and a live one thousands that are old.
    since = market_day(now) - RECENT
    recent = sum(nav.day >= since for nav in await latest(web))
    detail = f"{recent:,} NAVs dated {day_in_words(since)} or later"
    if recent <= USUAL_NAVS:
        raise Unreadable(AMFI.name, f"the file is frozen or short: {detail}; expected over {USUAL_NAVS:,}")
    return detail


def parse_latest(body: bytes) -> list[Nav]:
    """One NAV for each ISIN: the later, where two rows claim it."""
    navs: dict[str, Nav] = {}
    for nav in _navs(body, None):
        if (other := navs.setdefault(nav.isin, nav)) is not nav and other.day < nav.day:
            navs[nav.isin] = nav
    if not navs:
        raise ValueError("the file has no NAVs")
    return list(navs.values())


def parse_history(body: bytes, first: date, last: date, isins: Collection[str] | None = None) -> list[Nav]:
    """One NAV for each ISIN and day."""
    if is_page(body) and b"No data found on the basis of selected parameters" in body:
        return []
    navs = {(nav.isin, nav.day): nav for nav in _navs(body, None if isins is None else frozenset(isins))}
    asked = [nav for nav in navs.values() if first <= nav.day <= last]
    if navs and not asked:
        raise ValueError(
            f"the history of {day_in_words(first)} to {day_in_words(last)} holds only other days"
        )
    return asked


def _navs(body: bytes, wanted: frozenset[str] | None) -> Iterator[Nav]:
    table = Table(body, delimiter=";")
    name_column = "NAV Name" if table.has("NAV Name") else "Scheme Name"
    # The newer `Scheme Name` leaves out what tells a scheme's variants apart.
    variants = name_column == "Scheme Name" and table.has("Plan")
    rows = table.rows(
        *("ISIN Div Payout/ISIN Growth", "ISIN Div Reinvestment", "Net Asset Value", "Date", "Scheme Code"),
        *((name_column, "Plan", "Option") if variants else (name_column,) * 3),
    )
    accepts = is_isin if wanted is None else wanted.__contains__
    new = tuple.__new__
    last_dated = day = None
    for first, second, value, dated, code, name, plan, option in rows:
        if dated != last_dated:
            last_dated, day = dated, day_of(dated, _LAYOUT)
        if variants:
            name = f"{name} - {plan}" if plan else name
            name = f"{name} - {option}" if option else name
        for isin in (first, second) if len(second) > 1 else (first,):
            known = accepts(isin) or accepts(isin := isin.strip().upper())
            if known and day and (price := price_of(value)):
                yield new(Nav, (isin, name.strip(), price, day, code))
    if day is None:
        raise ValueError("the file is cut: its last row has no date")
