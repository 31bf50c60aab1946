"""Imports, trades, balances and export."""

import datetime as dt
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response, UploadFile

from ebenezer.ledger.importing.outcome import Question, Refused, TooLarge
from services.coordinator.api.deps import Db, Id, PortfolioId
from services.coordinator.api.fields import Text
from services.coordinator.api.paging import Page, Paging, page_of
from services.coordinator.books import service as books
from services.coordinator.books.models import (
    Balance,
    ImportRecord,
    ImportResult,
    Match,
    NewTrade,
    TradeRecord,
)
from services.coordinator.problems import Problem


async def _refusals_as_problems() -> AsyncIterator[None]:
    try:
        yield
    except Refused as refusal:
        raise Problem(
            413 if isinstance(refusal, TooLarge) else 422,
            refusal.detail,
            problems=[asdict(problem) for problem in refusal.problems],
            questions=[asdict(question) for question in refusal.questions],
        ) from None


async def _answers(request: Request) -> dict[str, str]:
    return {field: value for field, value in (await request.form()).items() if isinstance(value, str)}


Answers = Annotated[dict[str, str], Depends(_answers)]
router = APIRouter(
    prefix="/api/portfolios/{portfolio_id}", tags=["books"], dependencies=[Depends(_refusals_as_problems)]
)


@router.post("/imports", status_code=201)
async def import_file(portfolio_id: PortfolioId, file: UploadFile, answers: Answers, db: Db) -> ImportResult:
    """A 422 lists `problems` or `questions`. To answer, send the file again with a form field for each."""
    return await books.import_file(db, portfolio_id, await file.read(), answers)


@router.post("/imports/preview")
async def preview_import(
    portfolio_id: PortfolioId, file: UploadFile, answers: Answers, db: Db
) -> ImportResult:
    """What an import would do. Nothing is stored."""
    return await books.import_file(db, portfolio_id, await file.read(), answers, preview=True)


@router.get("/imports")
async def list_imports(portfolio_id: PortfolioId, paging: Paging, db: Db) -> Page[ImportRecord]:
    found = await books.list_imports(db, portfolio_id, paging.limit + 1, paging.after(int))
    return page_of(found, paging, lambda record: record.id)


@router.delete("/imports/{import_id}")
async def undo_import(portfolio_id: PortfolioId, import_id: Id, db: Db) -> dict[str, int]:
    """Removes the trades and balances that no other import holds."""
    if (removed := await books.undo_import(db, portfolio_id, import_id)) is None:
        raise Problem(404, f"this portfolio has no import {import_id}")
    return {"removed": removed}


@router.get("/trades")
async def list_trades(portfolio_id: PortfolioId, paging: Paging, db: Db) -> Page[TradeRecord]:
    found = await books.list_trades(db, portfolio_id, paging.limit + 1, paging.after(tuple[dt.date, int]))
    return page_of(found, paging, lambda trade: (trade.date, trade.id))


@router.post("/trades", status_code=201)
async def add_trade(portfolio_id: PortfolioId, trade: NewTrade, db: Db) -> TradeRecord:
    return await books.add_trade(db, portfolio_id, trade)


@router.delete("/trades/{trade_id}", status_code=204)
async def delete_trade(portfolio_id: PortfolioId, trade_id: Id, db: Db) -> None:
    if not await books.delete_trade(db, portfolio_id, trade_id):
        raise Problem(404, f"this portfolio has no trade {trade_id}")


@router.get("/balances")
async def list_balances(portfolio_id: PortfolioId, paging: Paging, db: Db) -> Page[Balance]:
    found = await books.list_balances(db, portfolio_id, paging.limit + 1, paging.after(tuple[str, dt.date]))
    return page_of(found, paging, lambda balance: (balance.account, balance.date))


@router.post("/balances", status_code=201)
async def set_balance(portfolio_id: PortfolioId, balance: Balance, db: Db) -> Balance:
    """Takes the place of that account's balance on that date, if it has one."""
    return await books.set_balance(db, portfolio_id, balance)


@router.delete("/balances", status_code=204)
async def delete_balance(portfolio_id: PortfolioId, account: Text, date: dt.date, db: Db) -> None:
    if not await books.delete_balance(db, portfolio_id, account, date):
        raise Problem(404, f"that account has no balance dated {date}")


@router.get("/unmatched")
async def list_unmatched(portfolio_id: PortfolioId, db: Db) -> Page[Question]:
    """Up to 50 instruments that have no ISIN, each with the nearest names in the lists."""
    return Page(items=await books.unmatched(db, portfolio_id), next=None)


@router.post("/unmatched")
async def match_instrument(portfolio_id: PortfolioId, match: Match, db: Db) -> dict[str, int]:
    if not (matched := await books.match_instrument(db, portfolio_id, match.instrument, match.isin)):
        raise Problem(404, f"no trade without an ISIN is of {match.instrument}")
    return {"matched": matched}


@router.get("/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
async def export(portfolio_id: PortfolioId, db: Db) -> Response:
    """A zip of CSV files that imports again to the same holdings and balances."""
    headers = {"Content-Disposition": f'attachment; filename="ebenezer-portfolio-{portfolio_id}.zip"'}
    return Response(await books.export(db, portfolio_id), headers=headers, media_type="application/zip")
