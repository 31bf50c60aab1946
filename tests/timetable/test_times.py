from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

import pytest

from ebenezer.timetable.cursor import Cursor, advance, retime
from ebenezer.timetable.times import DAYS, Timetable, check_cron, next_due, preview
from ebenezer.timetable.zones import INDIA, find_zone, market_day

NEW_YORK = ZoneInfo("America/New_York")


def at(text):
    return datetime.fromisoformat(text).astimezone(UTC)


def daily(clock):
    return Timetable(DAYS, (time.fromisoformat(clock),))


def cron(expression):
    return Timetable(cron=check_cron(expression))


@pytest.mark.parametrize(
    ("zone", "timetable", "after", "expected"),
    [
        ("Asia/Kolkata", daily("18:45"), "2026-08-18T18:44:59.999+05:30", ["08-18T18:45+05:30"]),
        ("Asia/Kolkata", daily("18:45"), "2026-08-18T18:45+05:30", ["08-19T18:45+05:30"]),
        ("Asia/Kolkata", daily("00:00"), "2026-08-18T23:59+05:30", ["08-19T00:00+05:30"]),
        # Twice on the wall, once in the timetable.
        ("Europe/Berlin", daily("02:30"), "2026-10-25T00:00Z", ["10-25T02:30+02:00", "10-26T02:30+01:00"]),
        ("Europe/Berlin", cron("30 2 * * *"), "2026-10-25T02:10+01:00", ["10-26T02:30+01:00"]),
        # Not on the wall at all.
        ("Europe/Berlin", daily("02:30"), "2026-03-29T00:00Z", ["03-29T03:00+02:00", "03-30T02:30+02:00"]),
        ("Australia/Lord_Howe", daily("02:15"), "2026-10-03T12:00Z", ["10-04T02:30+11:00"]),
        ("America/Santiago", daily("00:30"), "2026-09-05T12:00Z", ["09-06T01:00-03:00"]),
        # Every hour, through both.
        ("Europe/Berlin", cron("30 * * * *"), "2026-10-25T00:00Z", ["10-25T00:30Z", "10-25T01:30Z"]),
        ("Europe/Berlin", cron("30 * * * *"), "2026-03-29T00:00Z", ["03-29T00:30Z", "03-29T01:30Z"]),
        ("America/Santiago", cron("0 * 4 4 *"), "2026-04-04T23:30-03:00", ["04-04T23:00-04:00"]),
        ("Europe/Berlin", cron("* * * * *"), "2026-10-25T00:58Z", ["10-25T00:59Z", "10-25T01:00Z"]),
        ("UTC", cron("0 9 L * *"), "2026-02-01T00:00Z", ["02-28T09:00Z", "03-31T09:00Z"]),
        ("UTC", cron("0 9 31 * *"), "2026-02-01T00:00Z", ["03-31T09:00Z", "05-31T09:00Z"]),
        ("UTC", cron("0 9 * * mon#1"), "2026-08-01T00:00Z", ["08-03T09:00Z", "09-07T09:00Z"]),
        ("UTC", cron("*/20 * * * * *"), "2026-08-01T00:00Z", ["08-01T00:00:20Z", "08-01T00:00:40Z"]),
        ("UTC", cron("@hourly"), "2026-08-01T00:00Z", ["08-01T01:00Z", "08-01T02:00Z"]),
        ("UTC", cron(" @Weekly "), "2026-08-01T00:00Z", ["08-02T00:00Z", "08-09T00:00Z"]),
    ],
)
def test_the_next_times(zone, timetable, after, expected):
    first = next_due(timetable, ZoneInfo(zone), at(after))
    assert preview(timetable, ZoneInfo(zone), first, len(expected)) == [at(f"2026-{e}") for e in expected]


@pytest.mark.parametrize(
    "expression",
    ["", "* * * *", "60 * * * *", "0 24 * * *", "0 0 30 2 *", "*/0 * * * *", "@reboot", "² * * * *"],
)
def test_an_impossible_cron_expression_is_named_with_what_is_allowed(expression):
    with pytest.raises(ValueError, match=r"minute \(0-59\)") as refusal:
        check_cron(expression)
    assert repr(expression) in str(refusal.value)


def test_years_asleep_on_a_schedule_for_every_second_owe_one_time():
    first, now = at("2020-01-01T00:00Z"), at("2026-11-01T06:30:00.5Z")
    cursor = advance(Cursor(first), cron("* * * * * *"), NEW_YORK, now)
    assert cursor[:3] == (at("2026-11-01T06:30:01Z"), first, at("2026-11-01T06:30Z"))


@pytest.mark.parametrize(
    ("zone", "clock", "now", "expected"),
    [
        (INDIA, "07:00", "2026-08-18T09:00+05:30", "2026-08-19T07:00+05:30"),
        (INDIA, "10:00", "2026-08-18T09:00+05:30", "2026-08-18T10:00+05:30"),
        (INDIA, "08:00", "2026-08-18T06:00+05:30", "2026-08-19T08:00+05:30"),  # The clock was set back.
        (NEW_YORK, "08:00", "2026-08-18T09:00+05:30", "2026-08-19T08:00-04:00"),
        (ZoneInfo("Asia/Tokyo"), "08:00", "2026-08-18T09:00+05:30", "2026-08-19T08:00+09:00"),
    ],
)
def test_after_the_run_at_eight_a_change_owes_nothing_and_repeats_nothing(zone, clock, now, expected):
    eight = at("2026-08-18T08:00+05:30")
    fired = advance(Cursor(eight), daily("08:00"), INDIA, eight).paid()
    assert retime(fired, daily(clock), zone, at(now))[:3] == (at(expected), None, None)


@pytest.mark.parametrize("name", ["Mars/Olympus", "Asia", "../etc", "/etc/localtime", "IST-5:30", "", "a\0b"])
def test_a_name_that_is_no_zone_is_not_found(name):
    assert find_zone(name) is None


def test_the_market_day_is_indias():
    assert str(market_day(at("2026-08-18T14:29-04:00"))) == "2026-08-18"
    assert str(market_day(at("2026-08-18T14:30-04:00"))) == "2026-08-19"
