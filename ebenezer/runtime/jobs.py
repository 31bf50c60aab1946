"""What a job's author needs. The step runner does the rest: claims, limits, retries and results."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Generic, NamedTuple, TypeAlias, cast

from asyncpg import Record
from typing_extensions import TypeVar

from contracts.catalogue import JOBS, JobSpec
from contracts.plans import read_plan
from ebenezer.runtime import step_store
from ebenezer.runtime.database import Connection, Database, insist
from ebenezer.runtime.faults import ClaimLost, Passing, Permanent
from ebenezer.runtime.settings import Settings
from ebenezer.timetable.zones import market_day

__all__ = ["Group", "Job", "Outcome", "Passing", "Permanent", "Skipped", "Step", "Warned", "group_job", "job"]

R = TypeVar("R", default=None)
T = TypeVar("T")


class Skipped(NamedTuple):
    """There was nothing to do. It counts as done."""

    reason: str


class Warned(NamedTuple):
    """Done, with something that the run's summary should mention."""

    message: str


# None or a message means done.
Outcome: TypeAlias = str | Skipped | Warned | None
# One outcome for the whole group, or one by portfolio; those left out are done.
GroupOutcome: TypeAlias = Outcome | Mapping[int, Outcome | Exception]


@dataclass(frozen=True)
class Workshop(Generic[R]):
    """What a service lends to its jobs."""

    db: Database
    settings: Settings
    resources: R


class _Work(Generic[R]):
    __slots__ = ("_claims", "db", "resources", "settings")

    def __init__(self, workshop: Workshop[R], claims: Sequence[Record]) -> None:
        self.db, self.settings, self.resources = workshop.db, workshop.settings, workshop.resources
        self._claims = claims

    @property
    def now(self) -> datetime:
        """When this attempt began, by the database's clock."""
        started_at: datetime = self._claims[0]["started_at"]
        return started_at

    @property
    def today(self) -> date:
        """India's date, which market days follow whatever `TZ` is."""
        return market_day(self.now)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        """A transaction that commits only while the claim holds. Do no slow work inside it."""
        async with self.db.transaction() as db:
            yield db
            # Last, so that the steps' rows are locked only for the commit itself.
            if not await step_store.still_claimed(db, self._claims):
                raise ClaimLost

    async def write(self, action: Callable[[Connection], Awaitable[T]]) -> T:
        """`transaction`, repeated while the database is away: for the record of something already done."""

        async def once() -> T:
            async with self.transaction() as db:
                return await action(db)

        return await insist(once)


class Step(_Work[R]):
    """One attempt at one step."""

    __slots__ = ("attempt", "portfolio_id", "run_id", "saves")

    def __init__(self, workshop: Workshop[R], claim: Record) -> None:
        super().__init__(workshop, (claim,))
        self.run_id: int = claim["run_id"]
        self.portfolio_id: int = claim["portfolio_id"]  # 0 for a shared step.
        self.attempt: int = claim["attempts"]
        self.saves: list[tuple[str, tuple[object, ...]]] = []

    @property
    def schedule_id(self) -> str:
        return str(self._claims[0]["schedule_id"])

    @property
    def trigger(self) -> str:
        return str(self._claims[0]["trigger"])

    @property
    def params(self) -> Mapping[str, Any]:
        """The step's `with`, from its chain."""
        claim = self._claims[0]
        position: int = claim["position"]
        return read_plan(claim["plan"]).steps[position].params

    @property
    def key(self) -> str:
        """Names this step, and stays the same across attempts and resumes."""
        claim = self._claims[0]
        return f"{claim['lineage']}-{claim['position']}-{self.portfolio_id}"

    def save(self, statement: str, *args: object) -> None:
        """Run a statement in the transaction that completes this step: exactly once, or not at all."""
        self.saves.append((statement, args))


class Group(_Work[R]):
    """The steps of one job that were ready together. If it raises, each is tried in a group of its own."""

    __slots__ = ("steps",)

    def __init__(self, workshop: Workshop[R], claims: Sequence[Record]) -> None:
        super().__init__(workshop, claims)
        self.steps = [Step(workshop, claim) for claim in claims]

    @property
    def portfolio_ids(self) -> list[int]:
        return [step.portfolio_id for step in self.steps]


@dataclass(frozen=True)
class Job:
    spec: JobSpec
    function: Callable[[Any], Awaitable[GroupOutcome]]
    grouped: bool


def _spec(name: str, options: Mapping[str, Any]) -> JobSpec:
    if unknown := options.keys() - JobSpec.model_fields.keys():
        raise TypeError(
            f"job {name!r} has no option {min(unknown)!r}; known: {', '.join(JobSpec.model_fields)}"
        )
    if name not in JOBS:
        return JobSpec.model_validate({"name": name, "label": name, "service": name, **options})
    if options:
        raise TypeError(f"{name!r} is a built-in job; give yours another name")
    return JOBS[name]


def _awaitable(function: Callable[[Any], Any]) -> Callable[[Any], Awaitable[GroupOutcome]]:
    if inspect.iscoroutinefunction(function):
        return function

    async def in_a_thread(work: Step[Any] | Group[Any]) -> GroupOutcome:
        thread = asyncio.ensure_future(asyncio.to_thread(function, work))
        try:
            outcome = await asyncio.shield(thread)
        finally:
            # A thread cannot be cancelled, and its step must count as running until it ends.
            await asyncio.wait([thread])
        return cast(GroupOutcome, await outcome if inspect.isawaitable(outcome) else outcome)

    return in_a_thread


def job(name: str, **options: Any) -> Callable[[Callable[[Step[Any]], Awaitable[Outcome] | Outcome]], Job]:
    """Make a function of one `Step` a job. The options are the fields of `JobSpec`.

    A plain `def` runs in a thread, so neither Stop nor its time limit can cut it short.
    """
    return lambda function: Job(_spec(name, options), _awaitable(function), grouped=False)


def group_job(name: str, **options: Any) -> Callable[[Callable[[Group[Any]], Awaitable[GroupOutcome]]], Job]:
    """As `job`, for a function that takes a whole `Group` at once."""
    return lambda function: Job(_spec(name, options), _awaitable(function), grouped=True)
