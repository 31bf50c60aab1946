"""What a portfolio holds and is worth."""

import datetime as dt
from decimal import Decimal
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

from ebenezer.figures.read import load_figures, load_past
from ebenezer.ledger.results import Figures, Flag
from ebenezer.ledger.trades import Kind
from ebenezer.runtime.database import Database, read_now
from ebenezer.timetable.zones import market_day
from services.coordinator.api.deps import Db, PortfolioId
from services.coordinator.api.paging import Page, Paging, cursor_for, page_of
from services.coordinator.problems import Problem

router = APIRouter(prefix="/api/portfolios/{portfolio_id}", tags=["figures"])

# Never with an exponent, however small a coin's price.
Amount = Annotated[Decimal, PlainSerializer(lambda number: f"{number:f}", str, when_used="json")]


class View(BaseModel):
    model_config = ConfigDict(from_attributes=True, validate_by_name=True)


class Holding(View):
    kind: Kind
    isin: str | None
    symbol: str | None
    name: str
    quantity: Amount
    cost: Amount = Field(description="Of the units still held, first in first out, before charges.")
    cost_with_charges: Amount
    price: Amount | None
    price_date: dt.date | None
    price_source: str | None
    value: Amount = Field(description="At cost where there is no price.")
    gain: Amount | None
    gain_percent: Amount | None
    change: Amount | None = Field(description="Over the latest market day.")
    change_percent: Amount | None
    flags: list[Flag]


class Snapshot(View):
    date: dt.date = Field(validation_alias="day")
    net_worth: Amount
    cost: Amount
    unpriced: int = Field(description="How many holdings had no price yet that day.")
    in_index: Amount | None = Field(description="Net worth had the same money gone into the index.")


class DayChange(View):
    date: dt.date = Field(validation_alias="day")
    previous_date: dt.date = Field(validation_alias="previous_day")
    amount: Amount
    percent: Amount | None


class IndexComparison(View):
    name: str
    value: Amount
    ahead: Amount
    xirr: Amount | None


class KindTotal(View):
    kind: str
    label: str
    value: Amount
    percent: Amount | None


class Summary(View):
    date: dt.date = Field(validation_alias="day")
    net_worth: Amount
    value: Amount = Field(description="Holdings alone, without balances.")
    cost: Amount
    gain: Amount
    gain_percent: Amount | None
    priced_on: dt.date | None
    change: DayChange | None
    xirr: Amount | None = Field(description="Percent a year.")
    index: IndexComparison | None
    kinds: list[KindTotal]
    movers: list[Holding]


async def _figures(db: Database, portfolio_id: int) -> Figures:
    found = await load_figures(db, [portfolio_id], market_day(await read_now(db)))
    if portfolio_id not in found:  # Deleted since the access check.
        raise Problem(404, f"there is no portfolio {portfolio_id}")
    return found[portfolio_id]


@router.get("/holdings")
async def list_holdings(portfolio_id: PortfolioId, db: Db, paging: Paging) -> Page[Holding]:
    """Largest first, at the latest stored prices."""
    start = max(paging.after(int) or 0, 0)
    holdings, end = (await _figures(db, portfolio_id)).holdings, start + paging.limit
    return Page(
        items=[Holding.model_validate(holding) for holding in holdings[start:end]],
        next=cursor_for(end) if end < len(holdings) else None,
    )


@router.get("/snapshots")
async def list_snapshots(portfolio_id: PortfolioId, db: Db, paging: Paging) -> Page[Snapshot]:
    """Net worth on each day, oldest first."""
    after = paging.after(dt.date) or dt.date.min
    points = await load_past(
        db, portfolio_id, market_day(await read_now(db)), after=after, limit=paging.limit + 1
    )
    return page_of([Snapshot.model_validate(point) for point in points], paging, lambda point: point.date)


@router.get("/summary")
async def read_summary(portfolio_id: PortfolioId, db: Db) -> Summary:
    """Net worth, gain, the latest market day's change, XIRR and the index comparison."""
    return Summary.model_validate(await _figures(db, portfolio_id))
