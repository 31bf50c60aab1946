"""NSE's archive: closing prices, the list of shares, and changes of symbol."""

import io
import zipfile
import zlib
from datetime import date, datetime
from functools import partial
from typing import NamedTuple

from ebenezer.sources import bhavcopy
from ebenezer.sources.bhavcopy import Quote
from ebenezer.sources.errors import NoFile
from ebenezer.sources.fetcher import MB, Fetcher, Party
from ebenezer.sources.reading import Table, day_of, is_isin, is_page
from ebenezer.words import day_in_words

NSE = Party("NSE")
ARCHIVE = "https://nsearchives.nseindia.com/content"
FIRST_DAY = date(2011, 6, 22)  # Earlier files have no ISINs.
FIRST_DAY_OF_LAYOUT = date(2024, 1, 1)
MAX_UNPACKED = 16 * MB


class Listing(NamedTuple):
    symbol: str
    name: str
    series: str
    isin: str


class SymbolChange(NamedTuple):
    old: str
    new: str
    day: date


async def closes(web: Fetcher, day: date) -> list[Quote]:
    missing = f"no file for {day_in_words(day)}"
    if day < FIRST_DAY:
        raise NoFile(NSE.name, f"{missing}; files with ISINs begin on {day_in_words(FIRST_DAY)}")
    if day >= FIRST_DAY_OF_LAYOUT:
        path = f"cm/BhavCopy_NSE_CM_0_0_0_{day:%Y%m%d}_F_0000.csv.zip"
    else:
        month = f"{day:%b}".upper()
        path = f"historical/EQUITIES/{day.year}/{month}/cm{day:%d}{month}{day.year}bhav.csv.zip"
    return await web.read(NSE, f"{ARCHIVE}/{path}", partial(parse_closes, day=day), if_missing=missing)


async def listings(web: Fetcher) -> list[Listing]:
    return await web.read(NSE, f"{ARCHIVE}/equities/EQUITY_L.csv", parse_listings)


async def symbol_changes(web: Fetcher) -> list[SymbolChange]:
    return await web.read(NSE, f"{ARCHIVE}/equities/symbolchange.csv", parse_symbol_changes)


async def probe(web: Fetcher, now: datetime) -> str:
    return await bhavcopy.probe(NSE.name, partial(closes, web), now)


def parse_closes(body: bytes, day: date) -> list[Quote]:
    if is_page(body):
        raise ValueError("sent a web page in place of the file, which is how it blocks an address")
    return bhavcopy.parse(_unzip(body), day)


def parse_listings(body: bytes) -> list[Listing]:
    rows = Table(body).rows("SYMBOL", "NAME OF COMPANY", "SERIES", "ISIN NUMBER")
    found = (Listing._make(map(str.strip, row)) for row in rows)
    return [listing for listing in found if is_isin(listing.isin)]


def parse_symbol_changes(body: bytes) -> list[SymbolChange]:
    # The file comes with or without a header, which is then a row without a date.
    rows = list(Table(body, header="company,old,new,day").rows("old", "new", "day"))
    if day_of(rows[-1][2], ("%d-%b-%Y",)) is None:
        raise ValueError("the file of symbol changes is cut")
    return [SymbolChange(old.strip(), new.strip(), day) for old, new, text in rows if (day := day_of(text))]


def _unzip(body: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            tables = [entry for entry in archive.infolist() if entry.filename.lower().endswith(".csv")]
            # Only these two methods are unpacked a bounded piece at a time.
            if len(tables) != 1 or tables[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("the zip does not hold exactly one plainly packed CSV file")
            with archive.open(tables[0]) as table:
                content = table.read(MAX_UNPACKED + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError):
        raise ValueError("the zip is empty, cut or damaged") from None
    if len(content) > MAX_UNPACKED:
        raise ValueError(f"the zip unpacks to more than {MAX_UNPACKED // MB} MB")
    return content
