"""The timetable against an oracle that only watches the wall clock, minute by minute."""

from datetime import UTC, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ebenezer.timetable.cursor import Cursor, advance
from ebenezer.timetable.times import DAYS, Timetable, next_due, preview

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)

ZONES = [
    ("Australia/Lord_Howe", 2026),  # Moves by half an hour.
    ("America/Santiago", 2026),  # Moves at midnight, so a date begins twice or late.
    ("America/Havana", 2026),
    ("America/New_York", 2026),
    ("America/St_Johns", 2026),
    ("America/Nuuk", 2026),
    ("Europe/Dublin", 2026),
    ("Africa/Casablanca", 2025),
    ("Africa/Cairo", 2026),
    ("Antarctica/Troll", 2026),  # Moves by two hours.
    ("Pacific/Chatham", 2026),
    ("Pacific/Apia", 2011),  # Skipped 30 December.
    ("Asia/Kathmandu", 2026),
    ("Asia/Kolkata", 2026),
]


@cache
def stretches(name, year):
    """Four days of (instant, wall time) round each change of the clocks, and round the new year."""
    zone, new_year = ZoneInfo(name), datetime(year, 1, 1, tzinfo=UTC)
    days = [new_year + n * DAY for n in range(365)]
    changes = [d for d in days if d.astimezone(zone).utcoffset() != (d + DAY).astimezone(zone).utcoffset()]
    minutes = ([day - DAY + n * MINUTE for n in range(4 * 1440)] for day in changes or [new_year])
    return [[(at, at.astimezone(zone).replace(tzinfo=None)) for at in stretch] for stretch in minutes]


def once_each(stretch, matches):
    """Due whenever the wall clock first reaches or passes a time that matches."""
    due, reached = [], stretch[0][1]
    for instant, wall in stretch[1:]:
        while reached < wall:
            reached += MINUTE
            if matches(reached) and instant not in due[-1:]:
                due.append(instant)
    return due


def at_pace(stretch, matches):
    return [instant for instant, wall in stretch[1:] if matches(wall)]


# Clocks change in the small hours, so most times are drawn from there.
hours = st.sampled_from([23, 0, 1, 2, 3]) | st.integers(0, 23)
minutes = st.sampled_from([0, 15, 30, 45, 59]) | st.integers(0, 59)
weekdays = st.just(set(range(7))) | st.sets(st.integers(0, 6), min_size=1)


@st.composite
def days_and_times(draw):
    days, times = draw(weekdays), draw(st.sets(st.builds(time, hours, minutes), min_size=1, max_size=4))
    timetable = Timetable(tuple(DAYS[day] for day in days), tuple(times))
    return timetable, once_each, lambda wall: wall.time() in times and wall.weekday() in days


@st.composite
def crons(draw):
    on_minutes, days = draw(st.sets(minutes, min_size=1, max_size=3)), draw(weekdays)
    on_hours = draw(st.none() | st.sets(hours, min_size=1, max_size=4))
    fields = (on_minutes, on_hours, None, None, {(day + 1) % 7 for day in days})
    expression = " ".join(",".join(map(str, field)) if field else "*" for field in fields)

    def matches(wall):
        return wall.minute in on_minutes and wall.hour in (on_hours or range(24)) and wall.weekday() in days

    return Timetable(cron=expression), once_each if on_hours else at_pace, matches


@pytest.mark.parametrize(("name", "year"), ZONES)
@settings(max_examples=25)
@given(
    case=days_and_times() | crons(), looks=st.lists(st.integers(1, 4 * 86_400 - 60), min_size=3, max_size=8)
)
def test_the_timetable_agrees_with_watching_the_wall_clock(name, year, case, looks):
    (timetable, oracle, matches), zone = case, ZoneInfo(name)
    for stretch in stretches(name, year):
        expected, start, end = oracle(stretch, matches), stretch[0][0], stretch[-1][0]
        first = next_due(timetable, zone, start)
        *previewed, beyond = preview(timetable, zone, first, len(expected) + 1)
        assert previewed == expected
        assert beyond > end

        # However seldom the clock looks, it owes the first and the latest of the times that it passed.
        cursor, before = Cursor(first), start
        for now in sorted(start + timedelta(seconds=seconds) for seconds in looks):
            cursor = advance(cursor.paid(), timetable, zone, now)
            passed = [at for at in expected if before < at <= now] or [None]
            assert (cursor.owed_from, cursor.owed_at) == (passed[0], passed[-1])
            following = next((at for at in expected if at > now), beyond)
            assert cursor.next_due_at == next_due(timetable, zone, now) == following
            before = now
