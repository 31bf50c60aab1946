"""What becomes of a schedule's due times, once they reach the place where runs start."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

GRACE = timedelta(seconds=60)

OVERTAKEN = "a later due time overtook it"
NEVER_RUN = "it was missed, and the schedule had never run"
SETTLED = "it was missed, and the chain has run since"


class Due(NamedTuple):
    due_at: datetime
    first_at: datetime  # Earlier than `due_at` when the clock slept through several.
    missed: bool = False
    held: bool = False
    resent: bool = False  # Its message was lost, so the broker had been away.


class ActiveRun(NamedTuple):
    started_at: datetime
    has_live_step: bool


class Start(NamedTuple):
    trigger: str
    end_leftover: bool = False


class Skip(NamedTuple):
    """Record a skipped run: the schedule is busy."""


class Hold(NamedTuple):
    """Stay owed until the active run ends."""


class Drop(NamedTuple):
    reason: str


def is_missed(due_at: datetime, available_since: datetime) -> bool:
    """Judged by when the service came back, not by when it got round to it: a backlog is no miss."""
    return available_since - due_at > GRACE


def take_up(
    dues: Sequence[Due],
    *,
    now: datetime,
    available_since: datetime,
    last_whole_run_at: datetime | None,
    active: ActiveRun | None,
    clock_owes_more: bool = False,
) -> Start | Skip | Hold | Drop:
    """Decide the last of `dues`, which are oldest first. The others are overtaken by it."""

    def was_missed(due: Due, at: datetime) -> bool:
        return due.missed or is_missed(at, now if due.resent or due.held else available_since)

    latest = dues[-1]
    missed = was_missed(latest, latest.due_at)
    if missed and clock_owes_more:
        return Drop(OVERTAKEN)
    if missed and last_whole_run_at is None:
        return Drop(NEVER_RUN)
    if missed and last_whole_run_at is not None and last_whole_run_at >= latest.due_at:
        return Drop(SETTLED)
    trigger = "catch_up" if missed else "schedule"
    if active is None:
        return Start(trigger)

    # An on-time due that stands in for missed ones must not be swallowed either.
    stands_in = [due for due in dues if due.held or was_missed(due, due.first_at) or _slept_through(due)]
    if not stands_in:
        return Skip()
    is_leftover = active.started_at < stands_in[0].first_at and not any(due.held for due in dues)
    return Start(trigger, end_leftover=True) if is_leftover and not active.has_live_step else Hold()


def _slept_through(due: Due) -> bool:
    return is_missed(due.first_at, due.due_at)


def catch_up_label(due_at: datetime, started_at: datetime, zone: ZoneInfo) -> str:
    missed, caught = due_at.astimezone(zone), started_at.astimezone(zone)
    return f"Missed {missed:%H:%M} on {missed.day} {missed:%b}; caught up at {caught:%H:%M}"
