"""Portfolios, and each one's settings."""

from difflib import get_close_matches
from typing import Annotated

from email_validator import EmailNotValidError, validate_email
from fastapi import APIRouter, Query
from pydantic import AfterValidator, BaseModel, Field

from ebenezer.figures.read import index_key, index_names
from ebenezer.runtime.database import Queries
from ebenezer.timetable.times import Day
from services.coordinator import portfolios, schedules
from services.coordinator.api.deps import Db, Owner, PortfolioId, Who
from services.coordinator.api.fields import Body, Days, Name, Text, TimeOfDay, Times
from services.coordinator.api.paging import Page, Paging, page_of
from services.coordinator.problems import Problem

router = APIRouter(prefix="/api/portfolios", tags=["portfolios"])

_LIST = """
    SELECT id, name FROM portfolios
    WHERE id > $1 AND ($3::bigint[] IS NULL OR id = ANY($3)) AND ($4::text IS NULL OR name = $4)
      AND ($5::text IS NULL OR strpos(lower(name), lower($5)) > 0)
    ORDER BY id LIMIT $2
"""

_CHANGE = """
    UPDATE portfolios
    SET benchmark = coalesce($2, benchmark), news_judge = coalesce($3, news_judge),
        news_rules = coalesce($4, news_rules), news_skip = CASE WHEN $5 THEN $6 ELSE news_skip END,
        news_days = coalesce($7, news_days), news_stories = coalesce($8, news_stories),
        report_to = coalesce($9, report_to)
    WHERE id = $1
"""


def _address(text: str) -> str:
    try:
        found = validate_email(
            text.strip(),
            check_deliverability=False,
            globally_deliverable=False,
            allow_smtputf8=False,
            test_environment=True,
        )
    except EmailNotValidError as error:
        raise ValueError(f"{text!r:.80} is not an email address, such as you@example.com: {error}") from None
    return found.ascii_email or found.normalized


def _once_each(addresses: list[str]) -> list[str]:
    return list({address.lower(): address for address in addresses}.values())


class NewPortfolio(Body):
    name: Name


class Portfolio(BaseModel):
    id: int
    name: str


class NewsSettings(BaseModel):
    enabled: bool
    times: list[TimeOfDay]
    judge: bool
    rules: str = Field(description="Empty for the built-in rules.")
    skip: list[str] | None = Field(description="Null for the built-in skip list.")
    days_back: int
    stories: int


class ReportSettings(BaseModel):
    enabled: bool
    days: list[Day]
    time: TimeOfDay
    to: list[str]


class PortfolioSettings(BaseModel):
    benchmark: str
    news: NewsSettings
    report: ReportSettings


class NewsPatch(Body):
    enabled: bool | None = None
    times: Times | None = None
    judge: bool | None = None
    rules: Annotated[Text, Field(max_length=4000)] | None = None
    skip: Annotated[list[Name], Field(max_length=100)] | None = None
    days_back: Annotated[int, Field(ge=1, le=30)] | None = None
    stories: Annotated[int, Field(ge=1, le=20)] | None = None


class ReportPatch(Body):
    enabled: bool | None = None
    days: Days | None = None
    time: TimeOfDay | None = None
    to: (
        Annotated[
            list[Annotated[Text, Field(max_length=254), AfterValidator(_address)]],
            Field(max_length=20),
            AfterValidator(_once_each),
        ]
        | None
    ) = None


class PortfolioSettingsPatch(Body):
    benchmark: Name | None = None
    news: NewsPatch = NewsPatch()
    report: ReportPatch = ReportPatch()


@router.get("")
async def list_portfolios(
    who: Who,
    db: Db,
    paging: Paging,
    name: Text | None = None,
    search: Annotated[Text | None, Query(description="Part of a name, in any case.")] = None,
) -> Page[Portfolio]:
    rows = await db.fetch(_LIST, paging.after(int) or 0, paging.limit + 1, who.portfolios, name, search)
    return page_of([Portfolio(**row) for row in rows], paging, lambda portfolio: portfolio.id)


@router.post("", status_code=201)
async def create_portfolio(new: NewPortfolio, _: Owner, db: Db) -> Portfolio:
    async with db.transaction() as connection:
        return Portfolio(id=await portfolios.create(connection, new.name), name=new.name)


@router.get("/{portfolio_id}")
async def get_portfolio(portfolio_id: PortfolioId, db: Db) -> Portfolio:
    return Portfolio(
        id=portfolio_id, name=await db.fetchval("SELECT name FROM portfolios WHERE id = $1", portfolio_id)
    )


@router.patch("/{portfolio_id}")
async def rename_portfolio(portfolio_id: PortfolioId, new: NewPortfolio, db: Db) -> Portfolio:
    await db.execute("UPDATE portfolios SET name = $2 WHERE id = $1", portfolio_id, new.name)
    return Portfolio(id=portfolio_id, name=new.name)


@router.delete("/{portfolio_id}", status_code=204)
async def delete_portfolio(_: Owner, portfolio_id: PortfolioId, db: Db) -> None:
    """Deletes its books, history and schedules too."""
    await db.execute("DELETE FROM portfolios WHERE id = $1", portfolio_id)


@router.get("/{portfolio_id}/settings")
async def get_portfolio_settings(portfolio_id: PortfolioId, db: Db) -> PortfolioSettings:
    return await _settings(db, portfolio_id)


@router.patch("/{portfolio_id}/settings")
async def change_portfolio_settings(
    portfolio_id: PortfolioId, patch: PortfolioSettingsPatch, who: Who, db: Db
) -> PortfolioSettings:
    """A patch merges: what it leaves out stays as it was."""
    news, report = patch.news, patch.report
    async with db.transaction() as connection:
        before = await _settings(connection, portfolio_id)
        if not who.is_owner and report.to not in (None, before.report.to):
            raise Problem(403, "only the owner may change where a report goes")
        if patch.benchmark is not None and patch.benchmark != before.benchmark:
            await _check_index(connection, patch.benchmark)
            await portfolios.books_changed(connection, portfolio_id)
        await connection.execute(
            _CHANGE,
            *(
                portfolio_id,
                patch.benchmark,
                news.judge,
                news.rules,
                "skip" in news.model_fields_set,
                news.skip,
            ),
            *(news.days_back, news.stories, report.to if who.is_owner else None),
        )
        await schedules.edit(connection, f"news:{portfolio_id}", enabled=news.enabled, times=news.times)
        times = [report.time] if report.time else None
        await schedules.edit(
            connection, f"report:{portfolio_id}", enabled=report.enabled, days=report.days, times=times
        )
        return await _settings(connection, portfolio_id)


async def _check_index(db: Queries, name: str) -> None:
    # Before the first prices arrive there is no list to check it against.
    known = await index_names(db)
    if known and index_key(name) not in known:
        nearest = ", ".join(get_close_matches(index_key(name), known, n=3, cutoff=0))
        raise Problem(422, f"benchmark: there is no index {name!r}; the nearest are {nearest}")


async def _settings(db: Queries, portfolio_id: int) -> PortfolioSettings:
    row = await db.fetchrow("SELECT * FROM portfolios WHERE id = $1", portfolio_id)
    timings = await schedules.timings(db, f"news:{portfolio_id}", f"report:{portfolio_id}")
    if row is None or len(timings) < 2:
        raise Problem(404, f"there is no portfolio {portfolio_id}")
    news, report = timings[f"news:{portfolio_id}"], timings[f"report:{portfolio_id}"]
    return PortfolioSettings(
        benchmark=row["benchmark"],
        news=NewsSettings(
            enabled=news.enabled,
            times=list(news.timetable.times),
            judge=row["news_judge"],
            rules=row["news_rules"],
            skip=row["news_skip"],
            days_back=row["news_days"],
            stories=row["news_stories"],
        ),
        report=ReportSettings(
            enabled=report.enabled,
            days=list(report.timetable.days),
            time=report.timetable.times[0],
            to=row["report_to"],
        ),
    )
