"""The arithmetic of a `scheduleControl` row, all in UTC."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from dateutil.relativedelta import relativedelta

NOT_RUNNING = "notRunning"
RUNNING = "running"
NO_SUCH_CHAIN = "failed - incorrect graph name"
RUN_FAILED = "failed - your graph failed"
OVERDUE = "stopped - nextRunTs is earlier than lastRunTs"

NOT_YET_ACTIVE = datetime(2099, 12, 31, 23, 59, 59, tzinfo=UTC)
_LAST_ALLOWED = datetime(2999, 12, 31, tzinfo=UTC)

# PostgreSQL folds the unquoted column names to lower case.
Row = Mapping[str, Any]


class Ending(NamedTuple):
    state: str
    next_run_at: datetime


def next_time(row: Row, start: datetime) -> datetime:
    units = ("weeks", "days", "hours", "minutes", "seconds", "milliseconds")
    at = start.astimezone(UTC) + relativedelta(months=row.get("monthstoaddon") or 0)
    at += timedelta(**{unit: row.get(f"{unit}toaddon") or 0 for unit in units})

    if text := row.get("timetoset"):
        hour, minute, second, fraction, *_ = [*re.split("[:.]", text), "0", "0"]
        at = at.replace(
            hour=int(hour), minute=int(minute), second=int(second), microsecond=int(fraction.ljust(6, "0"))
        )
    else:
        if (hour := row.get("hourstoset")) is not None:
            at = at.replace(hour=int(hour))
        if (minute := row.get("minutestoset")) is not None:
            at = at.replace(minute=int(minute))
        if (second := row.get("secondstoset")) is not None:
            at = at.replace(second=int(second), microsecond=0)

    if (weekday := row.get("dayofweektoset")) is not None:
        at += timedelta(days=weekday - at.isoweekday() % 7)
    if (day := row.get("dayofmonthtoset")) is not None:
        at = at.replace(day=min(day, 28))
    return min(at, _LAST_ALLOWED)


def after_run(row: Row, *, fired_for: datetime, succeeded: bool, ended_at: datetime) -> Ending:
    """The row's state and `nextRunTs` once the run that `fired_for` began has ended."""
    if not succeeded:
        return Ending(RUN_FAILED, row["nextrunts"])
    if row["nextrunts"] != fired_for:  # Edited during the run.
        return Ending(NOT_RUNNING, row["nextrunts"])
    at = next_time(row, ended_at if row.get("incrementtsfromnow") else fired_for)
    return Ending(NOT_RUNNING if at > ended_at else OVERDUE, at)
