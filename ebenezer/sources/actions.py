"""NSE's list of corporate actions."""

from collections import Counter
from datetime import date
from fractions import Fraction
from typing import NamedTuple

from pydantic import BaseModel, Field, TypeAdapter

from ebenezer.sources import wording
from ebenezer.sources.days import windows
from ebenezer.sources.fetcher import MB, Fetcher, Party
from ebenezer.sources.reading import Array, day_of, line_of

SITE = "https://www.nseindia.com"
ACTIONS = Party(
    "NSE corporate actions", {"Referer": f"{SITE}/", "Accept": "application/json"}, max_bytes=4 * MB
)


class Action(NamedTuple):
    # As it was on the ex-date. The feed's ISIN is left out: it can be years old, or a dummy.
    symbol: str
    series: str
    ex_date: date
    subject: str
    factor: Fraction
    kind: wording.Kind


class _Row(BaseModel):
    symbol: str
    series: str | None = None
    subject: str | None
    ex_date: str | None = Field(alias="exDate")


_ROWS = TypeAdapter(Array[_Row])


async def between(web: Fetcher, first: date, last: date, symbol: str | None = None) -> list[Action]:
    """Splits, bonuses and what must be flagged, oldest first."""
    actions = []
    for start, end in windows(first, last, 90):
        params = {"index": "equities", "from_date": f"{start:%d-%m-%Y}", "to_date": f"{end:%d-%m-%Y}"}
        if symbol:
            params["symbol"] = symbol
        found = await web.read(ACTIONS, f"{SITE}/api/corporates-corporateActions", parse, params=params)
        actions += [action for action in found if start <= action.ex_date <= end]
    return actions


def parse(body: bytes) -> list[Action]:
    # An action is listed again for each series, and when its purpose is revised, but happens once.
    actions: dict[tuple[object, ...], Action] = {}
    for row in _ROWS.validate_json(body):
        if row.ex_date in (None, "", "-") or not row.subject:
            continue
        symbol, series, subject = line_of(row.symbol), line_of(row.series or ""), line_of(row.subject)
        if not (ex_date := day_of(row.ex_date or "")):
            raise ValueError(f"an action of {symbol} has an ex-date that is not a date")
        for kind, factor in wording.read(subject):
            same = (symbol, ex_date, kind, subject if kind == "flag" else factor)
            actions.setdefault(same, Action(symbol, series, ex_date, subject, factor, kind))
    # Two ratios for one bonus or split contradict each other, so neither is applied.
    claims = Counter(same[:3] for same in actions)
    settled = (
        action if claims[same[:3]] == 1 else action._replace(kind="flag", factor=Fraction(1))
        for same, action in actions.items()
    )
    return sorted(dict.fromkeys(settled), key=lambda action: action.ex_date)
