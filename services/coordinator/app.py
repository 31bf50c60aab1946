"""The coordinator's HTTP application."""

from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.security import HTTPBearer

from services.coordinator import problems
from services.coordinator.access.gate import Gate
from services.coordinator.api import chains, desk, figures, portfolios, probes, runs, schedules, settings
from services.coordinator.books import routes as books
from services.coordinator.engine.turns import Engine
from services.coordinator.limits import BodyLimit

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
)


async def _as_problem(_: Request, error: Exception) -> Response:
    return problems.as_problem(error).response()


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
        exception_handlers=dict.fromkeys((*problems.EXPECTED, Exception), _as_problem),
    )
    for router in ROUTERS:
        app.include_router(router)
    return app


def make_app(engine: Engine) -> FastAPI:
    app = routes()
    app.state.engine = engine
    app.add_middleware(Gate, context=engine.context)
    app.add_middleware(BodyLimit)
    return app
