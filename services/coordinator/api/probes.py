"""Whether the coordinator is and a clock are there, and the messages that nobody could read."""

from datetime import datetime

from fastapi import APIRouter, Response
from pydantic import BaseModel

from ebenezer.runtime.web import readiness
from services.coordinator.api.deps import Db, Owner, TheEngine
from services.coordinator.api.paging import Page, Paging, page_of
from services.coordinator.engine.waiters import CLOCK_IS_RUNNING

router = APIRouter(tags=["operations"])

_DEAD_LETTERS = "SELECT * FROM dead_letters WHERE id < coalesce($1::bigint, id + 1) ORDER BY id DESC LIMIT $2"


class Clock(BaseModel):
    running: bool


class DeadLetter(BaseModel):
    id: int
    received_at: datetime
    queue: str
    reason: str
    body: str


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    return {"status": "alive"}


@router.get("/readyz")
async def readyz(engine: TheEngine) -> Response:
    return await readiness(engine.context.not_ready)


@router.get("/api/clock")
async def get_clock(_: Owner, db: Db) -> Clock:
    """Whether any clock has held the lease in the last minute. Without one, no schedule fires."""
    return Clock(running=bool(await db.fetchval(CLOCK_IS_RUNNING)))


@router.get("/api/dead-letters")
async def list_dead_letters(_: Owner, db: Db, paging: Paging) -> Page[DeadLetter]:
    rows = await db.fetch(_DEAD_LETTERS, paging.after(int), paging.limit + 1)
    return page_of([DeadLetter(**row) for row in rows], paging, lambda letter: letter.id)


@router.delete("/api/dead-letters", status_code=204)
async def clear_dead_letters(_: Owner, db: Db) -> None:
    await db.execute("DELETE FROM dead_letters")
