"""Invented headlines and filings, for whichever company is asked about."""

from datetime import UTC, date, datetime, time, timedelta
from email.utils import format_datetime
from html import escape
from typing import NamedTuple
from zlib import crc32

from ebenezer.demo.exchanges import day_in
from ebenezer.demo.web import Reply, Request, as_json
from ebenezer.timetable.zones import INDIA


class Headline(NamedTuple):
    words: str  # What follows the company's name.
    verdict: str
    reason: str


HEADLINES = [
    Headline("reports higher quarterly profit as margins widen", "signal", "Results change what it earns."),
    Headline(
        "share price target: five stocks to buy this week", "humbug", "A list of tips with no new fact."
    ),
    Headline("wins its largest order yet, to be met over three years", "signal", "A large, firm order."),
    Headline("shares: a look back at last quarter's results", "stale", "Retells what was already known."),
    Headline("could be the next multibagger, say chart watchers", "humbug", "Guesswork from a price chart."),
    Headline("said to be weighing a partnership abroad", "unclear", "Unnamed sources, and no filing."),
    Headline("names a new chief executive from next quarter", "signal", "A change at the top."),
    Headline("staff team lifts the city cricket cup", "offtopic", "Not about the business."),
    Headline("stock in focus today: should you buy, sell or hold?", "humbug", "A question, with no news."),
]
FILINGS = [
    ("Closure of Trading Window", "Insider Trading / SAST"),
    ("Board approves a new plant, funded from its own cash", "Company Update"),
    ("Copy of Newspaper Publication", "Company Update"),
    ("Credit rating raised by one notch", "Company Update"),
]
PUBLISHERS = ("Demo Business Daily", "Sample Markets Wire", "The Simulated Times")


def search(request: Request, today: date) -> Reply:
    """A story a day about the quoted name, out of order, as in the real feed."""
    company = request.query["q"].split('"')[1]
    items = []
    for back in (2, 0, 5, 1, 4, 3, 6):
        day = today - timedelta(back)
        turn = crc32(company.encode()) + day.toordinal()
        publisher = PUBLISHERS[turn % len(PUBLISHERS)]
        title = f"{company} {HEADLINES[turn % len(HEADLINES)].words} - {publisher}"
        items.append(
            f"<item><title>{escape(title)}</title><link>https://news.example/{turn}</link>"
            f'<guid isPermaLink="false">{escape(company)} {day}</guid>'
            f"<pubDate>{format_datetime(_start_of(day).astimezone(UTC), usegmt=True)}</pubDate>"
            f'<source url="https://news.example">{publisher}</source></item>'
        )
    return Reply(f'<rss version="2.0"><channel>{"".join(items)}</channel></rss>', "application/xml")


def filings(request: Request, today: date) -> Reply:
    """A filing every third day."""
    code = int(request.query["strScrip"])
    first, last = (day_in(request.query[end], "%Y%m%d") for end in ("strPrevDate", "strToDate"))
    rows = []
    for ordinal in range(min(last, today).toordinal(), first.toordinal() - 1, -1):
        turn, rest = divmod(code + ordinal, 3)
        subject, category = FILINGS[turn % len(FILINGS)]
        if not rest:
            rows.append(
                {"NEWSID": f"{code}-{ordinal}", "SCRIP_CD": code, "NEWSSUB": subject, "HEADLINE": subject}
                | {"MORE": "", "CATEGORYNAME": category, "SUBCATNAME": None, "ATTACHMENTNAME": ""}
                | {"NEWS_DT": f"{date.fromordinal(ordinal)}T00:00:00.5"}
            )
    start = (int(request.query["pageno"]) - 1) * 50
    return as_json({"Table": rows[start : start + 50], "Table1": [{"ROWCNT": len(rows)}]})


def _start_of(day: date) -> datetime:
    # The simulator knows the date but not the hour, and no story may come from the future.
    return datetime.combine(day, time(), INDIA)
