"""News, notes, the report's preview, and the health of the sources."""

from datetime import UTC, datetime
from typing import Annotated, Literal, TypeVar

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from pydantic import AwareDatetime, BaseModel, Field

from ebenezer.desk.connections import Link, load_connections
from ebenezer.desk.deliveries import Delivery, load_deliveries
from ebenezer.desk.health import SourceHealth, load_health
from ebenezer.desk.notes import Note, Refusal, load_notes, load_refusals
from ebenezer.desk.rules import DEFAULT_RULES, DEFAULT_SKIP, Verdict
from ebenezer.desk.stories import Story, load_stories
from ebenezer.report.load import NoPortfolio, load_report
from ebenezer.report.render import render
from ebenezer.runtime.database import read_now
from services.coordinator.api.deps import Config, Db, Owner, PortfolioId
from services.coordinator.api.fields import Text
from services.coordinator.api.paging import Page, Paging, Window, page_of
from services.coordinator.problems import Problem

router = APIRouter(tags=["news, notes, reports and health"])

# The preview holds strangers' headlines, and is served from the pages' own origin.
PREVIEW_POLICY = (
    "sandbox allow-popups allow-popups-to-escape-sandbox; default-src 'none'; style-src 'unsafe-inline'; "
    "frame-ancestors 'self'"
)

Instant = Annotated[
    AwareDatetime, Field(gt=datetime(1900, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC))
]
Position = Annotated[int, Field(ge=0, lt=2**63)]
T = TypeVar("T")


class NewsDefaults(BaseModel):
    rules: str = DEFAULT_RULES
    skip: tuple[str, ...] = DEFAULT_SKIP


def _short_list(items: list[T], paging: Window) -> Page[T]:
    start = max(paging.after(int) or 0, 0)
    return page_of(items[start:], paging, lambda _: start + paging.limit)


@router.get("/api/portfolios/{portfolio_id}/news")
async def list_news(
    portfolio_id: PortfolioId,
    db: Db,
    paging: Paging,
    verdict: Annotated[list[Verdict | Literal["unjudged"]] | None, Query(max_length=10)] = None,
) -> Page[Story]:
    """Newest first."""
    after = paging.after(tuple[Instant, Position])
    stories = await load_stories(db, portfolio_id, verdict, paging.limit + 1, after)
    return page_of(stories, paging, lambda story: (story.published_at, story.id))


@router.get("/api/news/defaults")
async def news_defaults() -> NewsDefaults:
    """What a portfolio with no rules or skip list of its own is judged by."""
    return NewsDefaults()


@router.get("/api/portfolios/{portfolio_id}/notes")
async def list_notes(portfolio_id: PortfolioId, db: Db, paging: Paging) -> Page[Note]:
    """Each with exactly what the model was sent."""
    return _short_list(await load_notes(db, portfolio_id), paging)


@router.get("/api/portfolios/{portfolio_id}/notes/refused")
async def list_refused_notes(portfolio_id: PortfolioId, db: Db, paging: Paging) -> Page[Refusal]:
    """Why the latest attempt at a note was not published, where it was not."""
    return _short_list(await load_refusals(db, portfolio_id), paging)


@router.get("/api/portfolios/{portfolio_id}/report/preview", response_class=HTMLResponse)
async def preview_report(
    portfolio_id: PortfolioId, db: Db, settings: Config, format: Literal["html", "text"] = "html"
) -> Response:
    """The report as it would be sent now."""
    try:
        mail = render(await load_report(db, portfolio_id, await read_now(db), settings))
    except NoPortfolio:
        raise Problem(404, f"there is no portfolio {portfolio_id}") from None
    if format == "text":
        return PlainTextResponse(mail.text)
    return HTMLResponse(mail.html, headers={"Content-Security-Policy": PREVIEW_POLICY})


@router.get("/api/portfolios/{portfolio_id}/report/deliveries")
async def list_deliveries(portfolio_id: PortfolioId, db: Db, paging: Paging) -> Page[Delivery]:
    """What became of each copy, newest first."""
    deliveries = await load_deliveries(db, portfolio_id, paging.limit + 1, paging.after(tuple[Instant, Text]))
    return page_of(deliveries, paging, lambda delivery: (delivery.marked_at, delivery.address))


@router.get("/api/health")
async def list_health(_: Owner, db: Db, paging: Paging) -> Page[SourceHealth]:
    """Each source at the last health check."""
    return _short_list(await load_health(db), paging)


@router.get("/api/connections")
async def list_connections(_: Owner, db: Db, paging: Paging) -> Page[Link]:
    """Whether a model, mail and alerts are set. Run `test_schedule` to try one."""
    return _short_list(await load_connections(db), paging)
