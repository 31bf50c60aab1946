"""The owner's own chains, and the jobs that they can be made of."""

import re
from math import isfinite
from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    JsonValue,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import to_json

from contracts.catalogue import JOBS, JobSpec
from contracts.http_call import HttpCall
from ebenezer.runtime.cursors import timetable_of
from ebenezer.timetable.times import DAYS, Day, Timetable, check_cron
from services.coordinator import schedules
from services.coordinator.api.deps import Db, only_owner
from services.coordinator.api.fields import Body, Days, Text, TimeOfDay, Times, storable
from services.coordinator.api.paging import Page, Paging, page_of
from services.coordinator.engine.plans import known_jobs
from services.coordinator.problems import Problem, explain
from services.coordinator.schedules import Timing

router = APIRouter(prefix="/api", tags=["chains"], dependencies=[Depends(only_owner)])

MAX_STEPS = 50
_MAX_WITH_BYTES = 16_000
# Far short of the depth at which a stored plan could no longer be read back.
_MAX_WITH_DEPTH = 20
_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,49}$"

_CHAINS = """
    SELECT c.name, c.steps, s.id AS schedule, s.enabled, s.days, s.times, s.cron
    FROM chains c JOIN schedules s ON s.id = 'chain:' || c.name WHERE {} ORDER BY c.name LIMIT $2
"""
_PUT = "INSERT INTO chains (name, steps) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET steps = $2"
_DELETE = """
    WITH unscheduled AS (DELETE FROM schedules WHERE id = 'chain:' || $1)
    DELETE FROM chains WHERE name = $1 RETURNING true
"""


def _chain_name(name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise ValueError(
            f"{name!r:.80} cannot name a chain; use up to 50 letters, digits, '_', '.' and '-', "
            "beginning with a letter or digit"
        )
    return name


def _storable_json(value: Any, depth: int = 0) -> Any:
    if depth > _MAX_WITH_DEPTH:
        raise ValueError(f"it is nested too deep; the limit is {_MAX_WITH_DEPTH} levels")
    match value:
        case str():
            storable(value)
        case float() if not isfinite(value):
            raise ValueError("a number may not be NaN or infinite")
        case list() | dict():
            for part in [*value, *value.values()] if isinstance(value, dict) else value:
                _storable_json(part, depth + 1)
    return value


ChainName = Annotated[str, AfterValidator(_chain_name), WithJsonSchema({"type": "string", "pattern": _NAME})]


class ChainStep(Body):
    job: Text
    params: Annotated[dict[str, JsonValue], BeforeValidator(_storable_json)] = Field(default={}, alias="with")


class ChainDefinition(Body):
    steps: list[ChainStep] = Field(min_length=1, max_length=MAX_STEPS)
    cron: Annotated[Text, Field(max_length=200), AfterValidator(check_cron)] | None = None
    days: Days | None = None
    times: Times | None = None
    enabled: bool = True

    @model_validator(mode="before")
    @classmethod
    def _as_it_was_shown(cls, given: Any) -> Any:
        """What `GET` answers can be put back."""
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if k not in ("name", "schedule")}

    @model_validator(mode="after")
    def _one_timetable(self) -> Self:
        if self.cron and (self.days or self.times):
            raise ValueError("give `cron`, or `days` and `times`, but not both")
        if self.days and not self.times:
            raise ValueError('`days` needs `times`, such as ["09:00"]')
        return self


class Chain(BaseModel):
    name: str
    schedule: str
    steps: list[ChainStep]
    cron: str | None
    days: list[Day] | None
    times: list[TimeOfDay] | None
    enabled: bool


def _check(position: int, step: ChainStep, jobs: dict[str, JobSpec]) -> None:
    where = f"steps.{position}"
    if step.job not in jobs:
        raise Problem(
            422, f"{where}.job: there is no job {step.job!r:.80}; known jobs: {', '.join(sorted(jobs))}"
        )
    try:
        if step.job == "http":
            HttpCall.model_validate(step.params)
    except ValidationError as error:
        raise Problem(422, f"{where}.with: {explain(error.errors())}") from None
    if (size := len(to_json(step.params))) > _MAX_WITH_BYTES:
        raise Problem(422, f"{where}.with: it is {size:,} bytes long, and the limit is {_MAX_WITH_BYTES:,}")
    if step.params and step.job in JOBS.keys() - {"http"}:
        raise Problem(422, f"{where}.with: the job {step.job!r} takes none")


async def _chains(db: Db, condition: str, name: str, limit: int) -> list[Chain]:
    return [
        Chain(**dict(row) | {"days": row["days"] or None, "times": timetable_of(row).times or None})
        for row in await db.fetch(_CHAINS.format(condition), name, limit)
    ]


@router.get("/jobs")
async def list_jobs(db: Db, paging: Paging) -> Page[JobSpec]:
    """The built-in jobs, and every job that a user's package has brought."""
    jobs = [job for name, job in sorted((await known_jobs(db)).items()) if name > (paging.after(str) or "")]
    return page_of(jobs, paging, lambda job: job.name)


@router.get("/chains")
async def list_chains(db: Db, paging: Paging) -> Page[Chain]:
    chains = await _chains(db, "c.name > $1", paging.after(str) or "", paging.limit + 1)
    return page_of(chains, paging, lambda chain: chain.name)


@router.get("/chains/{name}")
async def get_chain(name: ChainName, db: Db) -> Chain:
    for chain in await _chains(db, "c.name = $1", name, 1):
        return chain
    raise Problem(404, f"there is no chain {name!r}")


@router.put("/chains/{name}")
async def put_chain(name: ChainName, definition: ChainDefinition, db: Db) -> Chain:
    """Define or replace a chain. A run under way keeps the steps that it started with."""
    jobs = await known_jobs(db)
    for position, step in enumerate(definition.steps):
        _check(position, step, jobs)
    days = tuple(definition.days or DAYS) if definition.times else ()
    timetable = Timetable(days, tuple(definition.times or ()), definition.cron)
    async with db.transaction() as connection:
        await connection.execute(_PUT, name, [step.model_dump(by_alias=True) for step in definition.steps])
        await schedules.add(connection, "chain", {name: Timing(timetable, definition.enabled)})
        await schedules.edit(connection, f"chain:{name}", enabled=definition.enabled, timetable=timetable)
    return await get_chain(name, db)


@router.delete("/chains/{name}", status_code=204)
async def delete_chain(name: ChainName, db: Db) -> None:
    async with db.transaction() as connection:
        if await connection.fetchval(
            "SELECT true FROM runs WHERE schedule_id = $1 AND status = 'running'", f"chain:{name}"
        ):
            raise Problem(409, f"the chain {name!r} is running; wait for it or stop it")
        if not await connection.fetchval(_DELETE, name):
            raise Problem(404, f"there is no chain {name!r}")
