from datetime import UTC, datetime

import pytest

from ebenezer.timetable import control


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def row(**fields):
    return {name.lower(): value for name, value in fields.items()}


@pytest.mark.parametrize(
    ("fields", "times"),
    [
        (
            row(monthsToAddOn=1, timeToSet="09:00:00.000", dayOfWeekToSet=2),
            ["2017-06-06 09:00", "2017-07-04 09:00", "2017-08-01 09:00", "2017-08-29 09:00"],
        ),
        (
            row(hoursToAddOn=23, timeToSet="02:00:00"),
            ["2026-08-18 02:00", "2026-08-19 02:00", "2026-08-20 02:00"],
        ),
        (row(hoursToAddOn=40), ["2026-08-18 00:00", "2026-08-19 16:00"]),
        # Months come first, and stop at the month's end.
        (row(monthsToAddOn=1), ["2026-01-31 06:00", "2026-02-28 06:00", "2026-03-28 06:00"]),
        (row(monthsToAddOn=1, daysToAddOn=1), ["2028-01-30 06:00", "2028-03-01 06:00"]),
        (
            row(monthsToAddOn=1, weeksToAddOn=1, daysToAddOn=1, hoursToAddOn=1)
            | row(minutesToAddOn=1, secondsToAddOn=1, millisecondsToAddOn=1),
            ["2026-01-01 00:00", "2026-02-09 01:01:01.001"],
        ),
        *[
            (
                row(monthsToAddOn=1, dayOfMonthToSet=day),
                ["2026-01-31 06:00", "2026-02-28 06:00", "2026-03-28 06:00"],
            )
            for day in (29, 30, 31)
        ],
        # A week runs from Sunday to Saturday.
        (row(daysToAddOn=1, dayOfWeekToSet=0), ["2026-08-21 06:00", "2026-08-16 06:00"]),
        (row(daysToAddOn=1, dayOfWeekToSet=6), ["2026-08-22 06:00", "2026-08-29 06:00"]),
        (row(minutesToAddOn=1, secondsToSet=0), ["2026-08-18 06:00:07.25", "2026-08-18 06:01"]),
        (row(hoursToAddOn=1, minutesToSet=0), ["2026-08-18 06:20:07.25", "2026-08-18 07:00:07.25"]),
        (row(daysToAddOn=1, hoursToSet=0), ["2026-08-18 06:20", "2026-08-19 00:20"]),
        (
            row(daysToAddOn=1, timeToSet="02:00:00.5", hoursToSet=9, minutesToSet=9, secondsToSet=9),
            ["2026-08-18 06:20:07.25", "2026-08-19 02:00:00.5"],
        ),
        (
            row(daysToAddOn=1, hoursToAddOn=None, timeToSet="2:30"),
            ["2026-08-18 06:20:07", "2026-08-19 02:30"],
        ),
    ],
)
def test_each_next_time_follows_from_the_last(fields, times):
    assert [control.next_time(fields, at(time)) for time in times[:-1]] == [at(time) for time in times[1:]]


@pytest.mark.parametrize(
    ("changes", "succeeded", "ended", "state", "following"),
    [
        ({}, True, "06:59:59.999", "notRunning", "07:00"),
        ({}, True, "07:00", "stopped - nextRunTs is earlier than lastRunTs", "07:00"),
        (row(incrementTsFromNow=1), True, "09:10", "notRunning", "10:10"),
        (row(nextRunTs=at("2026-08-18 15:00")), True, "09:10", "notRunning", "15:00"),
        ({}, False, "06:01", "failed - your graph failed", "06:00"),
    ],
)
def test_how_a_row_stands_after_its_run(changes, succeeded, ended, state, following):
    six = at("2026-08-18 06:00")
    fields = row(hoursToAddOn=1, nextRunTs=six) | changes
    ending = control.after_run(fields, fired_for=six, succeeded=succeeded, ended_at=at(f"2026-08-18 {ended}"))
    assert ending == (state, at(f"2026-08-18 {following}"))
