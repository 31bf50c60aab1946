"""Calling a job: its time limit, and what each way of ending means."""

import asyncio
from collections.abc import Mapping
from time import monotonic

import structlog

from ebenezer.runtime import metrics
from ebenezer.runtime.database import insist
from ebenezer.runtime.faults import ClaimLost, DatabaseAway, Passing, Permanent
from ebenezer.runtime.jobs import Group, GroupOutcome, Job, Outcome, Skipped, Step, Warned
from ebenezer.runtime.step_store import Result

log = structlog.get_logger()

_DONE = Result("succeeded")
# A job that itself makes the database hang up must not be repeated for ever.
_OUTAGES = 10


class OutOfTime(Permanent):
    pass


async def call(job: Job, work: Step[object] | Group[object]) -> GroupOutcome | Exception:
    """The job's outcome, or what it raised. An outage of the database is waited out."""
    began, limit = monotonic(), job.spec.time_limit_seconds
    try:
        async with asyncio.timeout(limit) as timer:
            return await _through_outages(job, work)
    except Exception as error:
        if timer.expired():
            return OutOfTime(f"it took longer than its time limit of {limit:g} s")
        if not isinstance(error, Passing | Permanent | ClaimLost):
            log.exception("step.raised")
        return error
    finally:
        metrics.STEP_SECONDS.labels(job.spec.name).observe(monotonic() - began)


async def _through_outages(job: Job, work: Step[object] | Group[object]) -> GroupOutcome:
    for _ in range(_OUTAGES):
        try:
            return await job.function(work)
        except DatabaseAway as error:
            log.warning("step.database_away", reason=str(error))
            await asyncio.sleep(0.5)
            await insist(lambda: work.db.fetchval("SELECT 1"))
            for step in work.steps if isinstance(work, Group) else [work]:
                step.saves.clear()
    raise Passing(f"it lost the database {_OUTAGES} times; a transaction may not sit idle for 10 s")


def result_for(portfolio_id: int, outcome: GroupOutcome | Exception) -> Result:
    if outcome is None:
        return _DONE
    own: Outcome | Exception = outcome.get(portfolio_id) if isinstance(outcome, Mapping) else outcome
    match own:
        case str():
            return Result("succeeded", own)
        case Skipped(reason):
            return Result("skipped", reason)
        case Warned(message):
            return Result("succeeded", message, warning=True)
        case Passing():
            return Result("failed", str(own), retry_after=min(max(own.retry_after or 0.0, 0.0), 1e9))
        case Permanent():
            return Result("failed", str(own))
        case TimeoutError():
            return Result("failed", str(own) or "it timed out", retry_after=0.0)
        case Exception():
            return Result("failed", f"{type(own).__name__}: {own}")
    return _DONE
