"""The pages of one portfolio, and the list of them."""

import asyncio
from datetime import date, timedelta
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response, UploadFile
from fastapi.responses import RedirectResponse

from ebenezer.desk.connections import load_connections
from ebenezer.desk.deliveries import load_deliveries
from ebenezer.desk.facts import facts_for
from ebenezer.desk.notes import NotePage, load_notes, load_refusals
from ebenezer.desk.rules import Verdict
from ebenezer.desk.stories import CURRENT, count_stories, load_signals, news_checked_at
from ebenezer.figures.read import index_names, load_figures, load_latest, load_past
from ebenezer.ledger.importing.outcome import Refused
from ebenezer.report.load import still_true
from ebenezer.timetable.zones import market_day
from services.coordinator.api import desk, portfolios
from services.coordinator.api.deps import Db, PortfolioId, Who
from services.coordinator.api.paging import Window
from services.coordinator.books import routes as books_api
from services.coordinator.books import service as books
from services.coordinator.pages import store
from services.coordinator.pages.board import rows_for
from services.coordinator.pages.chart import chart_of
from services.coordinator.pages.frame import Anywhere, Cursor, Frame, InPortfolio, Search, Start, render
from services.coordinator.problems import Problem

router = APIRouter()

Period = Literal["1M", "6M", "1Y", "All"]
PERIODS: dict[Period, int | None] = {"1M": 31, "6M": 183, "1Y": 366, "All": None}
HOLDINGS_A_PAGE = 200


async def _standing(db: Db, frame: Frame, portfolio_id: int, page: NotePage) -> dict[str, Any]:
    """What Today and Portfolio both show."""
    # Asked first: a run that ends between the two reads must leave the page looking again.
    being_priced = await db.fetchval(store.IS_BEING_PRICED, portfolio_id)
    figures = await load_figures(db, [portfolio_id], market_day(frame.now))
    if portfolio_id not in figures:
        raise Problem(404, f"there is no portfolio {portfolio_id}")
    note = next((note for note in await load_notes(db, portfolio_id) if note.page == page), None)
    if note and not still_true(note, facts_for(figures[portfolio_id], ())[page]):
        note.outdated = True  # An import or late prices change the figures, and rewrite no note.
    return {
        "figures": figures[portfolio_id],
        "being_priced": being_priced,
        "note": note,
        "refusal": next((one for one in await load_refusals(db, portfolio_id) if one.page == page), None),
    }


async def _connected(db: Db) -> set[str]:
    return {link.name for link in await load_connections(db) if link.connected}


@router.get("/")
async def home(frame: Anywhere) -> Response:
    if frame.portfolio:
        return RedirectResponse(f"/portfolios/{frame.portfolio.id}", 303)
    return await frame.show("welcome.html")


@router.get("/portfolios")
async def choose(frame: Anywhere, who: Who, db: Db, search: Search = "", cursor: Cursor = None) -> Response:
    found = await portfolios.list_portfolios(who, db, Window(25, cursor), search=search)
    latest = await load_latest(db, [portfolio.id for portfolio in found.items])
    return await frame.show("portfolios.html", found=found, latest=latest)


@router.get("/portfolios/{portfolio_id}")
async def today(portfolio_id: PortfolioId, frame: InPortfolio, db: Db, period: Period = "1Y") -> Response:
    standing = await _standing(db, frame, portfolio_id, "today")
    day, days = market_day(frame.now), PERIODS[period]
    past = await load_past(db, portfolio_id, day, after=day - timedelta(days) if days else date.min)
    return await frame.show(
        "today.html",
        **standing,
        chart=await asyncio.to_thread(chart_of, past),
        period=period,
        periods=PERIODS,
        benchmark=(await portfolios.get_portfolio_settings(portfolio_id, db)).benchmark,
        signals=await load_signals(db, portfolio_id, frame.now - CURRENT),
        counts=await count_stories(db, portfolio_id),
    )


@router.get("/portfolios/{portfolio_id}/holdings")
async def holdings(portfolio_id: PortfolioId, frame: InPortfolio, db: Db, start: Start = 0) -> Response:
    standing = await _standing(db, frame, portfolio_id, "portfolio")
    return await frame.show(
        "portfolio.html",
        **standing,
        start=start,
        end=start + HOLDINGS_A_PAGE,
        imports=await books_api.list_imports(portfolio_id, Window(3), db),
        # The lists that are on their way may settle these.
        unmatched=[] if standing["being_priced"] else await books.unmatched(db, portfolio_id),
    )


@router.post("/portfolios/{portfolio_id}/imports")
async def import_step(
    portfolio_id: PortfolioId,
    request: Request,
    file: UploadFile,
    answers: books_api.Answers,
    db: Db,
    preview: bool = True,
) -> Response:
    """What goes under the file field: questions, faults, the preview, or what was added."""
    result = refused = None
    try:
        result = await books.import_file(db, portfolio_id, await file.read(), answers, preview=preview)
    except Refused as refusal:
        refused = refusal
    values = {"result": result, "refused": refused, "answers": answers, "preview": preview}
    return await render(request, "import_step.html", portfolio_id=portfolio_id, **values)


@router.get("/portfolios/{portfolio_id}/books")
async def entries(
    portfolio_id: PortfolioId,
    frame: InPortfolio,
    db: Db,
    show: Literal["trades", "balances", "imports"] = "trades",
    cursor: Cursor = None,
) -> Response:
    lists: dict[str, Any] = {
        "trades": books_api.list_trades,
        "balances": books_api.list_balances,
        "imports": books_api.list_imports,
    }
    found = await lists[show](portfolio_id, Window(50, cursor), db)
    isins = [trade.instrument for trade in found.items] if show == "trades" else []
    names = {row["isin"]: row["name"] for row in await db.fetch(store.LISTED_NAMES, isins)}
    return await frame.show("books.html", show=show, found=found, names=names)


@router.get("/portfolios/{portfolio_id}/news")
async def news(
    portfolio_id: PortfolioId,
    frame: InPortfolio,
    db: Db,
    verdict: Annotated[Verdict | Literal["unjudged", "all"] | None, Query()] = None,
    cursor: Cursor = None,
) -> Response:
    rows = await rows_for(db, f"news:{portfolio_id}")
    counts = await count_stories(db, portfolio_id)
    verdict = verdict or ("signal" if "signal" in counts else "all")
    wanted = None if verdict == "all" else [verdict]
    return await frame.show(
        "news.html",
        rows=rows,
        stories=await desk.list_news(portfolio_id, db, Window(40, cursor), wanted),
        verdict=verdict,
        counts=counts,
        checked_at=await news_checked_at(db, portfolio_id),
        connected=await _connected(db),
    )


@router.get("/portfolios/{portfolio_id}/settings")
async def settings(portfolio_id: PortfolioId, frame: InPortfolio, db: Db) -> Response:
    return await frame.show(
        "settings.html",
        settings=await portfolios.get_portfolio_settings(portfolio_id, db),
        defaults=desk.NewsDefaults(),
        rows=await rows_for(db, f"news:{portfolio_id}", f"report:{portfolio_id}"),
        deliveries=await load_deliveries(db, portfolio_id, 5),
        indices=await index_names(db),
        connected=await _connected(db),
    )


@router.get("/portfolios/{portfolio_id}/report")
async def report(frame: InPortfolio) -> Response:
    return await frame.show("report.html")
