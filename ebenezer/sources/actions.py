"""The exchanges' lists of corporate actions."""

from collections import Counter
from datetime import date
from fractions import Fraction
from typing import NamedTuple

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter

from ebenezer.sources import bse, wording
from ebenezer.sources.days import windows
from ebenezer.sources.fetcher import MB, Fetcher, Party
from ebenezer.sources.reading import Array, day_of, line_of

SITE = "https://www.nseindia.com"
NSE_LIST = Party(
    "NSE corporate actions", {"Referer": f"{SITE}/", "Accept": "application/json"}, max_bytes=4 * MB
)
BSE_LIST = Party("BSE corporate actions", bse.API_HEADERS, max_bytes=4 * MB)


class Action(NamedTuple):
    # NSE's on the ex-date, or BSE's scrip code. The feed's ISIN is left out: it can be years old.
    symbol: str
    ex_date: date
    subject: str
    factor: Fraction
    kind: wording.Kind


class _Row(BaseModel):
    symbol: str | int = Field(validation_alias=AliasChoices("scrip_code", "symbol"))
    subject: str | None = Field(validation_alias=AliasChoices("subject", "Purpose"))
    ex_date: str | None = Field(validation_alias=AliasChoices("exDate", "Ex_date"))


_ROWS = TypeAdapter(Array[_Row])


async def between(web: Fetcher, first: date, last: date, board: str = "equities") -> list[Action]:
    """Splits, bonuses and what must be flagged, oldest first. `board` is "bse", or one of NSE's lists."""
    actions = []
    for start, end in windows(first, last, 90):
        actions += [action for action in await _ask(web, start, end, board) if start <= action.ex_date <= end]
    return actions


async def _ask(web: Fetcher, first: date, last: date, board: str) -> list[Action]:
    if board != "bse":
        params = {"index": board, "from_date": f"{first:%d-%m-%Y}", "to_date": f"{last:%d-%m-%Y}"}
        return await web.read(NSE_LIST, f"{SITE}/api/corporates-corporateActions", parse, params=params)
    shares_by_ex_date = {"segment": "0", "ddlcategorys": "E", "ddlindustrys": "", "strSearch": "D"}
    params = shares_by_ex_date | {"Fdate": f"{first:%Y%m%d}", "TDate": f"{last:%Y%m%d}"}
    return await web.read(BSE_LIST, f"{bse.API}/DefaultData/w", parse, params=params, if_missing="no list")


def parse(body: bytes) -> list[Action]:
    # An action is listed again for each series, and when its purpose is revised, but happens once.
    actions: dict[tuple[object, ...], Action] = {}
    for row in _ROWS.validate_json(body):
        if row.ex_date in (None, "", "-") or not row.subject:
            continue
        symbol, subject = line_of(str(row.symbol)), line_of(row.subject)
        if not (ex_date := day_of(row.ex_date or "")):
            raise ValueError(f"an action of {symbol} has an ex-date that is not a date")
        for kind, factor in wording.read(subject):
            same = (symbol, ex_date, kind, subject if kind == "flag" else factor)
            actions.setdefault(same, Action(symbol, ex_date, subject, factor, kind))
    # Two ratios for one bonus or split contradict each other, so neither is applied.
    claims = Counter(same[:3] for same in actions)
    settled = (
        action if claims[same[:3]] == 1 else action._replace(kind="flag", factor=Fraction(1))
        for same, action in actions.items()
    )
    return sorted(dict.fromkeys(settled), key=lambda action: action.ex_date)
