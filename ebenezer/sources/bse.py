"""BSE's closing prices."""

from datetime import date, datetime
from functools import partial

from ebenezer.sources import bhavcopy
from ebenezer.sources.bhavcopy import Quote
from ebenezer.sources.errors import NoFile
from ebenezer.sources.fetcher import Fetcher, Party
from ebenezer.sources.reading import is_page
from ebenezer.words import day_in_words

SITE = "https://www.bseindia.com"
BSE = Party("BSE", {"Referer": f"{SITE}/"})
API = "https://api.bseindia.com/BseIndiaAPI/api"
API_HEADERS = {
    "Referer": f"{SITE}/",
    "Origin": SITE,
    "Accept": "application/json, text/plain, */*",
    "Accept-Language": "en-US,en;q=0.5",
    "Sec-Fetch-Site": "same-site",
}
FIRST_DAY = date(2024, 7, 8)


async def closes(web: Fetcher, day: date) -> list[Quote]:
    """`NoFile` may also be an outage, which looks the same here. Only NSE can tell that it was a holiday."""
    url = f"{SITE}/download/BhavCopy/Equity/BhavCopy_BSE_CM_0_0_0_{day:%Y%m%d}_F_0000.CSV"
    return await web.read(
        BSE, url, partial(parse_closes, day=day), if_missing=f"no file for {day_in_words(day)}"
    )


async def probe(web: Fetcher, now: datetime) -> str:
    return await bhavcopy.probe(BSE.name, partial(closes, web), now)


def parse_closes(body: bytes, day: date) -> list[Quote]:
    if is_page(body):
        raise NoFile(BSE.name, f"sent a web page in place of the file for {day_in_words(day)}")
    return bhavcopy.parse(body, day)
