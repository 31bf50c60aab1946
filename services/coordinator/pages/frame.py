"""What every page shares: the templates, who is looking, and at which portfolio."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import Depends, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined

from ebenezer.desk.rules import VERDICTS
from ebenezer.figures import formats
from ebenezer.runtime.cursors import stored_zone
from ebenezer.runtime.database import read_now
from ebenezer.timetable.times import DAYS
from ebenezer.words import counted
from services.coordinator.access import sessions, tokens
from services.coordinator.access.person import Person
from services.coordinator.api.deps import Db, PortfolioId, Who
from services.coordinator.api.fields import Text
from services.coordinator.api.portfolios import Portfolio, get_portfolio
from services.coordinator.pages import store, words
from services.coordinator.problems import as_problem

_LAST_OPENED = "ebenezer_portfolio"

Search = Annotated[Text, Query(max_length=100)]
Cursor = Annotated[str | None, Query(max_length=2000)]
Start = Annotated[int, Query(ge=0, le=10**9)]


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("services.coordinator.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters: tuple[Any, ...] = (
        *(formats.rupees, formats.price, formats.percent, formats.quantity),
        *(words.day, words.moment, words.span, words.weekdays, counted, words.state_in),
    )
    templates.filters |= {function.__name__: function for function in filters}
    templates.filters["segment"] = lambda text: quote(text, safe=":")
    templates.globals |= {
        "STATUSES": words.STATUSES,
        "TRIGGERS": words.TRIGGERS,
        "VERDICTS": VERDICTS,
        "DAYS": DAYS,
    }
    return templates


async def render(request: Request, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    def link(**changes: object) -> str:
        """This page with other query parameters. None takes one away."""
        query = {name: value for name, value in {**request.query_params, **changes}.items() if value}
        return f"?{urlencode(query)}"

    cookie = request.cookies.get(sessions.COOKIE)
    shared = {
        "demo": request.app.state.engine.context.settings.demo,
        "csrf": tokens.csrf_token(cookie) if cookie else "",
        "query": request.query_params,
        "link": link,
        "who": None,
        "portfolio": None,
    }
    text = await asyncio.to_thread(lambda: _templates().get_template(template).render(shared | values))
    return HTMLResponse(text, status)


async def refuse(request: Request, error: Exception) -> Response:
    """A problem document, or a page for someone who came by browser."""
    problem, path = as_problem(error), request.scope["path"]
    if path.startswith("/api/") or "text/html" not in request.headers.get("accept", ""):
        return problem.response()
    if problem.status_code == 401:
        return RedirectResponse("/sign-in" + ("" if path == "/" else f"?next={quote(path)}"), 303)
    page = await render(request, "problem.html", problem.status_code, problem=problem)
    page.headers.update(problem.headers or {})
    return page


@dataclass(frozen=True)
class Frame:
    request: Request
    who: Person
    now: datetime  # In the instance's zone.
    portfolio: Portfolio | None  # The one that the tabs lead to.

    async def show(self, template: str, **values: object) -> HTMLResponse:
        page = await render(
            self.request, template, who=self.who, now=self.now, portfolio=self.portfolio, **values
        )
        if self.portfolio:
            lifetime = int(sessions.LIFETIME.total_seconds())
            page.set_cookie(_LAST_OPENED, str(self.portfolio.id), lifetime, httponly=True)
        return page


async def _local_now(db: Db) -> datetime:
    return (await read_now(db)).astimezone(await stored_zone(db))


async def _anywhere(request: Request, who: Who, db: Db) -> Frame:
    last = request.cookies.get(_LAST_OPENED, "")[:18]
    row = await db.fetchrow(store.LAST_OR_FIRST, int(last) if last.isdecimal() else 0, who.portfolios)
    return Frame(request, who, await _local_now(db), Portfolio(**row) if row else None)


async def _in_portfolio(request: Request, portfolio_id: PortfolioId, who: Who, db: Db) -> Frame:
    return Frame(request, who, await _local_now(db), await get_portfolio(portfolio_id, db))


Anywhere = Annotated[Frame, Depends(_anywhere)]
InPortfolio = Annotated[Frame, Depends(_in_portfolio)]
