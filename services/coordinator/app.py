"""The coordinator's HTTP application."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

from services.coordinator import problems
from services.coordinator.access import members
from services.coordinator.access.gate import Gate
from services.coordinator.access.headers import SafeHeaders
from services.coordinator.api import chains, desk, figures, portfolios, probes, runs, schedules, settings
from services.coordinator.books import routes as books
from services.coordinator.engine.turns import Engine
from services.coordinator.limits import BodyLimit
from services.coordinator.pages.frame import refuse
from services.coordinator.pages.site import add_pages

ROUTERS = (
    probes.router,
    schedules.router,
    runs.router,
    chains.router,
    settings.router,
    portfolios.router,
    figures.router,
    desk.router,
    books.router,
    members.router,
)


def routes() -> FastAPI:
    """The routes alone, which is enough to describe them."""
    app = FastAPI(
        title="Ebenezer",
        version=version("ebenezer-schedules"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # Both viewers load their scripts from elsewhere.
        redoc_url=None,
        responses=problems.RESPONSES,
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # Only describes what the gate enforces.
        exception_handlers=dict.fromkeys((*problems.EXPECTED, Exception), refuse),
    )
    for router in ROUTERS:
        app.include_router(router)
    add_pages(app)
    return app


def make_app(engine: Engine) -> FastAPI:
    app = routes()
    app.state.engine = engine
    app.add_middleware(BodyLimit)
    app.add_middleware(Gate, context=engine.context, refuse=refuse)
    app.add_middleware(SafeHeaders)  # The last added is the first that a request meets.
    return app
