"""Which steps of a run come next. Pure.

A chain falls into stages: a shared step, or the portfolio steps between two shared ones. Within a
stage each portfolio advances alone, and the next stage begins when no step is left open.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from contracts.catalogue import JobSpec
from contracts.messages import SHARED
from contracts.plans import Plan

DONE = ("succeeded", "skipped")

_LONGEST_BACKOFF_SECONDS = 600
LONGEST_RETRY_AFTER_SECONDS = 3600


class Lanes(NamedTuple):
    """Who takes part in a run, and from which position. Only a resumed run starts past 0."""

    starts: Mapping[int, int]
    shared_start: int = 0


def stage_end(plan: Plan, position: int) -> int:
    """The position after the stage that holds `position`."""
    while follows_at_once(plan, position):
        position += 1
    return position + 1


def follows_at_once(plan: Plan, position: int) -> bool:
    """Whether a portfolio goes on from `position` without waiting for the others."""
    pair = plan.steps[position : position + 2]
    return len(pair) == 2 and pair[0].job.per_portfolio and pair[1].job.per_portfolio


def enter(plan: Plan, position: int, lanes: Lanes, halted: Collection[int] = ()) -> list[tuple[int, int]]:
    """The first steps, as (position, portfolio), of the next stage that has any. None ends the run."""
    going = {portfolio: start for portfolio, start in lanes.starts.items() if portfolio not in halted}
    if SHARED in halted or (halted and not going):
        return []
    while position < len(plan.steps):
        end = stage_end(plan, position)
        if plan.steps[position].job.per_portfolio:
            steps = [(max(start, position), portfolio) for portfolio, start in going.items() if start < end]
        else:
            steps = [(position, SHARED)] if position >= lanes.shared_start else []
        if steps:
            return steps
        position = end
    return []


def unfinished(plan: Plan, lanes: Lanes, last_done: Mapping[int, int]) -> Lanes:
    """Where a run that resumes this one begins, given the last position that each portfolio finished."""
    shared_start = max(lanes.shared_start, last_done.get(SHARED, -1) + 1)
    left = [at for at, step in enumerate(plan.steps) if step.job.per_portfolio or at >= shared_start]
    starts = {p: max(start, last_done.get(p, -1) + 1) for p, start in lanes.starts.items()}
    last = max(left, default=-1)
    return Lanes({portfolio: start for portfolio, start in starts.items() if start <= last}, shared_start)


def retry_wait(
    job: JobSpec, attempts: int, retry_after: float | None, *, base_seconds: float, jitter: float
) -> float | None:
    """Seconds until the next attempt, or None if there is none. `jitter` is from 0 to 1."""
    if retry_after is None or attempts >= job.attempts or retry_after > LONGEST_RETRY_AFTER_SECONDS:
        return None
    backoff = min(base_seconds * 2.0 ** (attempts - 1), _LONGEST_BACKOFF_SECONDS)
    return max(retry_after, backoff * (1 + jitter / 4))


def exclusion_key(job: JobSpec, first_run_id: int, portfolio: int) -> str:
    """Even a job that may overlap waits for its own step in the run that is being resumed."""
    return f"{job.name}:{portfolio}" if job.exclusive else f"{job.name}:{portfolio}:{first_run_id}"


def refreshes(plan: Plan, position: int, portfolio: int) -> int | None:
    """Whose report must wait while this step is open: one portfolio's, everyone's (0), or nobody's."""
    # Two reports must never wait for each other.
    if position > plan.last_refresh or plan.steps[position].job.needs_fresh:
        return None
    # A refresh in a later stage waits for every portfolio, so until then each step holds up all reports.
    return portfolio if position >= plan.last_refreshing_stage else SHARED
