"""What a route can ask for."""

from typing import Annotated

from fastapi import Depends, Path, Request

from ebenezer.runtime.database import Database
from ebenezer.runtime.settings import Settings
from services.coordinator.access.person import Person
from services.coordinator.engine.turns import Engine
from services.coordinator.problems import Problem

Id = Annotated[int, Path(ge=0, lt=2**63)]


# These are async only so that FastAPI does not send them to a thread.
async def _engine(request: Request) -> Engine:
    engine: Engine = request.app.state.engine
    return engine


TheEngine = Annotated[Engine, Depends(_engine)]


async def _db(engine: TheEngine) -> Database:
    return engine.context.db


async def _config(engine: TheEngine) -> Settings:
    return engine.context.settings


async def _who(request: Request) -> Person:
    person: Person = request.state.person
    return person


Db = Annotated[Database, Depends(_db)]
Config = Annotated[Settings, Depends(_config)]
Who = Annotated[Person, Depends(_who)]


async def only_owner(who: Who) -> Person:
    if not who.is_owner:
        raise Problem(403, "only the owner may do this")
    return who


async def _portfolio_id(portfolio_id: Id, who: Who, db: Db) -> int:
    # The same answer for both, so that a member cannot learn which portfolios exist.
    if not who.may_see(portfolio_id) or not await db.fetchval(
        "SELECT true FROM portfolios WHERE id = $1", portfolio_id
    ):
        raise Problem(404, f"there is no portfolio {portfolio_id}")
    return portfolio_id


Owner = Annotated[Person, Depends(only_owner)]
PortfolioId = Annotated[int, Depends(_portfolio_id)]
