"""How a run ended, in a word and a sentence. Pure."""

from collections.abc import Sequence
from typing import NamedTuple

from contracts.messages import SHARED
from contracts.plans import Plan

RESTART = "Stopped by a restart"
STOPPED = "Stopped by hand"

_NAMED = 5


class Trouble(NamedTuple):
    """A step that failed, was cut, or gave a warning; or one that was skipped and was the whole run."""

    position: int
    portfolio_id: int
    portfolio: str | None
    status: str
    message: str | None


class Verdict(NamedTuple):
    status: str
    summary: str | None = None


def verdict(plan: Plan, portfolios: int, troubles: Sequence[Trouble]) -> Verdict:
    if not plan.steps:
        return Verdict("failed", f"There is no chain called {plan.label!r}")
    failed = [trouble for trouble in troubles if trouble.status == "failed"]
    if cut := [trouble for trouble in troubles if trouble.status == "interrupted"]:
        return Verdict("interrupted", f"{RESTART}: {_listed(plan, cut + failed)}")
    if failed:
        everyone = len(failed) >= portfolios or any(trouble.portfolio_id == SHARED for trouble in failed)
        return Verdict("failed" if everyone else "partial", _listed(plan, failed))
    return Verdict("succeeded", _listed(plan, troubles) or None)


def _listed(plan: Plan, troubles: Sequence[Trouble]) -> str:
    shared_first = sorted(troubles, key=lambda trouble: trouble.portfolio_id != SHARED)
    told = [_told(plan, trouble) for trouble in shared_first[:_NAMED]]
    more = len(troubles) - len(told)
    return "; ".join([*told, f"and {more:,} more"] if more else told)


def _told(plan: Plan, trouble: Trouble) -> str:
    label = plan.steps[trouble.position].job.label
    who = f" for {trouble.portfolio}" if trouble.portfolio_id != SHARED else ""
    if trouble.status == "interrupted":
        return f"{label}{who}"
    how = {"failed": " failed", "skipped": " was skipped"}.get(trouble.status, "")
    return f"{label}{how}{who}: {trouble.message}"
